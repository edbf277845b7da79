"""The microphone goes off when it leaves the screen or the user turns away, and only then."""

import itertools
import re

import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.browser import sign_in_inside
from tests.support.microphone import IS_CLOSED, WATCH_TRACKS, expect_off, hold_transcripts, switch_in, turn_on
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

pytestmark = pytest.mark.browser

# Headless Chromium never hides a tab.
HIDE_TAB = """() => {
  Object.defineProperty(document, "hidden", { value: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""
# Each is given the microphone's form, and takes the microphone off screen without moving the focus.
HIDINGS = {
    "tab hidden": HIDE_TAB,
    "removed": "form => form.remove()",
    "hidden": "form => form.style.display = 'none'",
    "invisible": "form => form.style.visibility = 'hidden'",
    "transparent": "form => form.style.opacity = 0",
    "folded": """form => {
      const fold = document.createElement("details");
      form.before(fold);
      fold.append(form);
    }""",
    "covered": """() => {
      const cover = document.body.appendChild(document.createElement("div"));
      cover.style.cssText = "position: fixed; inset: 0; z-index: 99";
    }""",
    "scrolled away": "() => { document.body.style.paddingBottom = '300vh'; scrollTo(0, 1e6); }",
}
FRAME_HIDINGS = {
    "hidden": "frame => frame.hidden = true",
    "invisible": "frame => frame.style.visibility = 'hidden'",
    "collapsed": "frame => frame.parentElement.style.cssText = 'width: 0; overflow: hidden'",
    "scrolled away": "() => scrollTo(0, 1e6)",
}
UNTIL_CALLED_VISIBLE = """new Promise((resolve) => {
  const hear = (entries) => entries.at(-1).isVisible && resolve();
  const observer = new IntersectionObserver(hear, { trackVisibility: true, delay: 100 });
  observer.observe(document.querySelector("rabisite-microphone"));
  setTimeout(resolve, 10_000);
})"""
MODES = ("automatic", "manual")


@pytest.fixture
def framed(site, rabi, new_page, microphone):
    """The panel in an iframe of another site, which tells it nothing."""
    microphone.write_bytes(sounds.tone(1.5, then_silent=2))
    rabi.put("p", "s")
    frame = f'<iframe width=420 height=600 allow=microphone src="{site.origin}/panel/?sessionId=s&embed=1"></iframe>'
    markup = f'<input><div>{frame}</div><div style="height: 300vh"></div>'.encode()
    host = WireServer(lambda request: Response(markup, headers={"Content-Type": "text/html"}))
    parent = host.origin.replace("127.0.0.1", "localhost")
    site.set("embedding", frame_origins=parent)
    site.connect(rabi).drawn("s")
    page = new_page(parent, permissions=["microphone"])
    sign_in_inside(page.frames[1], site)
    page.frames[1].evaluate(WATCH_TRACKS + "0")
    yield page.frames[1]
    host.stop()


@pytest.mark.parametrize("how", ["switch", "escape", "typing", "leaving"])
def test_listening_ignores_playback_and_stops_when_asked(speech_panel, rabi, how):
    rabi.speech.playing = {"id": "1"}
    page = speech_panel()
    form = page.locator("#feedback .composer")
    switch_in(form).click()
    expect(form.get_by_role("status")).to_have_text("Listening…")
    page.wait_for_timeout(2500 if how == "switch" else 0)
    {
        "switch": form.get_by_role("switch").click,
        "escape": lambda: page.keyboard.press("Escape"),
        "typing": lambda: form.locator("textarea").press("a"),
        "leaving": lambda: rabi.delete("p"),
    }[how]()
    until(lambda: page.evaluate(IS_CLOSED))
    assert rabi.seen("POST") == []


@pytest.mark.parametrize(("how", "mode"), [*zip(HIDINGS, itertools.cycle(MODES)), ("hidden", "manual")])
def test_a_microphone_that_leaves_the_screen_goes_off(speech_panel, rabi, how, mode):
    rabi.speech.playing = {"id": "1"}  # So listening never ends by itself.
    page = speech_panel()
    form = page.locator("#feedback .composer")
    turn_on(form, mode)
    form.evaluate(HIDINGS[how])
    expect_off(page)
    assert rabi.seen("POST") == []


def test_a_live_update_that_hides_a_note_ends_its_recording(speech_panel, rabi):
    page = speech_panel(gated=True)
    page.locator("#ask textarea").fill("A draft keeps the form, without its buttons.")
    turn_on(page.locator("#ask form"), "manual")
    rabi.put("p", "s")
    expect_off(page)
    expect(page.locator("form[data-js-left] rabisite-microphone")).to_be_attached()
    assert rabi.seen("POST") == []


def test_a_live_update_that_leaves_it_on_screen_does_not_stop_it(speech_panel, rabi):
    page = speech_panel()
    form = page.locator("#feedback .composer")
    turn_on(form, "manual")
    rabi.change("p", title="A live update")
    expect(page.locator("h1")).to_have_text("A live update")
    page.wait_for_timeout(700)
    form.get_by_role("button", name="Finish").click()
    expect(form.locator("textarea")).to_have_value("Ship it.")


def test_it_stays_in_sight_when_its_own_words_wrap_it_below_the_edge(speech_panel, rabi):
    page = speech_panel()
    page.set_viewport_size({"width": 320, "height": 300})
    form = page.locator("#feedback .composer")
    form.locator("rabisite-microphone").evaluate("control => control.scrollIntoView({ block: 'end' })")
    turn_on(form, "manual")
    expect(form.get_by_role("status")).to_be_in_viewport(ratio=0.9)
    page.wait_for_timeout(700)
    form.get_by_role("button", name="Finish").click()
    expect(form.locator("textarea")).to_have_value("Ship it.")


@pytest.mark.parametrize("mode", MODES)
def test_words_that_are_being_transcribed_are_dropped_out_of_sight(speech_panel, rabi, mode):
    released = hold_transcripts(rabi)
    page = speech_panel()
    form = page.locator("#feedback .composer")
    if mode == "automatic":
        switch_in(form).click()
    else:
        turn_on(form, mode)
        page.wait_for_timeout(500)
        form.get_by_role("button", name="Finish").click()
    until(lambda: rabi.seen("POST"))
    form.evaluate(HIDINGS["hidden"])
    released.set()
    expect(form.locator("[role=status]")).to_have_text(re.compile("Stopped|Transcribed"))
    expect(form.locator("[role=status]")).to_contain_text("out of sight", timeout=1)
    expect(form.locator("textarea")).to_have_value("")
    assert rabi.seen("POST", "/feedback") == []


def test_it_stops_when_it_is_given_to_another_session(speech_panel, rabi):
    page = speech_panel()
    turn_on(page.locator("#feedback .composer"), "manual")
    page.locator("rabisite-microphone").evaluate("control => control.setAttribute('session', 'other')")
    expect_off(page)
    assert rabi.seen("POST") == []


@pytest.mark.parametrize("how", [*FRAME_HIDINGS, "escape", "typing"])
def test_a_microphone_in_a_plain_iframe_goes_off(framed, rabi, how):
    rabi.speech.playing = {"id": "1"}
    turn_on(framed)
    framed.evaluate(UNTIL_CALLED_VISIBLE)
    if how in FRAME_HIDINGS:
        framed.frame_element().evaluate(FRAME_HIDINGS[how])
    else:
        framed.page.locator("input").press("Escape" if how == "escape" else "a")
    expect_off(framed)
    assert rabi.seen("POST") == []


def test_a_finished_dictation_outlasts_typing_in_the_host(framed, rabi):
    released = hold_transcripts(rabi)
    turn_on(framed, "manual")
    framed.wait_for_timeout(500)
    framed.get_by_role("button", name="Finish").click()
    until(lambda: rabi.seen("POST"))
    framed.page.locator("input").press("a")
    released.set()
    expect(framed.get_by_label("Comment")).to_have_value("Ship it.")
    assert rabi.seen("POST", "/feedback") == []


def test_it_does_not_turn_on_in_a_hidden_frame(framed, rabi):
    framed.frame_element().evaluate(FRAME_HIDINGS["hidden"])
    framed.evaluate("""new Promise((resolve) => {
      new IntersectionObserver(([entry]) => entry.isIntersecting || resolve()).observe(document.body);
      setTimeout(resolve, 2000); // Chromium may stop reporting to a frame that is already hidden.
    })""")
    framed.locator("[role=switch]").dispatch_event("click")
    expect(framed.locator("[role=switch]")).to_have_attribute("aria-checked", "false")
    assert framed.evaluate("tracks.length") == 0
    assert rabi.seen("POST") == []


@pytest.mark.parametrize("meanwhile", ["hidden", "typing", "back again"])
def test_a_permission_that_comes_late_counts_only_if_the_user_is_still_there(framed, rabi, meanwhile):
    framed.evaluate("""() => {
      const open = navigator.mediaDevices.getUserMedia;
      navigator.mediaDevices.getUserMedia = (wish) => new Promise((resolve) => {
        window.allow = () => resolve(open(wish));
      });
    }""")
    framed.get_by_role("button", name="Speak").click()
    until(lambda: framed.evaluate("'allow' in window"))
    if meanwhile == "hidden":
        framed.frame_element().evaluate(FRAME_HIDINGS["hidden"])
    else:
        framed.page.locator("input").press("a")  # The browser's prompt takes the focus too.
    if meanwhile == "back again":
        framed.locator("h1").click()
    framed.evaluate("allow()")
    if meanwhile == "back again":
        expect(framed.get_by_text("Recording…")).to_be_visible()
        framed.wait_for_timeout(700)
        assert not framed.evaluate(IS_CLOSED)
    else:
        expect_off(framed)
    assert rabi.seen("POST") == []


def test_the_end_of_reading_aloud_in_a_hidden_frame_starts_no_listening(framed, rabi):
    rabi.speech.playing = {"id": "1"}
    framed.evaluate("""() => {
      const speaker = document.createElement("rabisite-speaker");
      speaker.setAttribute("text", "Hello.");
      document.body.append(speaker);
    }""")
    framed.get_by_role("button", name="Read aloud").click()
    turn_on(framed)
    framed.frame_element().evaluate(FRAME_HIDINGS["hidden"])
    expect_off(framed)
    rabi.speech.playing = None
    expect(framed.locator("rabisite-speaker time")).to_have_text("0:02 / 0:02")
    assert framed.evaluate("tracks.map((each) => each.readyState)") == ["ended"]
    assert rabi.seen("POST") == rabi.seen("POST", "/tts")
