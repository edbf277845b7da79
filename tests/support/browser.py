"""Fixtures for tests in Chromium."""

import os
import re
import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import reaching
from tests.support.waiting import until

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

# Each new window would load the address bar's own pages, which is over half of what a test's page costs.
UNUSED_FEATURES = ["SpareRendererForSitePerProcess", "WebUIOmniboxAimPopup", "WebUIOmniboxPopup"]

expect.set_options(timeout=45_000)


def sign_in(page, site, client=None):
    """As the owner, unless another signed-in client is given."""
    cookies = (client or site.owner).cookies.items()
    page.context.add_cookies([{"name": name, "value": value, "url": site.origin} for name, value in cookies])


def sign_in_inside(frame, site):
    """In another site's frame, with a pasted link."""
    frame.locator("#with-link input").fill(site.new_link())
    frame.locator("#with-link button").click()
    frame.locator("#live").wait_for()
    frame.wait_for_load_state()


def reload_frame(frame):
    """Returns once the new document has loaded. `expect_navigation` would also end at a `history.replaceState`."""
    frame.locator("html").evaluate("root => { root.dataset.jsLeaving = ''; setTimeout(() => location.reload()); }")
    frame.locator("html:not([data-js-leaving])").wait_for()
    frame.wait_for_load_state()


@contextmanager
def reloaded_without(page, script, url=None):
    """Reloads the page, from `url` if there is one, and holds that script back until the block ends."""
    held = []
    page.route(re.compile(rf"/{script}\.(\w+\.)?js"), lambda route: held.append(route), times=1)
    if url:
        page.goto(url, wait_until="commit")
    else:
        page.reload(wait_until="commit")
    until(lambda: page.wait_for_timeout(50) or held)
    yield
    held[0].continue_()
    page.wait_for_load_state()


def expect_playing(speaker, total=""):
    """At least a second has been played. `expect` looks only once a second, and could miss any single reading."""
    expect(speaker.locator("time")).to_have_text(re.compile(f"^0:(?!00).. / {total}"))


def _without_unused_features(playwright, program):
    """Chromium heeds only the last such flag, so this one repeats Playwright's own."""
    with playwright.chromium.launch(executable_path=program, args=QUIET) as browser:
        command = browser.new_browser_cdp_session().send("SystemInfo.getInfo")["commandLine"]
    return ",".join([re.search(r"--disable-features=\S+", command)[0], *UNUSED_FEATURES])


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
        flags = [*QUIET, *fake, _without_unused_features(playwright, program)]
        browser = playwright.chromium.launch(executable_path=program, args=flags)
        yield browser
        browser.close()


@pytest.fixture
def new_page(chromium):
    """Opens pages, and fails the test on a script error or a breach of the Content-Security-Policy.

    A page of the site itself is opened as an admin who is not the owner, unless it is the sign-in page.
    """
    contexts, errors = [], []

    def new(url, width=900, height=700, **options):
        contexts.append(
            chromium.new_context(viewport={"width": width, "height": height}, **{"locale": "en-GB"} | options)
        )
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        site = reaching.sites.get(re.match(r"\w+://[^/]+|", url)[0])
        if site and "/sign-in/" not in url:
            sign_in(page, site, site.admin)
        page.goto(url)
        return page

    yield new
    for context in contexts:
        context.close()
    assert errors == []
