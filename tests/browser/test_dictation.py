"""Speaking into a form."""

import re

import pytest
from playwright.sync_api import expect

from tests.support import sounds
from tests.support.agent import Agent
from tests.support.browser import expect_playing
from tests.support.engines import padded, say
from tests.support.microphone import IS_CLOSED, switch_in
from tests.support.wire_server import Response

pytestmark = pytest.mark.browser


def test_dictation_is_added_to_a_note_and_decides_nothing(speech_panel, rabi):
    page = speech_panel(gated=True)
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
def test_automatic_input_follows_the_managers_settings_and_turns_itself_off(speech_panel, rabi, submits):
    rabi.speech.microphone["autoSubmit"] = submits
    page = speech_panel()
    form = page.locator("#feedback .composer")
    expect(form.get_by_role("button", name="Speak")).to_be_visible()
    expect(form.get_by_role("switch")).to_be_hidden()
    switch_in(form).click()
    expect(form.get_by_role("status")).to_have_text("Transcribed.")
    expect(form.get_by_role("switch")).not_to_be_checked()
    if submits:
        expect(page.locator("#thread")).to_contain_text("Ship it.")
    expect(form.locator("textarea")).to_have_value("" if submits else "Ship it.")
    assert (len(rabi.seen("POST", "/feedback")), page.evaluate(IS_CLOSED)) == (submits, True)


def test_an_empty_transcript_is_not_submitted(speech_panel, rabi):
    rabi.speech.asr = lambda request: Response({"text": ""})
    form = speech_panel().locator("#feedback .composer")
    switch_in(form).click()
    expect(form.get_by_role("status")).to_contain_text("No speech was heard")
    assert rabi.seen("POST", "/feedback") == []


def test_a_denied_microphone_and_an_insecure_page_are_named(speech_panel):
    page = speech_panel(permissions=())
    form = page.locator("#feedback .composer")
    form.get_by_role("button", name="Speak").click()
    expect(form.get_by_role("status")).to_contain_text("not allowed")
    page.evaluate("delete Navigator.prototype.mediaDevices")  # As on a page that is neither HTTPS nor local.
    form.get_by_role("button", name="Speak").click()
    expect(form.get_by_role("status")).to_contain_text("needs HTTPS")


def test_the_segmenter_keeps_its_lead_in_and_drops_what_is_too_short_or_too_quiet(speech_panel):
    def utterance(levels, **config):
        return page.evaluate(
            """async ([config, levels]) => {
              const segmenter = new (await import("/static/shared/segmenter.js")).Segmenter(config, 10);
              return levels.map((level) => segmenter.push([level])).find(Boolean) ?? null; }""",
            [sounds.MICROPHONE | config, levels],
        )

    page = speech_panel()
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
