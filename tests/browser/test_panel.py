import re

import pytest
from playwright.sync_api import expect

from tests.support import shapes
from tests.support.browser import reload_frame, reloaded_without, sign_in_inside
from tests.support.page_scripts import DENY_STORAGE, SET_HIDDEN
from tests.support.site import QUICK
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response, WireServer

pytestmark = pytest.mark.browser

PASTE = """field => {
  const clipboardData = new DataTransfer();
  clipboardData.items.add(new File(["pasted"], "pasted.png", {type: "image/png"}));
  field.dispatchEvent(new ClipboardEvent("paste", {clipboardData, bubbles: true, cancelable: true}));
}"""
MARK_WHEN_ANSWERED = """document.addEventListener("htmx:afterSwap", ({ detail }) => {
  if (detail.requestConfig.verb === "post") document.documentElement.dataset.answered = "";
})"""
STORED_FILES = """async () => {
  if (!(await indexedDB.databases()).length) return [];
  const settled = (request) => new Promise((resolve) => (request.onsuccess = () => resolve(request.result)));
  const database = await settled(indexedDB.open("rabisite-drafts"));
  const drafts = await settled(database.transaction("files").objectStore("files").getAll());
  database.close();
  return drafts.flat().map((file) => file.name);
}"""


@pytest.fixture
def open_panel(site, rabi, new_page):
    return lambda **options: new_page(f"{site.connect(rabi).origin}/panel/?sessionId=s", **options)


def sent(rabi):
    return [each.body for each in rabi.seen("POST")]


def await_stored(page, names):
    until(lambda: page.evaluate(STORED_FILES) == names)


def test_a_change_disturbs_no_scroll_focus_section_or_draft(rabi, open_panel):
    steps = [{"id": f"s{n}", "title": f"Step {n}", "detail": f"Detail {n}"} for n in range(25)]
    rabi.put("p", "s", steps=steps, currentStepId="s0")
    page = open_panel(width=360)
    page.get_by_text("Step 0").click()
    page.get_by_text("Step 22").click()
    comment = page.get_by_label("Comment")
    comment.fill("half a thought")
    comment.evaluate("field => field.setSelectionRange(2, 6)")
    top = comment.bounding_box()["y"]
    rabi.change("p", title="Changed", nextAction="More text above", steps=[{"id": "new", "title": "First"}, *steps])
    expect(page.locator("h1")).to_have_text("Changed")
    expect(page).to_have_title("Changed · rabisite")
    expect(comment).to_be_focused()
    expect(page.get_by_text("Detail 22")).to_be_visible()
    expect(page.get_by_text("Detail 0")).to_be_hidden()
    assert comment.evaluate("field => [field.value, field.selectionStart, field.selectionEnd]") == [
        "half a thought",
        2,
        6,
    ]
    assert comment.bounding_box()["y"] == pytest.approx(top, abs=2)


@pytest.mark.parametrize("stored", [False, True])
def test_what_is_entered_before_the_scripts_arrive_joins_the_draft(rabi, open_panel, stored):
    def enter(text):
        page.get_by_label("Comment").fill(text)
        page.locator("[type=file]").set_input_files({"name": text, "mimeType": "text/plain", "buffer": b"chosen"})

    rabi.put("p", "s")
    page = open_panel()
    entered = ["stored", "early"] if stored else ["early"]
    if stored:
        enter("stored")
        await_stored(page, ["stored"])
    with reloaded_without(page, "plans/drafts"):
        enter("early")
    expect(page.locator(".picked .cut")).to_have_text(entered)
    await_stored(page, entered)
    page.reload()
    expect(page.get_by_label("Comment")).to_have_value("\n".join(entered))
    expect(page.locator(".picked .cut")).to_have_text(entered)


def test_a_choice_made_before_the_scripts_arrive_replaces_the_stored_one(rabi, open_panel):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION])
    page = open_panel()
    choices = page.locator("#ask [type=radio]")
    choices.nth(0).check()
    with reloaded_without(page, "plans/drafts"):
        choices.nth(1).check()
    page.reload()
    expect(choices.nth(1)).to_be_checked()


def test_a_button_that_wants_two_clicks_does_nothing_before_the_scripts_arrive(rabi, open_panel):
    rabi.put("p", "s")
    page = open_panel()
    with reloaded_without(page, "runtime/site"):
        page.get_by_role("button", name="Detach").click()
    assert quiet(lambda: len(rabi.seen("PATCH"))) == 0


