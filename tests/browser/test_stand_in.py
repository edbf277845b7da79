"""A tab that was left open gives its cookie to nobody who takes the port of a stopped site."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.bridge import install, report
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

pytestmark = pytest.mark.browser


def test_an_open_page_sends_it_nothing_and_goes_on_when_the_site_is_back(start_site, bridge, new_page, tmp_path):
    site = start_site()
    bridge(report("s"), site=site, token=install(site.folder, tmp_path / "dsh"))
    with Agent(site.origin) as agent:
        agent.create("s")
    page = new_page(f"{site.origin}/panel/?sessionId=s")
    page.get_by_label("Comment").fill("Unsent")
    expect(page.locator("#recap")).to_be_attached()
    site.stop()
    expect(page.locator("#offline")).to_be_visible()
    port, heard = site.origin.rpartition(":")[2], []
    other = WireServer(lambda request: heard.append((request.path, request.headers["Cookie"])) or Response(), int(port))
    try:
        page.locator("#feedback .composer [data-send]").click()
        expect(page.locator("#failure")).to_contain_text("What you typed is still here.")
        page.evaluate("for (const name of ['blur', 'focus']) dispatchEvent(new Event(name))")
        until(lambda: page.wait_for_timeout(100) or len(heard) > 3)
    finally:
        other.stop()
    assert set(heard) == {("/agent/proof", None)}
    start_site("--port", port)
    expect(page.locator("#offline")).to_be_hidden()
    page.locator("#feedback .composer [data-send]").click()
    expect(page.locator("#thread")).to_contain_text("Unsent")
