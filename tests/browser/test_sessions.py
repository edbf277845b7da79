"""The home page's list and pane in a browser, on a stand-in bridge."""

import time

import pytest
from playwright.sync_api import expect

from tests.support import databases
from tests.support.bridge import report
from tests.support.page_scripts import SET_HIDDEN
from tests.support.screen import GOING_ON, asking, open_home, row, with_conversations
from tests.support.waiting import until

pytestmark = pytest.mark.browser

NOTE_REDRAWN_ROWS = """window.redrawn = new Set();
new MutationObserver((changes) => {
  const elements = changes.map(({ target }) => (target.closest ? target : target.parentElement));
  for (const each of elements) redrawn.add(each?.closest(".session")?.dataset.key);
}).observe(sessions, { attributes: true, characterData: true, childList: true, subtree: true })"""


def test_an_event_redraws_its_own_row_and_leaves_another_sessions_pane_alone(bridged, bridge, new_page):
    host = with_conversations(bridge(*(report(name, title=name, lastWords="Before.") for name in "abc")))
    page = open_home(bridged, new_page, "/?sessionId=a")
    expect(page.get_by_text("Said in a")).to_be_visible()
    page.wait_for_load_state("networkidle")
    page.evaluate(NOTE_REDRAWN_ROWS)
    reads = len(host.asked("transcript"))
    host.change("b", lastWords="After.")
    expect(row(page, "b")).to_contain_text("After.")
    assert page.evaluate("[...redrawn].filter(Boolean)") == ["session:b"]
    assert len(host.asked("transcript")) == reads
    expect(row(page, "c")).to_contain_text("Before.")


@pytest.mark.parametrize("width", [390, 1100])
def test_a_double_click_does_not_allow_the_next_request(bridged, bridge, new_page, width):
    first, second = f"first{width}", f"second{width}"
    host = with_conversations(bridge(report("s", **asking(first, "ls"))))
    host.answers["answer"] = lambda data: host.change("s", **asking(second, "rm")) or True
    page = open_home(bridged, new_page, width=width)
    page.evaluate("""new MutationObserver(() => {
      const allow = document.querySelector("[data-js-guarded]");
      if (allow) window.takesClicks ??= getComputedStyle(allow).pointerEvents !== "none";
    }).observe(document.body, { attributes: true, subtree: true })""")
    page.get_by_role("button", name="Allow").click()
    expect(page.locator(".shell-command")).to_have_text("rm")
    assert page.evaluate("takesClicks") is False
    page.get_by_role("button", name="Allow").click()
    until(lambda: [each["id"] for each in host.asked("answer")] == [first, second])


def test_a_request_that_has_just_come_takes_no_tap_wherever_the_pointer_is(bridged, bridge, new_page):
    host = with_conversations(bridge(report("s", **asking("old", "ls"))))
    page = open_home(bridged, new_page, width=390)
    page.evaluate("""new MutationObserver(() => {
      const allow = document.querySelector("[value=allow]");
      if (allow?.form.textContent.includes("rm all")) window.events ??= getComputedStyle(allow).pointerEvents;
    }).observe(document.body, { childList: true, subtree: true })""")
    host.change("s", **asking("new", "rm all"))
    expect(page.locator(".shell-command")).to_have_text("rm all")
    assert page.evaluate("events") == "none"


def test_a_draft_stays_with_its_session_through_other_rows_a_reload_and_a_refusal(bridged, bridge, new_page):
    host = with_conversations(bridge(report("drafted"), report("other")))
    page = open_home(bridged, new_page)
    row(page, "drafted").click()
    box = page.get_by_role("textbox", name="Reply")
    box.press_sequentially("半句")
    host.change("drafted", running=True)
    expect(row(page, "drafted").locator(".presence")).to_have_text("Working")
    page.keyboard.type(" more")
    row(page, "other").click()
    expect(page.get_by_text("Said in other")).to_be_visible()
    expect(box).to_have_value("")
    row(page, "drafted").click()
    expect(box).to_have_value("半句 more")
    page.reload()
    expect(box).to_have_value("半句 more")
    box.fill("x" * 8001)
    box.press("Control+Enter")
    expect(page.locator("#failure")).to_contain_text("at most 8000")
    expect(box).to_have_value("x" * 8001)
    host.change("drafted", running=False)
    for count in (1, 2):
        box.fill("Again.")
        box.press("Control+Enter")
        expect(box).to_have_value("")
        until(lambda count=count: [each["text"] for each in host.asked("prompt")] == ["Again."] * count)
    assert {each["sessionId"] for each in host.asked("prompt")} == {"drafted"}