def test_a_draft_with_chosen_and_pasted_files_survives_a_reload_until_it_is_sent(rabi, open_panel):
    rabi.put("p", "s")
    page = open_panel()
    comment = page.get_by_label("Comment")
    comment.fill("见附件")
    for name in ("first.txt", "second.txt"):
        page.locator("[type=file]").set_input_files({"name": name, "mimeType": "text/plain", "buffer": b"chosen"})
    comment.evaluate(PASTE)
    page.get_by_label("Remove first.txt").click()
    await_stored(page, ["second.txt", "pasted.png"])
    page.reload()
    expect(page.locator(".picked .cut")).to_have_text(["second.txt", "pasted.png"])
    comment.press("Control+Enter")
    expect(page.locator("#thread .prose")).to_have_text("见附件")
    expect(comment).to_have_value("")
    assert [(each["name"], each["contentBase64"]) for each in sent(rabi)[0]["attachments"]] == [
        ("second.txt", "Y2hvc2Vu"),
        ("pasted.png", "cGFzdGVk"),
    ]
    page.reload()
    expect(comment).to_have_value("")
    comment.fill("见附件")
    comment.press("Control+Enter")
    expect(page.locator("#thread .prose")).to_have_count(2)


def test_a_file_over_the_limit_is_refused_before_it_is_uploaded(rabi, open_panel):
    rabi.put("p", "s")
    page = open_panel()
    page.locator("[type=file]").set_input_files({"name": "big", "mimeType": "text/plain", "buffer": b"x" * 11 * 2**20})
    expect(page.locator(".picked")).to_contain_text("big: Attach at most 8 files, of 10 MiB each")
    assert page.locator("[type=file]").evaluate("input => input.files.length") == 0


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_double_click_approves_once_and_a_later_request_needs_no_second_try(rabi, open_panel):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION])
    page = open_panel()
    page.get_by_label("At night").check()
    page.get_by_role("button", name="Approve").dblclick()
    expect(page.locator("#answered")).to_contain_text("Sent, waiting for the agent.")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    assert quiet(lambda: len(sent(rabi)), 0.3) == 1
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "One more thing."}))
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#ask h2")).to_have_text("Rejected")


def test_a_request_that_changed_on_screen_is_not_approved_by_the_next_click(rabi, open_panel):
    rabi.put_gated("p", "s")
    page = open_panel()
    page.get_by_label("Note to the agent").fill("Fine by me")
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Drop the table."}))
    expect(page.locator(".request")).to_have_text("Drop the table.")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".differences ins")).to_be_in_viewport()
    rabi.change("p", title="Another update")
    expect(page.locator("h1")).to_have_text("Another update")
    expect(page.locator(".differences del")).to_have_text("Rebuild the index.")
    assert sent(rabi) == []
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#thread")).to_contain_text("Fine by me")


def test_a_note_stays_on_screen_when_its_request_goes(rabi, open_panel):
    rabi.put_gated("p", "s")
    page = open_panel()
    page.get_by_label("Note to the agent").fill("A long note")
    rabi.change("p", role="execution", steps=shapes.steps())
    expect(page.get_by_text("This can no longer be sent").first).to_be_visible()
    expect(page.get_by_label("Note to the agent")).to_have_value("A long note")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    page.get_by_role("button", name="Discard").click()
    expect(page.get_by_label("Note to the agent")).to_have_count(0)


def test_it_follows_the_session_to_its_next_plan_but_not_while_someone_types(rabi, open_panel):
    rabi.put("first", "s")
    page = open_panel()
    page.get_by_label("Comment").fill("Wait")
    rabi.change("first", role="completed")
    rabi.put("second", "s")
    expect(page.locator("#directory")).to_contain_text("Plan second")
    expect(page.locator("h1")).to_have_text("Plan first")
    page.get_by_label("Comment").fill("")
    page.get_by_role("button", name="Reload").click()
    expect(page.locator("h1")).to_have_text("Plan second")


def test_binding_attaching_and_detaching(rabi, open_panel):
    rabi.put("wanted")
    rabi.put("other")
    page = open_panel()
    page.get_by_role("button", name="Bind persona").click()
    expect(page.locator("h1")).to_have_text("This session has no current plan")
    page.get_by_label("Find a plan").fill("WANT")
    expect(page.locator("#candidates .cut")).to_have_text(["Plan wanted"])
    page.get_by_role("button", name="Attach").click()
    expect(page.locator("h1")).to_have_text("Plan wanted")
    page.locator("[data-confirm]").dblclick()
    assert len(rabi.seen("PATCH")) == 1
    page.locator("[data-confirm]").click()
    expect(page.locator("h1")).to_have_text("This session has no current plan")


def test_typed_text_outlasts_the_late_answer_to_a_form_that_has_gone(rabi, open_panel):
    page, held = open_panel(), []
    page.route("**/panel/bind/*", lambda route: held.append((route, route.fetch())))
    page.get_by_label("Find a plan").fill("Typed")
    page.get_by_role("button", name="Bind persona").click()
    expect(page.locator("h1")).to_have_text("This session has no current plan")
    route, answer = until(lambda: page.title() and held)[0]  # Routes are handled only during a call to the browser.
    page.evaluate(MARK_WHEN_ANSWERED)
    route.fulfill(response=answer)
    expect(page.locator("html[data-answered]")).to_be_attached()
    expect(page.get_by_label("Find a plan")).to_have_value("Typed")


