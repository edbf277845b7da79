"""The real host in a Chromium with a window. Without one, every page believes that it has the focus."""

import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support import databases
from tests.support.browser import QUIET
from tests.support.waiting import until

pytestmark = [pytest.mark.dsh, pytest.mark.browser]

RECAP = "You are fixing the export."


@pytest.fixture
def display():
    if not shutil.which("Xvfb"):
        pytest.skip("Xvfb is not installed.")
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1500x900x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


@pytest.fixture
def window(display):
    if not (program := os.environ.get("CHROMIUM") or shutil.which("chromium")):
        pytest.skip("Chromium is not on PATH, and CHROMIUM does not name it.")
    with sync_playwright() as playwright:
        env = os.environ | {"DISPLAY": display}
        browser = playwright.chromium.launch(executable_path=program, args=QUIET, headless=False, env=env)
        yield browser.new_context(viewport={"width": 1400, "height": 750}, locale="en-GB")
        browser.close()


def stop_faking_the_focus(page):
    page.context.new_cdp_session(page).send("Emulation.setFocusEmulationEnabled", {"enabled": False})


def test_the_plan_tab_is_no_absence_and_another_browser_tab_is(pair, window):
    def is_present():
        page.wait_for_timeout(50)
        return bool(databases.sql(pair.data, "SELECT 1 FROM recap_page WHERE session_id = ? AND is_active", its))

    pair.site.set("recap", recap_idle_ms=1000, recap_min_turns=1)
    pair.model.aside = lambda asked: RECAP
    pair.plan(its := pair.unbound_session("In focus"))
    page = window.new_page()
    page.add_init_script("Object.defineProperty(navigator, 'onLine', { get: () => true })")
    notice = page.get_by_role("dialog").get_by_role("button", name=re.compile("Continue"))
    page.add_locator_handler(notice, lambda button: button.click())
    page.goto(pair.dsh.link)
    page.get_by_role("treeitem").get_by_text("In focus").click()
    comment = page.frame_locator("iframe[src*='/panel/']").get_by_label("Comment")
    expect(comment).to_be_visible()
    stop_faking_the_focus(page)
    comment.click()
    page.keyboard.type("Half a thought")
    until(is_present)
    page.wait_for_timeout(2500)
    assert is_present()
    assert not pair.dsh.board("recaps").get(its)

    window.new_page().bring_to_front()
    until(lambda: not page.evaluate("document.hasFocus()"), 15)
    until(lambda: not is_present())
    until(lambda: page.wait_for_timeout(50) or (pair.dsh.board("recaps").get(its) or {}).get("text"))
    page.bring_to_front()
    expect(page.locator(".rabisite-recap p")).to_have_text(RECAP)
    expect(comment).to_have_value("Half a thought")
    until(is_present)
