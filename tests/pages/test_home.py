import time
from datetime import UTC, datetime, timedelta

import pytest
from django.utils import timezone

from plans.cache import store
from plans.inbox import needs
from rabisite.manager import decoding, wire
from tests.support import shapes
from tests.support.standin import VERSIONS
from tests.support.waiting import quiet, until


def badges(page):
    rows = page.all("#sessions [data-group=unknown]")
    return {row["data-key"].removeprefix("session:"): row.select_one(".badge") for row in rows}


def test_it_lists_bound_sessions_and_keeps_staleness_in_the_tooltip(site, rabi):
    rabi.put("a", "one", role="paused")
    rabi.put("b", "two")
    rabi.put("c", "two")
    rabi.put("d", "four")
    rabi.put("e", "four", role="completed")
    rabi.put("f", "five", role="completed")
    rabi.put("g", "five", role="completed")
    rabi.sessions["three"] = "Mika"
    home = site.connect(rabi).page("/")
    assert home.text("[data-key='session:two'] .gist").endswith("This session is on 2 current plans.")
    fresh = badges(home)
    assert {name: badge.text for name, badge in fresh.items()} == {
        "one": "Paused",
        "three": "No plan",
        "four": "Executing",
        "five": "Completed",
    }
    rabi.go_down()
    stale = until(lambda: (page := site.page("/")).all(".trouble") and badges(page))
    assert [(each.text, each["data-colours"]) for each in stale.values()] == [
        (each.text, each["data-colours"]) for each in fresh.values()
    ]
    assert ("out of date" in fresh["one"]["title"], "out of date" in stale["one"]["title"]) == (False, True)
    assert home.text("#group-unknown .count") == str(len(fresh))


def test_the_sample_is_refused_with_another_manager(site, rabi):
    assert site.connect(rabi).http.post("/sample/").status_code == 409


def listed(site, group="needs"):
    rows = site.page("/", snoozed=1).all(f"#sessions [data-group={group}]")
    return [(each["data-need"], each.select_one(".name").text) for each in rows]


def ago(minutes):
    return (datetime.now(UTC) - timedelta(minutes=minutes)).isoformat()


@pytest.mark.parametrize("version", VERSIONS)
def test_it_lists_what_needs_the_user_most_pressing_first_and_counts_it_in_the_title(site, rabi):
    rabi.put("first", "torn")
    rabi.put("second", "torn")
    rabi.put("blocked", "b", waitingFor="A key", dueAt="2999-01-01T00:00:00Z", secretaryBinding=shapes.binding("desk"))
    rabi.put("late", "l", dueAt=ago(5), waitingFor="A key", secretaryBinding=shapes.binding("desk"))
    rabi.put("asks", "q", steps=shapes.steps(questions=[shapes.QUESTION]))
    rabi.put_gated("gated", None)
    rabi.put("late but done", "d", dueAt=ago(5), role="completed")
    site.connect(rabi)
    expected = [
        ("approval", "Plan gated"),
        ("question", "Plan asks"),
        ("overdue", "Plan late"),
        ("blocked", "Plan blocked"),
    ]
    until(lambda: listed(site) == [*expected, ("conflict", "torn")])
    page = site.page("/")
    assert page.text("title") == "(5) rabisite"
    answers = [site.page(each["href"]) for each in page.all("#sessions [data-need] a")]
    assert [len(each.all(".needs-you form.composer")) for each in answers] == [1, 1, 0, 0, 0]
    assert len(site.page(answers[-1].attribute("[data-need=conflict] a", "href")).all("#directory .row")) == 2


@pytest.mark.parametrize("version", VERSIONS)
def test_an_answered_approval_leaves_and_returns_if_the_agent_never_reacts(site, rabi):
    rabi.put_gated("p", "s")
    rabi.clock = datetime.now(UTC)
    site.submit(site.connect(rabi).drawn("s"), "#ask form", verdict="approved")
    until(lambda: listed(site) == [])
    assert 1700 < int(site.page("/").attribute("#watch", "data-recheck")) <= 1802
    [answer] = rabi.feedback["Mika", "p"]
    rabi.say("p", {"id": answer, "createdAt": ago(31)})
    until(lambda: listed(site) == [("unheeded", "Plan p")])
    rabi.say("p", {"id": answer, "deliveryStatus": "failed", "createdAt": ago(0)})
    until(lambda: listed(site) == [("undelivered", "Plan p")])
    rabi.change("p", role="execution", steps=shapes.steps())
    until(lambda: listed(site) == [])