def test_a_pointer_that_never_moves_counts_as_resting(open_panel):
    page = open_panel()
    page.clock.install()
    page.reload()
    page.clock.fast_forward(20_000)
    assert page.locator("html[data-js-resting]").count() == 1


def test_history_and_previews_load_when_opened_and_stay_open(rabi, open_panel):
    rabi.files = {"notes": b"# Heading", "logo": b'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'}
    rabi.put(
        "p",
        "s",
        attachments=[{"id": "notes", "name": "n.md"}, {"id": "logo", "name": "l", "mimeType": "image/svg+xml"}],
    )
    page = open_panel()
    page.get_by_text("Preview").click()
    assert rabi.seen(ending="/history") == []
    page.get_by_text("History").click()
    rabi.change("p", nextAction="Later")
    expect(page.locator(".history")).to_contain_text("Later")
    expect(page.get_by_role("heading", name="Heading")).to_be_visible()
    until(lambda: page.locator("#attachments img").evaluate("image => image.naturalWidth") == 9)


def test_a_hidden_page_pauses_and_catches_up(rabi, open_panel):
    rabi.put("p", "s")
    page = open_panel()
    expect(page.locator(".presence")).to_have_text("Idle")
    page.evaluate(SET_HIDDEN, True)
    quiet(lambda: len(rabi.requests))
    rabi.change("p", title="While hidden")
    quiet(lambda: len(rabi.requests))
    expect(page.locator("h1")).to_have_text("Plan p")
    page.evaluate(SET_HIDDEN, False)
    expect(page.locator("h1")).to_have_text("While hidden")


def test_a_disconnected_page_says_so_keeps_its_draft_and_recovers(start_site, rabi, new_page):
    rabi.put("p", "s")
    site = start_site("--manager-url", rabi.origin, **QUICK)
    page = new_page(f"{site.origin}/panel/?sessionId=s")
    page.get_by_label("Comment").fill("Unsent")
    site.stop()
    expect(page.locator("#offline")).to_be_visible()
    page.get_by_role("button", name="Send").click()
    expect(page.locator("#failure")).to_contain_text("did not answer")
    rabi.change("p", title="Meanwhile")
    start_site("--manager-url", rabi.origin, "--port", site.origin.rpartition(":")[2], **QUICK)
    expect(page.locator("h1")).to_have_text("Meanwhile")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.get_by_label("Comment")).to_have_value("Unsent")


def test_it_works_at_320_px_in_another_sites_iframe_with_no_storage(start_site, rabi, new_page):
    rabi.put_gated("p", "s")
    host = WireServer(lambda request: Response(frame.encode(), headers={"Content-Type": "text/html"}))
    parent = host.origin.replace("127.0.0.1", "localhost")
    site = start_site("--manager-url", rabi.origin, frame_origins=parent, **QUICK)
    frame = f'<iframe width=320 height=600 src="{site.origin}/panel/?sessionId=s&embed=1&lang=zh&theme=dark"></iframe>'
    try:
        page = new_page("about:blank")
        page.add_init_script(DENY_STORAGE)
        page.goto(parent)
        panel = page.frames[1]
        sign_in_inside(panel, site)
        panel.locator("#ask textarea").fill("可以")
        reload_frame(panel)
        expect(panel.locator("#ask textarea")).to_have_value("可以")
        assert panel.evaluate("[document.cookie, document.documentElement.scrollWidth <= innerWidth]") == ["", True]
        panel.get_by_role("button", name="批准", exact=True).click()
        expect(panel.locator("#answered")).to_contain_text("等待智能体")
        assert sent(rabi)[0]["text"].endswith("可以")
        stranger = page.context.new_page()
        stranger.goto(host.origin)  # An origin that was not named.
        assert stranger.frames[1].locator("#live").count() == 0
    finally:
        host.stop()


def test_times_and_colours_are_the_readers_and_the_managers(rabi, open_panel):
    rabi.put("p", "s", dueAt="2030-01-01T16:30:00Z")
    page = open_panel(timezone_id="Asia/Shanghai")
    expect(page.locator("#fact-due time")).to_have_text(re.compile(r"Jan 2, 2030, 12:30"))
    expect(page.locator(".badge")).to_have_css("background-color", "rgb(234, 248, 239)")


def test_a_change_and_a_draft_outlast_an_outage(rabi, open_panel):
    rabi.put("p", "s")
    page = open_panel()
    page.get_by_label("Comment").fill("half a thought")
    page.route("**/panel/**", lambda route: route.fulfill(status=503, content_type="text/plain", body="It is away."))
    rabi.change("p", title="Meanwhile")
    expect(page.locator("#failure")).to_have_text("It is away.")
    page.wait_for_timeout(1500)  # Every notice of that change has come and gone.
    page.unroute("**/panel/**")
    expect(page.locator("h1")).to_have_text("Meanwhile")
    expect(page.get_by_label("Comment")).to_have_value("half a thought")
