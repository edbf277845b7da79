"""Turning a page's microphone on, and seeing that it has gone off."""

import threading

import pytest
from playwright.sync_api import expect

from tests.support.waiting import until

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


def switch_in(place):
    """The switch for hands-free input. A form shows it once the keyboard has reached Speak."""
    place.get_by_role("button", name="Speak").press("Shift")
    return place.get_by_role("switch", name="Hands-free")


def turn_on(place, mode="automatic"):
    control = place.locator("rabisite-microphone")
    if mode == "automatic":
        switch_in(control).click()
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
