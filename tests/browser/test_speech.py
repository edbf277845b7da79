"""The player and the microphone."""

import itertools
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.agent import Agent
from tests.support.browser import expect_playing
from tests.support.engines import padded, say
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

pytestmark = pytest.mark.browser

COUNT_BLOBS = """{
  const [make, revoke] = [URL.createObjectURL, URL.revokeObjectURL];
  window.blobs = new Set();
  URL.createObjectURL = (blob) => { const url = make(blob); blobs.add(url); return url; };
  URL.revokeObjectURL = (url) => { blobs.delete(url); revoke(url); };
}"""
WATCH_TRACKS = """{
  const open = navigator.mediaDevices.getUserMedia.bind(navigator.mediaDevices);
  window.tracks = [];
  navigator.mediaDevices.getUserMedia = async (wish) => {
    const stream = await open(wish);
    tracks.push(...stream.getTracks());
    return stream;
  };
}"""
IS_CLOSED = "tracks.length > 0 && tracks.every((each) => each.readyState === 'ended')"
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


def turn_on(place, mode="automatic"):
    control = place.locator("rabisite-microphone")
    if mode == "automatic":
        control.get_by_role("switch").click()
        expect(control.get_by_role("status")).to_have_text("Listening…")
    else:
        control.get_by_role("button", name="Speak").click()
        expect(control.get_by_role("status")).to_have_text("Recording…")


def expect_off(frame, after=""):
    """The limit is well under the minute after which a recording ends by itself."""
    try:
        until(lambda: frame.evaluate(IS_CLOSED), 15)
    except AssertionError:
        pytest.fail(f"The microphone is still on. {after}")


def hold_transcripts(rabi):
    """The Manager answers no recording until the returned event is set."""
    released, usual = threading.Event(), rabi.speech.asr
    rabi.speech.asr = lambda request: released.wait(30) and usual(request)
    return released


@pytest.fixture
def panel(site, rabi, new_page, microphone):
    def open_(*, gated=False, permissions=("microphone",)):
        microphone.write_bytes(sounds.tone(1.5, then_silent=2))
        rabi.put_gated("p", "s") if gated else rabi.put("p", "s")
        site.connect(rabi).drawn("s")
        page = new_page(f"{site.origin}/panel/?sessionId=s", permissions=list(permissions))
        page.evaluate(COUNT_BLOBS + WATCH_TRACKS + "0")
        return page

    return open_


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
    page.frames[1].evaluate(WATCH_TRACKS + "0")
    yield page.frames[1]
    site.set("embedding", frame_origins="")
    host.stop()


def synthesised(rabi):
    return [each.body["input"] for each in rabi.seen("POST", "/tts")]


def test_it_plays_the_first_piece_early_and_never_synthesises_twice(panel, rabi):
    page, released, usual = panel(gated=True), threading.Event(), rabi.speech.tts
    rabi.speech.tts = lambda request: (len(synthesised(rabi)) == 1 or released.wait(30)) and usual(request)
    player = page.locator("#ask rabisite-speaker")
    player.get_by_role("button", name="Read aloud").click()
    expect_playing(player, "~")
    expect(player.get_by_role("progressbar")).to_be_visible()
    player.get_by_role("button", name="Pause").click()
    player.get_by_role("button", name="Play").click()
    released.set()
    expect(player.get_by_role("progressbar")).to_be_hidden()
    read = synthesised(rabi)
    assert " ".join(read).split() == [
        "Rebuild",
        "the",
        "index.",
        "Recommendation:",
        "Do",
        "it",
        "at",
        "night.",
        "Reason:",
        "Queries",
        "are",
        "slow.",
    ]
    total = f"0:{2 * len(read):02}"
    rabi.change("p", nextAction="A live update")
    expect(page.locator("#fact-next")).to_contain_text("A live update")
    player.get_by_role("slider").press("End")
    expect(player.locator("time")).to_have_text(f"{total} / {total}")
    player.get_by_role("button", name="Play").click()
    expect(player.locator("time")).to_have_text(re.compile(f"^(?!{total}).* / {total}"))  # It has begun again.
    assert (synthesised(rabi), player.bounding_box()["height"], page.evaluate("blobs.size")) == (read, 24, len(read))
    rabi.delete("p")
    until(lambda: page.evaluate("blobs.size") == 0)