GIVE_FILE = """(box, [way, name, size]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(size)], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(way === "paste" ? new ClipboardEvent(way, options) : new DragEvent(way, options));
}"""


def test_the_reply_box_offers_commands_and_keeps_its_files_until_they_are_sent(bridged, bridge, new_page):
    host = with_conversations(bridge(report("steered")))
    host.answers["commands"] = lambda data: [{"name": name} for name in ("recompute", "commit", "<b>compact")]
    host.answers["steer"] = lambda data: True
    page = open_home(bridged, new_page, "/?sessionId=steered")
    own = page.locator("#pane")
    box = own.get_by_role("textbox", name="Reply")
    box.press_sequentially("／COM")
    expect(own.get_by_role("option")).to_have_text(["/commit", "/recompute", "/<b>compact"])
    box.press("ArrowDown")
    host.change("steered", running=True)
    expect(own.get_by_role("button", name="Send now")).to_be_visible()
    expect(box).to_have_attribute("aria-activedescendant", own.get_by_role("option").nth(1).get_attribute("id"))
    box.press("Enter")
    expect(box).to_have_value("/recompute ")
    box.fill("/")
    own.get_by_role("option", name="/commit").click()
    expect(box).to_have_value("/commit ")
    assert len(host.asked("commands")) == 2

    for given in (["paste", "pasted.log", 1], ["drop", "dropped.log", 1], ["drop", "huge.log", 11 << 20]):
        box.evaluate(GIVE_FILE, given)
    expect(own.get_by_role("alert")).to_contain_text("huge.log: Attach at most")
    box.press("Control+Enter")
    expect(page.locator("#failure")).to_contain_text("A command takes no files.")
    expect(own.locator(".picked .cut")).to_have_text(["pasted.log", "dropped.log"])
    box.fill("Read these.")
    box.press("Control+Shift+Enter")
    expect(own.locator(".picked li")).to_have_count(0)
    [sent] = until(lambda: host.asked("steer"))
    assert sent["text"].endswith("2-dropped.log")


def test_a_reason_whose_request_has_ended_stays_to_be_copied(bridged, bridge, new_page):
    host = with_conversations(bridge(report("s", **asking("kept", "ls"))))
    page = open_home(bridged, new_page, "/?sessionId=s")
    page.get_by_label("Reason for denying").fill("My long reason")
    host.change("s", **GOING_ON)
    expect(page.get_by_text("This can no longer be sent.").first).to_be_visible()
    expect(page.get_by_label("Reason for denying")).to_have_value("My long reason")
    expect(page.get_by_role("button", name="Allow")).to_be_hidden()
    page.reload()
    expect(page.get_by_label("Draft that was not sent")).to_have_value("My long reason")


def test_each_request_of_a_session_is_announced_once(bridged, bridge, new_page):
    host = with_conversations(bridge(report("s", title="Pruning")))
    page = open_home(bridged, new_page)
    page.get_by_label("More").click()
    with page.expect_response("**/news/*"):  # What is there before this answer is no news.
        page.get_by_role("button", name="Notify me").click()
    for count, name in enumerate(("n1", "n2"), 1):
        host.change("s", **asking(name, name))
        expect(page.locator(".shell-command")).to_have_text(name)
        until(lambda count=count: page.evaluate("shown.length") >= count)
    expect(page).to_have_title("(1) rabisite")
    assert page.evaluate("shown") == ["An agent asks for permission: Pruning"] * 2


def test_on_return_a_card_moves_no_row_and_opens_one(bridged, bridge, new_page):
    host = with_conversations(bridge(report("away", title="Grafting")))
    page = open_home(bridged, new_page)
    until(lambda: databases.sql(bridged.folder, "SELECT 1 FROM recap_page WHERE place = 'home'"))
    with page.expect_response("**/attention/*away*"):
        page.evaluate(SET_HIDDEN, True)
    databases.set_back(bridged.folder, "recap_page", "looked_at", 600)
    host.change("away", lastWords="Grafted.", ending={"kind": "completed", "at": time.time() * 1000})
    expect(row(page, "away")).to_contain_text("Grafted.")
    before = row(page, "away").bounding_box()
    page.evaluate(SET_HIDDEN, False)
    page.locator(".away").get_by_role("link", name="Grafting").click()
    expect(row(page, "away")).to_have_attribute("data-js-chosen", "")
    assert row(page, "away").bounding_box() == before
    page.locator(".away").get_by_label("Dismiss").click()
    expect(page.locator(".away")).to_have_count(0)