def test_a_snooze_holds_until_it_is_lifted_or_the_request_changes(site, rabi):
    rabi.put_gated("p", "s")
    site.connect(rabi)
    until(lambda: "Rebuild the index." in site.page("/").text("#sessions [data-need]"))
    snooze = "form[action='/snooze/']"
    site.submit(site.page("/"), snooze)
    assert (listed(site), listed(site, "snoozed"), site.page("/").text("title")) == (
        [],
        [("approval", "Plan p")],
        "rabisite",
    )
    snoozed = site.page(site.page("/", snoozed=1).attribute("[data-group=snoozed] a", "href"))
    site.submit(snoozed, f"{snooze}:has([name=wake])", wake="1")
    site.submit(site.page("/"), snooze)
    rabi.change("p", title="Renamed")
    until(lambda: listed(site, "snoozed") == [("approval", "Renamed")])
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Something else."}))
    until(lambda: listed(site) == [("approval", "Renamed")])
    assert site.http.post("/snooze/", data={"source": "x", "key": "?"}).status_code == 400


@pytest.mark.django_db
def test_a_snooze_runs_out_and_outlives_the_cache():
    now = timezone.now()
    late = {"id": "p", "role": "execution", "dueAt": "2020-01-01T00:00:00Z"}
    summaries = [decoding.require(shapes.summary(late, "newer"), wire.Summary)]
    store.merge("source", "Mika", summaries, now)
    [item] = needs.gather("source", now).waiting
    needs.snooze("source", item.key, item.version, now)
    store.empty("source")
    store.merge("source", "Mika", summaries, now)
    assert [needs.gather("source", now + timedelta(minutes=later)).count for later in (239, 241)] == [0, 1]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_session_that_only_a_manager_names_has_no_state_but_its_step_and_a_short_title(site, rabi):
    rabi.put("p", taskBinding=shapes.binding("s", sessionTitle="[ops][db] [eu] Rotate"))
    rabi.put("q", taskBinding=shapes.binding("t", "C:\\Other"))
    rabi.sessions["u"] = "Mika"
    site.connect(rabi)
    row = "[data-key='session:s']"
    page = until(lambda: (page := site.page("/")).texts(f"{row} .part") == ["Do it", "1/3"] and page)
    assert page.texts(".group h2") == ["State unknown 3"]
    assert site.page("/workspace/").texts("[data-key=known] .name") == ["orchard"]
    assert page.text(f"{row} .name") == "[eu] Rotate"
    assert page.attribute(f"{row} .name", "title") == "[ops][db] [eu] Rotate"


@pytest.mark.parametrize("version", ["0.2.0"])
def test_details_are_read_at_a_bounded_rate_only_for_current_bound_plans_and_a_viewer(site, rabi):
    for number in range(60):
        rabi.put(f"p{number}", f"s{number}")
    rabi.put("unbound")
    rabi.put("done", "d", role="completed")

    def read():
        return [each.path.rpartition("/")[2] for each in rabi.plan_reads() if "/plans/" in each.path]

    site.connect(rabi)
    assert quiet(lambda: len(read())) == 0
    started = time.monotonic()
    until(lambda: site.page("/") and len(read()) >= 60, 60)
    assert time.monotonic() - started >= 59 / 4
    assert (quiet(lambda: len(read())), set(read())) == (60, {f"p{number}" for number in range(60)})


def test_its_search_covers_plans_bound_or_not(site, rabi):
    rabi.put("bound", "s", title="登录 bound")
    rabi.put("free", title="登录 free", role="closed")
    page = site.connect(rabi).page("/", q="登录")
    assert page.texts(".results .name") == ["登录 bound", "登录 free"]
    assert site.page(page.all("a.row")[1]["href"]).text("h1") == "登录 free"


def test_a_request_has_one_age_and_its_words_are_the_readers(site, rabi):
    files = [{"path": "a.sql", "action": "create", "change": "An index"}]
    request = shapes.REQUEST | {"requestedAt": "2026-01-02T03:04:05Z", "files": files}
    rabi.put("p", "s", role="approval", steps=shapes.steps(approvalRequest=request))
    panel = site.connect(rabi).drawn("s", lang="zh")
    assert "新建 · An index" in panel.text("#request")
    [listed_at] = site.page("/").all("#sessions [data-need] time")
    assert listed_at["datetime"] == panel.attribute("#ask time", "datetime")
