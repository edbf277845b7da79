"""Fixtures for tests in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=45_000)


@pytest.fixture(scope="session")
def microphone(tmp_path_factory):
    """The WAV file that Chromium's microphone plays, from its start, whenever it is opened."""
    return tmp_path_factory.mktemp("microphone") / "said.wav"


@pytest.fixture(scope="module")
def chromium(microphone):
    """Closed after each module: while Playwright's sync API is open, async tests cannot run."""
    program = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser"))), None
    )
    if not program:
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it.")
    with sync_playwright() as playwright:
        fake = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-audio-capture={microphone}%noloop"]
        browser = playwright.chromium.launch(executable_path=program, args=[*QUIET, *fake])
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Opens pages, and fails the test on a script error or a breach of the Content-Security-Policy."""
    contexts, errors = [], []

    def new(url, width=900, height=700, **options):
        contexts.append(
            chromium.new_context(viewport={"width": width, "height": height}, **{"locale": "en-GB"} | options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        page.goto(url)
        return page

    yield new
    for context in contexts:
        context.close()
    assert errors == []
