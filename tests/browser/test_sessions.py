"""The home page's list in a browser, on a stand-in bridge."""

import time

import pytest
from playwright.sync_api import expect

from tests.support.bridge import report
from tests.support.browser import sign_in
from tests.support.page_scripts import RECORD_NOTIFICATIONS
from tests.support.waiting import until

pytestmark = pytest.mark.browser


def asking(name, command):
    requests = [{"id": name, "tool": "bash", "arguments": f'{{"command": "{command}"}}'}]
    return {"askedAt": 1, "running": True, "requests": requests, "updatedAt": time.time() * 1000}


GOING_ON = {"askedAt": 0, "requests": []}


@pytest.fixture
def open_home(bridged, new_page):
    def open_(width=900):
        page = new_page("about:blank", width, 900)
        page.add_init_script(RECORD_NOTIFICATIONS)
        sign_in(page, bridged)
        page.goto(bridged.origin)
        return page

    return open_


def row(page, name):
    return page.locator(f"[data-key='session:{name}']")


@pytest.mark.parametrize("width", [360, 900])
def test_no_update_moves_the_button_under_the_pointer_or_puts_another_there(bridge, open_home, width):
    host = bridge(
        report("lower", **asking(f"a{width}", "ls")), report("upper", **asking(f"b{width}", "pwd")), report("idle")
    )
    page = open_home(width)
    allow = row(page, "lower").get_by_role("button", name="Allow").first
    allow.hover()
    before = allow.bounding_box()
    host.change("upper", **GOING_ON)
    host.change("idle", **asking(f"c{width}", "date"))
    host.change("lower", lastWords="x", **asking(f"d{width}", "rm -rf /\\n" * 3))
    expect(row(page, "upper").locator(".presence")).to_have_text("Working")
    expect(row(page, "idle").get_by_role("button", name="Allow")).to_be_visible()
    expect(row(page, "lower").locator(".agent-request")).to_have_count(2)
    assert allow.bounding_box() == before
    page.mouse.down()
    page.mouse.up()
    page.mouse.move(0, 0)
    expect(page.locator(".agent-request")).to_have_count(2)
    assert host.asked("answer") == []


def test_a_double_click_does_not_allow_the_next_request(bridge, open_home):
    host = bridge(report("s", **asking("first", "ls")))
    host.answers["answer"] = lambda data: host.change("s", **asking("second", "rm")) or True
    page = open_home()
    page.evaluate("""new MutationObserver(() => {
      const allow = document.querySelector("[data-js-guarded]");
      if (allow) window.takesClicks ??= getComputedStyle(allow).pointerEvents !== "none";
    }).observe(document.body, { attributes: true, subtree: true })""")
    page.get_by_role("button", name="Allow").click()
    expect(page.locator("[data-name=command]")).to_have_text("rm")
    assert page.evaluate("takesClicks") is False
    page.get_by_role("button", name="Allow").click()
    until(lambda: [each["id"] for each in host.asked("answer")] == ["first", "second"])


def test_a_draft_outlives_the_rows_moves_a_reload_and_a_refusal(bridge, open_home):
    host = bridge(report("drafted"), report("other"))
    page = open_home()
    box = row(page, "drafted").get_by_role("textbox", name="Reply")
    box.press_sequentially("半句")
    host.change("drafted", running=True)
    expect(row(page, "drafted").locator(".presence")).to_have_text("Working")
    page.keyboard.type(" more")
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


GIVE_FILE = """(box, [way, name, size]) => {
  const data = new DataTransfer();
  data.items.add(new File([new Uint8Array(size)], name));
  const options = { bubbles: true, cancelable: true, clipboardData: data, dataTransfer: data };
  box.dispatchEvent(way === "paste" ? new ClipboardEvent(way, options) : new DragEvent(way, options));
}"""


def test_the_reply_box_offers_commands_and_keeps_its_files_until_they_are_sent(bridge, open_home):
    host = bridge(report("steered"))
    host.answers["commands"] = lambda data: [{"name": name} for name in ("recompute", "commit", "<b>compact")]
    host.answers["steer"] = lambda data: True
    page = open_home()
    own = row(page, "steered")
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


def test_a_reason_whose_request_has_ended_stays_to_be_copied(bridge, open_home):
    host = bridge(report("s", **asking("kept", "ls")))
    page = open_home()
    page.get_by_label("Reason for denying").fill("My long reason")
    page.get_by_role("searchbox").focus()
    host.change("s", **GOING_ON)
    expect(page.get_by_text("This can no longer be sent.").first).to_be_visible()
    expect(page.get_by_label("Reason for denying")).to_have_value("My long reason")
    expect(page.get_by_role("button", name="Allow")).to_be_hidden()


def test_keys_walk_the_rows_and_open_one_beside_the_list(bridge, open_home):
    host = bridge(
        report("two", title="Second", updatedAt=time.time() * 1000 - 5), report("one", title="First", cwd="/other")
    )
    host.answers["transcript"] = lambda data: {
        "entries": [{"seq": 1, "role": "user", "text": f"Said in {data['sessionId']}"}]
    }
    page = open_home(1400)
    for key in ("j", "j", "j", "k", "j", "Enter"):
        page.keyboard.press(key)
    expect(page.frame_locator("#beside iframe").get_by_text("Said in two")).to_be_visible()
    page.keyboard.press("r")
    page.keyboard.type("jk?")
    expect(row(page, "two").get_by_role("textbox", name="Reply")).to_have_value("jk?")
    for key in ("Escape", "Escape", "?"):
        page.keyboard.press(key)
    expect(page.locator("#beside")).to_be_hidden()
    expect(page.get_by_role("dialog", name="Keys")).to_be_visible()
    page.keyboard.press("Escape")
    page.get_by_label("Repository").select_option(label="other")
    expect(page.locator(".head .name")).to_have_text(["First"])


def test_each_request_of_a_session_is_announced_once(bridge, open_home):
    host = bridge(report("s", title="Pruning"))
    page = open_home()
    page.get_by_role("button", name="Notify me").click()
    for count, name in enumerate(("n1", "n2"), 1):
        host.change("s", **asking(name, name))
        expect(page.locator("[data-name=command]")).to_have_text(name)
        until(lambda count=count: page.evaluate("shown.length") >= count)
    expect(page).to_have_title("(1) rabisite")
    assert page.evaluate("shown") == ["An agent asks for permission: Pruning"] * 2
