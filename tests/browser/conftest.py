"""Fixtures for the tests in a browser."""

import pytest

from tests.support import sounds
from tests.support.microphone import WATCH_TRACKS

COUNT_BLOBS = """{
  const [make, revoke] = [URL.createObjectURL, URL.revokeObjectURL];
  window.blobs = new Set();
  URL.createObjectURL = (blob) => { const url = make(blob); blobs.add(url); return url; };
  URL.revokeObjectURL = (url) => { blobs.delete(url); revoke(url); };
}"""


@pytest.fixture
def speech_panel(site, rabi, new_page, microphone):
    def open_(*, gated=False, permissions=("microphone",)):
        microphone.write_bytes(sounds.tone(1.5, then_silent=2))
        rabi.put_gated("p", "s") if gated else rabi.put("p", "s")
        site.connect(rabi).drawn("s")
        page = new_page(f"{site.origin}/panel/?sessionId=s", permissions=list(permissions))
        page.evaluate(COUNT_BLOBS + WATCH_TRACKS + "0")
        return page

    return open_
