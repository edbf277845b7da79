"""Reading aloud."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.browser import expect_playing
from tests.support.waiting import until
from tests.support.wire_server import Response

pytestmark = pytest.mark.browser


def synthesised(rabi):
    return [each.body["input"] for each in rabi.seen("POST", "/tts")]


def test_it_plays_the_first_piece_early_and_never_synthesises_twice(speech_panel, rabi):
    page, released, usual = speech_panel(gated=True), threading.Event(), rabi.speech.tts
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


def test_a_failure_and_blocked_autoplay_are_said_beside_the_player(speech_panel, rabi):
    page, usual = speech_panel(gated=True), rabi.speech.tts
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
