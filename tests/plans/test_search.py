"""The search index and the lists, on the real database."""

import pytest
from django.db import connection
from django.http import QueryDict
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.django import TestCase

from plans.cache import store
from plans.finder import search
from plans.finder.filters import Filters
from plans.inbox import needs, overview
from plans.lookup.workspaces import Workspace
from plans.models import Stall
from rabisite.runtime import cleaning
from rabisite.sessions import listing
from rabisite.sessions.models import Session
from tests.support import shapes
from tests.support.hosts import new_host
from tests.support.searching import TITLES, fill

pytestmark = pytest.mark.django_db


def found(text):
    return {row.plan.title for row in search.search("source", None, Filters(text)).rows}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("登", [0, 1, 2]),
        ("题", [0]),
        ("登录", [0, 2]),
        ("问题　修复", [0]),
        ("auth登", [2]),
        ("FLOW fix", [2]),
        ("api STRASSE", [3]),
        ("ｏａｕｔｈ", [2]),
        ("%", [4]),
        ("_", [4]),
        ("*", [5]),
        ('"', [5]),
        ('"hi"', [5]),
        ("AND", [5]),
        ("fix OR say", []),
        ("near(c", [6]),
        ("-", [6]),
        ("\ufeff修复\r\n", [0]),
        ("PLAN-3", [3]),
        ("session-0", [0, 1]),
        ("session", []),
        ("hidden presentation", []),
        ("执行", []),
    ],
)
def test_it_finds_what_people_type(text, expected):
    fill(TITLES)
    assert found(text) == {TITLES[number] for number in expected}


class TestAgainstPlainSubstrings(TestCase):
    TEXT = st.text('abAＢ登录"*%_ é😀', min_size=1, max_size=8)

    @given(st.lists(TEXT.filter(str.strip), min_size=1, max_size=6), TEXT)
    def test_the_index_agrees(self, titles, text):
        fill(titles)
        folded = {title: " ".join(cleaning.words_of(title)) for title in titles}
        assert found(text) == {
            title for title in titles if all(word in folded[title] for word in cleaning.words_of(text))
        }


def test_a_tag_is_matched_whole_as_plain_text():
    fill(["Odd"], keywords=["100%", "a_b", "c\\d", "O'Neil"])
    chosen = ["100%", "A_B", "c\\d", "o'neil", "%", "a%", "a_", "___"]
    rows = [len(search.search("source", None, Filters(tags=(tag,))).rows) for tag in chosen]
    assert rows == [1, 1, 1, 1, 0, 0, 0, 0]


@pytest.mark.parametrize("is_host_listed", [False, True])
def test_a_workspace_has_the_plans_of_its_own_worktrees(is_host_listed):
    host = new_host(agent_type="dsh", listed=is_host_listed)
    for name, folder, repository, is_worktree in [
        ("checkout", "/shop", "/shop", False),
        ("worktree", "/trees/shop-1", "/shop", True),
        ("subfolder", "/shop/api", "/shop", False),
        ("other", "/trees/blog-1", "/blog", True),
    ]:
        place = {"workspace": folder, "repository_key": repository, "is_worktree": is_worktree}
        Session.objects.create(host=host, session_id=name, is_blank=False, updated_at=timezone.now(), **place)
        fill([name], id=name, taskBinding=shapes.binding(name, folder))
    results = search.search("source", Workspace("/shop", "/shop", ["Mika"]), Filters())
    sessions = {row.plan.id: [each.session_id for each in row.sessions] for row in results.rows}
    assert sessions == {"checkout": ["checkout"], "worktree": ["worktree"]}
    assert results.total == 2


def test_the_index_follows_changes_and_keeps_nothing_of_a_removed_plan():
    fill(["Before"])
    fill(["After"])
    assert (found("before"), found("after")) == (set(), {"After"})
    store.remove("source", "Mika", ["plan-0"], timezone.now())
    fill(["Other"], id="other")
    store.empty("source")
    assert connection.cursor().execute("SELECT count(*) FROM plans_search").fetchone() == (0,)


@pytest.mark.parametrize(
    ("most", "read"),
    [
        (6, lambda: search.search("source", None, Filters.of(QueryDict("q=plan&tag=a&status=待审批&view=current")))),
        (6, lambda: search.search("source", None, Filters(layout="board"))),
        (18, lambda: needs.described("source", needs.gather("source", timezone.now()).waiting)),
        (30, lambda: overview.Overview("source", timezone.now()).page(listing.OPEN, 0, 40)),
    ],
    ids=["search", "board", "needs", "sessions"],
)
def test_the_number_of_queries_does_not_depend_on_the_rows(most, read):
    counts = []
    for size in (2, 240):
        fill([f"Plan {n}" for n in range(size)], keywords=["a"], role="approval", currentStepId="do")
        stalled = {"source": "source", "role_id": "Mika", "since": timezone.now()}
        Stall.objects.bulk_create([Stall(plan_id=f"plan-{n}", **stalled) for n in range(size)], ignore_conflicts=True)
        with CaptureQueriesContext(connection) as queries:
            read()
        counts.append(len(queries))
    assert counts[0] == counts[1] <= most


def test_a_search_starts_from_the_index_and_walks_no_table():
    fill(TITLES)
    with CaptureQueriesContext(connection) as queries:
        found("登录")
    if connection.vendor == "sqlite":
        plans = [connection.cursor().execute("EXPLAIN QUERY PLAN " + each["sql"]).fetchall() for each in queries]
        steps = [step[3] for plan in plans for step in plan]
        assert [step for step in steps if step.startswith("SCAN") and "VIRTUAL" not in step] == []
    else:  # It would walk a table this small, if it were allowed to.
        connection.cursor().execute("SET LOCAL enable_seqscan = off; SET LOCAL enable_indexscan = off")
        plans = [connection.cursor().execute("EXPLAIN " + each["sql"]).fetchall() for each in queries]
        assert "Bitmap Index Scan on plans_search_keys" in str(plans)
