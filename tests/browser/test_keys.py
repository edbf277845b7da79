"""Working through the home page with the keyboard alone."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.bridge import report
from tests.support.screen import asking, open_home, row, seen_request, with_conversations
from tests.support.waiting import until

pytestmark = pytest.mark.browser

# The key comes in the very moment in which the request is drawn, and so does not depend on the machine's speed.
PRESS_A_ON_ARRIVAL = """new MutationObserver((changes, observer) => {
  if (!document.querySelector("#pane").textContent.includes("sudden")) return;
  observer.disconnect();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
}).observe(document.body, { childList: true, subtree: true })"""
PRESS_AT_ONCE = """(keys) => {
  for (const each of keys) document.body.dispatchEvent(new KeyboardEvent("keydown", { bubbles: true, ...each }));
}"""


def answers(host):
    return [(each["id"], each["value"]) for each in host.asked("answer")]


def test_each_blocked_session_takes_one_key(bridged, bridge, new_page):
    now = time.time() * 1000
    question = {"id": "q", "question": "Which fruit?", "options": [{"label": "Pears"}, {"label": "Plums"}]}
    host = bridge(
        report("one", **asking("r1", "make one", updatedAt=now)),
        report("two", **asking("r2", "make two", updatedAt=now - 1)),
        report("three", **asking("", "", updatedAt=now - 2, requests=[{"id": "r3", "questions": [question]}])),
        report("four", **asking("r4", "make four", updatedAt=now - 3)),
    )
    with_conversations(host)
    page = open_home(bridged, new_page)
    for words, key in (("make one", "a"), ("make two", "d"), ("Which fruit?", "2"), ("make four", "1")):
        seen_request(page, words)
        page.keyboard.press(key)
    expect(page.locator("#group-working .count")).to_have_text("4")
    assert answers(host) == [
        ("r1", "allowed-once"),
        ("r2", "rejected"),
        ("r3", {"answers": [{"id": "q", "selected": ["Plums"]}]}),
        ("r4", "allowed-once"),
    ]


def test_no_key_answers_what_has_just_arrived_is_out_of_sight_or_is_among_stray_words(bridged, bridge, new_page):
    host = with_conversations(bridge(report("s", **asking("read", "ls"))))
    page = open_home(bridged, new_page)
    seen_request(page, "ls")
    page.evaluate(PRESS_A_ON_ARRIVAL)
    host.change("s", **asking("next", "sudden"))
    seen_request(page, "sudden")
    for keys in ([{"key": "a", "repeat": True}], [{"key": each} for each in "add"], [{"key": each} for each in "ha"]):
        page.evaluate(PRESS_AT_ONCE, keys)
        page.wait_for_timeout(1000)  # Each is over before the next.
    page.get_by_role("searchbox").fill("s")
    expect(page.locator("#pane")).to_be_hidden()
    page.get_by_role("searchbox").blur()
    page.keyboard.press("a")
    page.wait_for_timeout(400)
    page.go_back()
    seen_request(page, "sudden")
    expect(page.locator(".agent-request")).to_be_visible()
    page.keyboard.press("d")
    until(lambda: answers(host))
    assert answers(host) == [("next", "rejected")]


def test_a_long_command_is_scrolled_to_its_end_and_a_note_on_a_plan_is_only_a_note(bridged, bridge, new_page):
    intent = {"kind": "plan-review", "approve": "Yes"}
    proposal = [{"id": "plan", "questions": [{"id": "q", "detail": "Drop the table", "intent": intent}]}]
    long = report("long", **asking("long", "echo a && " * 30 + "rm last"))
    host = with_conversations(bridge(long, report("plan", **asking("", "", updatedAt=1, requests=proposal))))
    page = open_home(bridged, new_page, height=700)
    seen_request(page, "rm last")
    page.keyboard.press("a")
    expect(page.locator(".shell-command .exact").last).to_be_in_viewport()
    assert answers(host) == []
    page.keyboard.press("a")
    seen_request(page, "Drop the table")
    page.locator(".plan-lines summary").click()
    expect(page.get_by_label("Note on line 1")).to_be_focused()
    assert answers(host) == [("long", "allowed-once")]


def test_numbers_go_from_question_to_question_and_choose_in_none_that_is_out_of_sight(bridged, bridge, new_page):
    options = [{"label": each, "description": "A fruit"} for each in "ABCD"]
    names = ("many", "one", "last")
    questions = [{"id": name, "question": name, "options": options, "multiSelect": name == "many"} for name in names]
    host = with_conversations(bridge(report("s", **asking("", "", requests=[{"id": "all", "questions": questions}]))))
    page = open_home(bridged, new_page, height=600)
    seen_request(page, "many")
    for key in "13a":
        page.keyboard.press(key)
    expect(page.get_by_role("group", name="one").get_by_role("radio").first).to_be_focused()
    page.wait_for_timeout(400)
    page.evaluate(PRESS_AT_ONCE, [{"key": "2"}, {"key": "2"}])
    expect(page.get_by_role("group", name="last")).to_be_in_viewport()
    page.wait_for_timeout(400)
    page.keyboard.press("4")
    [(_name, given)] = until(lambda: answers(host))
    assert [each["selected"] for each in given["answers"]] == [["A", "C"], ["B"], ["D"]]


def test_keys_walk_rows_and_tabs_reply_and_put_a_session_away(bridged, bridge, new_page):
    earlier = time.time() * 1000 - 5
    idle = (report("lower", title="Second", updatedAt=earlier), report("upper", title="First", cwd="/other"))
    with_conversations(bridge(*idle, report("long ago", updatedAt=1)))
    page = open_home(bridged, new_page)
    for key in ("j", "j", "j", "k", "ArrowDown"):
        page.keyboard.press(key)
    expect(page.get_by_text("Said in lower")).to_be_visible()
    page.keyboard.press("r")
    page.keyboard.type("jk?e")
    page.keyboard.press("Escape")
    expect(row(page, "lower").get_by_role("link")).to_be_focused()
    for words in ("No turn is on record here", "This session has no persona"):
        page.keyboard.press("t")
        expect(page.frame_locator("#pane iframe").get_by_text(words)).to_be_visible()
    page.keyboard.press("t")
    expect(page.get_by_role("textbox", name="Reply")).to_have_value("jk?e")
    page.wait_for_timeout(400)  # Words that have only just come are not put away.
    page.keyboard.press("e")
    expect(page.locator("#group-done")).to_have_text("Done 1")
    expect(page.get_by_text("Said in upper")).to_be_visible()
    for key, name in (("?", "Keys"), ("n", "New task")):
        page.keyboard.press(key)
        expect(page.get_by_role("dialog", name=name)).to_be_visible()
        page.keyboard.press("Escape")
    page.get_by_role("combobox", name="Repository").select_option(label="other")
    expect(page.locator("#group-done")).to_have_count(0)
    expect(page.locator(".head .name")).to_have_text(["First"])
