"""An edit, drawn against its file."""

import os
import time
from urllib.parse import urlencode

import pytest
from django.core.exceptions import ValidationError
from django.http import QueryDict
from hypothesis import given
from hypothesis import strategies as st

from rabisite.machine import texts
from rabisite.pages import answer_forms, comparing
from rabisite.pages.asking import headline, hunks, stretches
from rabisite.pages.asking.headline import Headline
from rabisite.pages.comparing import Effort
from rabisite.sessions import edited_files
from rabisite.sessions.asks import AgentAsk, AgentQuestion
from tests.support.asking import Card, call, session_in

pytestmark = pytest.mark.django_db

STEPS = "".join(f"step({number});\n" for number in range(31))
CART = f"let total;\nif (quantity <= 0) skip();\n{STEPS}return Math.round(total);\n"
HUNKS = "@@ -4,2 +4,2 @@\n a\n-b\n+c\n@@ -20,1 +20,2 @@\n d\n+e\n"


def edit(old, new, **more):
    return call("Edit", file_path="a.js", old_string=old, new_string=new, **more)


def write(content):
    return call("Write", file_path="a.js", content=content)


@pytest.fixture
def draw(tmp_path):
    def card(ask, content):
        if content is not None:
            (tmp_path / "a.js").write_bytes(content)
        return Card(ask, tmp_path)

    return card


def test_a_small_change_in_a_long_block_leaps_out(draw):
    card = draw(edit(CART, CART.replace("<=", "<").replace("Math.round", "toCents")), f"\n\n{CART}".encode())
    assert card.title == "Edit a.js +2 −2"
    assert card.rows == [
        "3 let total;",
        "4-if (quantity <= 0) skip();",
        "4+if (quantity < 0) skip();",
        "⋯ 30 lines",
        "35 step(30);",
        "36-return Math.round(total);",
        "36+return toCents(total);",
    ]
    assert card.texts("mark.changed") == ["<=", "<", "Math.round", "toCents"]
    assert card.texts(".exact-arguments dd")[1] == CART
    assert (card.caveat, card.in_view) == ("", [])


@pytest.mark.parametrize(
    ("ask", "content", "rows"),
    [
        (edit("a\nb", "a\nc"), b"a\r\nb\r\n", ["1 a", "2-b", "2+c"]),
        (edit("b", "c"), b"a\r\nb\n", ["1 a CRLF", "2-b", "2+c"]),
        (edit("a", "c"), b"\xef\xbb\xbfa\n", ["1-U+FEFFa", "1+U+FEFFc"]),
        (edit("b", "c"), b"a\fa\nb", ["1 aU+000Ca", "2-b", "2+c"]),
        (edit("a\n", "a"), b"a\n", ["1-a", "1+a No line break"]),
        (edit("a", "b", replace_all=True), b"a\nx\na\n", ["1-a", "1+b", "2 x", "3-a", "3+b"]),
        (edit("a", "a\u202e"), b"a\n", ["1-a", "1+aU+202E"]),
        (edit("", "a\n"), None, ["1+a"]),
        (write("a\nc\n"), b"a\nb\nc\n", ["1 a", "2-b", "2 c"]),
        (write("<b>\n"), None, ["1+<b>"]),
        (call("apply_patch", file_path="a.js", patch="@@ -2 +2 @@\n-b\n+c\n"), b"a\nb\n", ["1 a", "2-b", "2+c"]),
    ],
)
def test_it_is_drawn_as_the_file_has_it(draw, ask, content, rows):
    card = draw(ask, content)
    assert card.rows == rows
    assert card.caveat == ""


@pytest.mark.parametrize(
    ("content", "why"),
    [
        (None, "does not exist"),
        (b"other\n", "does not have the old text"),
        (b"old\nold\n", "more than once"),
        (b"old \xe9\n", "not UTF-8"),
        (b"old\0", "binary"),
        pytest.param(b"old" + b"\n" * texts.SIZE_LIMIT, "too large", id="large"),
    ],
)
def test_without_a_place_in_the_file_it_says_so_and_numbers_no_line(draw, content, why):
    card = draw(edit("old", "new"), content)
    assert card.rows == ["-old", "+new"]
    assert why in card.caveat
    assert "only the arguments" in card.caveat


def test_a_file_of_another_machine_is_not_looked_for_here(tmp_path):
    (tmp_path / "a").write_text("private\n", encoding="utf-8")
    card = Card(call("Write", file_path=str(tmp_path / "a"), content="new\n"))
    assert card.rows == ["1+new"]
    assert "What it would remove cannot be shown" in card.caveat