def test_a_failure_and_blocked_autoplay_are_said_beside_the_player(panel, rabi):
    page, usual = panel(gated=True), rabi.speech.tts
    rabi.speech.tts = lambda request: Response({"detail": "The <b>voice</b> is gone."}, 500)
    player = page.locator("#ask rabisite-speaker")
    player.get_by_role("button").click()
    expect(player.get_by_role("status")).to_have_text("The <b>voice</b> is gone.")
    assert len(synthesised(rabi)) == 1
    rabi.speech.tts = usual
    page.evaluate("""{ const { prototype } = HTMLMediaElement, { play } = prototype;
      prototype.play = async () => { prototype.play = play; throw new DOMException("", "NotAllowedError"); }; 0 }""")
    player.get_by_role("button", name="Read aloud").click()
    expect(player.get_by_role("status")).to_contain_text("Press play")
    player.get_by_role("button", name="Play").click()
    expect_playing(player)


def test_dictation_is_added_to_a_note_and_decides_nothing(panel, rabi):
    page = panel(gated=True)
    form = page.locator("#ask form")
    form.locator("textarea").fill("Yes.")
    expect(form.get_by_role("switch")).to_be_hidden()
    form.get_by_role("button", name="Speak").click()
    page.wait_for_timeout(1200)
    form.get_by_role("button", name="Finish").click()
    expect(form.locator("textarea")).to_have_value("Yes. Ship it.")
    [sent] = rabi.seen("POST")
    samples, rate = sounds.samples_of(sent.content[sent.content.index(b"RIFF") :])
    assert (rate, max(samples) > 1000, page.evaluate(IS_CLOSED)) == (16_000, True, True)
    page.reload()
    expect(form.locator("textarea")).to_have_value("Yes. Ship it.")


@pytest.mark.parametrize("submits", [True, False])
def test_automatic_input_follows_the_managers_settings_and_turns_itself_off(panel, rabi, submits):
    rabi.speech.microphone["autoSubmit"] = submits
    page = panel()
    form = page.locator("#feedback .composer")
    form.get_by_role("switch").click()
    expect(form.get_by_role("status")).to_have_text("Transcribed.")
    expect(form.get_by_role("switch")).not_to_be_checked()
    if submits:
        expect(page.locator("#thread")).to_contain_text("Ship it.")
    expect(form.locator("textarea")).to_have_value("" if submits else "Ship it.")
    assert (len(rabi.seen("POST", "/feedback")), page.evaluate(IS_CLOSED)) == (submits, True)


def test_an_empty_transcript_is_not_submitted(panel, rabi):
    rabi.speech.asr = lambda request: Response({"text": ""})
    form = panel().locator("#feedback .composer")
    form.get_by_role("switch").click()
    expect(form.get_by_role("status")).to_contain_text("No speech was heard")
    assert rabi.seen("POST", "/feedback") == []


@pytest.mark.parametrize("how", ["switch", "escape", "typing", "leaving"])
def test_listening_ignores_playback_and_stops_when_asked(panel, rabi, how):
    rabi.speech.playing = {"id": "1"}
    page = panel()
    form = page.locator("#feedback .composer")
    form.get_by_role("switch").click()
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
def test_a_microphone_that_leaves_the_screen_goes_off(panel, rabi, how, mode):
    rabi.speech.playing = {"id": "1"}  # So listening never ends by itself.
    page = panel()
    form = page.locator("#feedback .composer")
    turn_on(form, mode)
    form.evaluate(HIDINGS[how])
    expect_off(page)
    assert rabi.seen("POST") == []


def test_a_live_update_that_hides_a_note_ends_its_recording(panel, rabi):
    page = panel(gated=True)
    page.locator("#ask textarea").fill("A draft keeps the form, without its buttons.")
    turn_on(page.locator("#ask form"), "manual")
    rabi.put("p", "s")
    expect_off(page)
    expect(page.locator("form[data-js-left] rabisite-microphone")).to_be_attached()
    assert rabi.seen("POST") == []


