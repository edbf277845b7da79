"""The player and the microphone."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.agent import Agent
from tests.support.browser import expect_playing
from tests.support.engines import padded, say
from tests.support.waiting import until
from tests.support.wire_server import Response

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