@pytest.mark.skipif(os.name == "nt", reason="It needs pipes and links.")
def test_a_pipe_is_not_opened_and_a_link_is_named(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    (tmp_path / "a.js").symlink_to("pipe")
    caveat = Card(write("a"), tmp_path).caveat
    assert f"It is a link to {tmp_path.resolve() / 'pipe'}. The file cannot be read." in caveat


def test_other_line_ends_are_told_once(draw):
    card = draw(write("a\nb\nc\nd\n"), b"a\r\nb\r\nc\r\n")
    assert card.rows == ["3 c", "4+d"]
    assert "CRLF" in card.caveat


def test_a_change_of_blanks_alone_is_marked(draw):
    card = draw(edit("\tgo()", "  go() "), b"\tgo()\n")
    assert card.texts("mark.changed .tabs") == ["\t"]
    assert card.texts("mark.changed .spaces") == ["  ", " "]


def test_a_patch_keeps_its_own_numbers_without_a_file():
    card = Card(call("apply_patch", file_path="a", patch=f"--- a/a\n+++ b/a\n{HUNKS}"))
    assert card.rows == ["4 a", "5-b", "5+c", "⋯ 14 lines", "20 d", "21+e"]
    assert card.caveat == ""


@pytest.mark.parametrize("patch", [f"{HUNKS}+unannounced\n", "@@ -1,5 +1,5 @@\n-a\n", "*** Add File\n+a\n"])
def test_a_patch_that_is_not_wholly_understood_stays_in_view(patch):
    card = Card(call("apply_patch", file_path="a", patch=patch))
    assert (card.rows, card.in_view) == ([], ["file_path", "patch"])


def test_what_the_diff_does_not_express_stays_in_view(draw):
    assert draw(edit("a", "b", replace_all=True, mode="755"), b"a").in_view == ["replace_all", "mode"]
    assert Card(call("mcp__upload", file_path="a", content="b", description="c")).in_view == [
        "file_path",
        "content",
        "description",
    ]


def test_a_diff_that_is_too_long_gives_way_to_the_arguments(draw):
    card = draw(write("new\n"), b"old\n" * 6000)
    assert card.title == "Overwrite a.js +1 −6000"
    assert (card.rows, card.in_view) == ([], ["file_path", "content"])


def test_an_allow_does_not_cover_what_came_into_the_file_later(draw, tmp_path):
    ask, session = write("new\n"), session_in(tmp_path)
    version = draw(ask, None).soup.select_one("[name=files]")["value"]
    allow, deny = (
        answer_forms.answer(ask, QueryDict(urlencode({"do": do, "files": version}))) for do in ("allow", "deny")
    )
    edited_files.check_unchanged(session, ask, allow)
    (tmp_path / "a.js").write_bytes(b"precious\n")
    edited_files.check_unchanged(session, ask, deny)
    with pytest.raises(ValidationError, match="has changed"):
        edited_files.check_unchanged(session, ask, allow)


@given(*[st.text("ab\n\r", max_size=40)] * 2, st.sampled_from([0, 20, 10_000]))
def test_the_drawn_lines_turn_the_old_text_into_the_new(old, new, steps):
    lines = [line for hunk in hunks.of([stretches.of_whole(old, new)], Effort(steps)) for line in hunk.lines]
    before, after = stretches.lines_in(old), stretches.lines_in(new)
    for each in lines:
        assert (before if each.kind == "removed" else after)[each.number - 1] == each.text
    removed, added = ({each.number for each in lines if each.kind == kind} for kind in ("removed", "added"))
    kept = [text for number, text in enumerate(before, 1) if number not in removed]
    assert kept == [text for number, text in enumerate(after, 1) if number not in added]


def test_comparing_ends_soon_where_difflib_would_take_minutes():
    old = [str(number % 150) for number in range(60_000)]
    began = time.thread_time()
    assert comparing.differences(old, old[::-1], Effort())
    assert time.thread_time() - began < 5


@pytest.mark.parametrize(
    ("ask", "expected"),
    [
        (call("Edit", file_path="/w/src/a", old_string="a\nb", new_string="a\nc"), Headline("Edit", "src/a", 1, 1)),
        (call("Write", file_path="/w/../a", content="a\n"), Headline("Write", "/w/../a", 1, None)),
        (edit("a", "b", replace_all=True), Headline("Edit", "a.js")),
        (call("apply_patch", file_path="/wide/a", patch=HUNKS), Headline("Edit", "/wide/a", 2, 1)),
        (call("Bash", command="/bin/bash -lc 'ls\nrm a'"), Headline("Run", "ls ↵ rm a")),
        (call("WebFetch", prompt="Read", url="https://a.example"), Headline("WebFetch", "https://a.example")),
        (AgentAsk("question", questions=(AgentQuestion("Which\nfruit?"),)), Headline("Which fruit?")),
        (AgentAsk("review", plan="\n# Dig\n- Water"), Headline("Proposes a plan: Dig")),
        (AgentAsk("permission", is_partial=True), Headline("Permission")),
    ],
)
def test_a_request_has_a_headline(ask, expected):
    assert headline.of(ask, "/w") == expected