def test_a_live_update_that_leaves_it_on_screen_does_not_stop_it(panel, rabi):
    page = panel()
    form = page.locator("#feedback .composer")
    turn_on(form, "manual")
    rabi.change("p", title="A live update")
    expect(page.locator("h1")).to_have_text("A live update")
    page.wait_for_timeout(700)
    form.get_by_role("button", name="Finish").click()
    expect(form.locator("textarea")).to_have_value("Ship it.")


def test_it_stays_in_sight_when_its_own_words_wrap_it_below_the_edge(panel, rabi):
    page = panel()
    page.set_viewport_size({"width": 320, "height": 300})
    form = page.locator("#feedback .composer")
    form.locator("rabisite-microphone").evaluate("control => control.scrollIntoView({ block: 'end' })")
    turn_on(form, "manual")
    expect(form.get_by_role("status")).to_be_in_viewport(ratio=0.9)
    page.wait_for_timeout(700)
    form.get_by_role("button", name="Finish").click()
    expect(form.locator("textarea")).to_have_value("Ship it.")


@pytest.mark.parametrize("mode", MODES)
def test_words_that_are_being_transcribed_are_dropped_out_of_sight(panel, rabi, mode):
    released = hold_transcripts(rabi)
    page = panel()
    form = page.locator("#feedback .composer")
    if mode == "automatic":
        form.get_by_role("switch").click()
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


def test_it_stops_when_it_is_given_to_another_session(panel, rabi):
    page = panel()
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
    expect(framed.locator("[role=switch]")).not_to_be_checked()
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


def test_a_denied_microphone_and_an_insecure_page_are_named(panel):
    page = panel(permissions=())
    form = page.locator("#feedback .composer")
    form.get_by_role("button", name="Speak").click()
    expect(form.get_by_role("status")).to_contain_text("not allowed")
    page.evaluate("delete Navigator.prototype.mediaDevices")  # As on a page that is neither HTTPS nor local.
    form.get_by_role("button", name="Speak").click()
    expect(form.get_by_role("status")).to_contain_text("needs HTTPS")


def test_the_segmenter_keeps_its_lead_in_and_drops_what_is_too_short_or_too_quiet(panel):
    def utterance(levels, **config):
        return page.evaluate(
            """async ([config, levels]) => {
              const segmenter = new (await import("/static/shared/segmenter.js")).Segmenter(config, 10);
              return levels.map((level) => segmenter.push([level])).find(Boolean) ?? null; }""",
            [sounds.MICROPHONE | config, levels],
        )

    page = panel()
    assert utterance([0] * 9 + [0.5] * 3 + [0] * 9) == [0] * 3 + [0.5] * 3 + [0] * 5
    assert utterance([0.5] * 2 + [0] * 9) is utterance([0.012] * 4 + [0] * 9) is None
    assert utterance([0.5] * 9, maxUtteranceMs=400, inputGain=4) == [1] * 4
    noisy = [0.009] * 80 + [0.02] * 4 + [0] * 9
    assert utterance(noisy)
    assert utterance(noisy, adaptiveThreshold=True, adaptiveMultiplier=2.5, adaptiveMargin=0.004) is None


@pytest.mark.engines
def test_a_spoken_sentence_reaches_the_feedback_field(speaking, new_page, microphone):
    microphone.write_bytes(padded(say(speaking, "Please open the window in the kitchen.")))
    with Agent(speaking.origin) as agent:
        agent.create("spoken")
    page = new_page(f"{speaking.origin}/panel/?sessionId=spoken", permissions=["microphone"])
    page.get_by_role("button", name="Speak").click()
    expect(page.get_by_text("Recording…")).to_be_visible()
    page.wait_for_timeout(4000)
    page.get_by_role("button", name="Finish").click()
    expect(page.get_by_label("Comment")).to_have_value(re.compile("window.*kitchen"), timeout=60_000)
    page.goto(f"{speaking.origin}/settings/#section-speech")
    expect(page.locator("#speech-state")).to_contain_text("Speech is online.")
    page.get_by_role("button", name="Read aloud").click()
    expect_playing(page.locator("rabisite-speaker"))
