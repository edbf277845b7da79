"""The frame in the real host's sidebar signs itself in, and the bridge talks only to the site."""

import base64
import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import reload_frame
from tests.support.dsh_page import FRAME, select
from tests.support.page_scripts import DENY_STORAGE
from tests.support.paths import ROOT
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

pytestmark = [pytest.mark.dsh, pytest.mark.browser]

PICTURE = (ROOT / "static/runtime/icon-192.png").read_bytes()


def frame_of(page):
    return page.locator(FRAME).element_handle().content_frame()


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
def test_it_needs_no_click_and_no_cookie_and_outlasts_a_restart(pair, open_host, monkeypatch, name):
    its = pair.unbound_session(f"On {name}")
    files = [{"name": "果园.png", "contentBase64": base64.b64encode(PICTURE).decode()}]
    plan_id = pair.plan(its, gated=True, attachments=files)
    monkeypatch.setattr(pair.dsh, "link", pair.dsh.link.replace("127.0.0.1", name))
    page = open_host(pair.dsh)
    if name == "localhost":  # As in a browser that blocks all that a third party stores.
        page.add_init_script(f"if (parent !== window) {{ {DENY_STORAGE} }}")
    addresses = []
    page.on("request", lambda request: addresses.append(request.url))
    select(page, f"On {name}")
    panel = page.frame_locator(FRAME)
    panel.locator("#attachments img").scroll_into_view_if_needed()
    expect(panel.locator("#attachments img")).to_have_js_property("naturalWidth", 192)
    with page.expect_download() as download:
        panel.locator("#attachments a[download]").click()
    assert download.value.path().read_bytes() == PICTURE

    panel.get_by_placeholder("A note to the agent").fill(f"Only from {name}.")
    reload_frame(frame_of(page))
    expect(panel.get_by_placeholder("A note to the agent")).to_have_value(f"Only from {name}.")
    panel.locator("html").evaluate("root => root.dataset.jsSame = 1")
    pair.site.stop()
    pair.start_site()
    pair.agent.patch(plan_id, title="After the restart")
    expect(panel.get_by_role("heading", name="After the restart")).to_be_visible()
    expect(panel.locator("html")).to_have_attribute("data-js-same", "1")
    panel.get_by_role("button", name="Approve").click()
    until(lambda: pair.model.heard(f"Only from {name}."))

    frame = frame_of(page)
    frame.evaluate("location.assign(location.href.replace('/panel/', '/session/'))")
    frame.get_by_text("Only the owner can read conversations.").wait_for()
    frame.wait_for_load_state()  # Its script gives `fetch` the key.
    assert frame.evaluate("fetch('/settings/').then((each) => each.status)") == 403
    assert "rabisite_session" not in [each["name"] for each in page.context.cookies()]
    kept = frame.evaluate("JSON.stringify([history.state, location.href])") + str(page.context.storage_state())
    assert not re.search(r"frame\.\d|ticket", kept)
    assert not re.search(r"frame\.\d", " ".join(addresses))


def test_a_title_from_a_prompt_is_hidden_until_the_session_is_named(pair):
    its = pair.dsh.session()
    pair.dsh.turn(its, "The password is swordfish")
    until(lambda: pair.threads(action="read", threadId=its)["thread"]["title"] == f"orchard · {its[-6:]}")
    assert its[-6:] not in pair.site.panel(its, as_owner=True).text("#bar .cut")
    pair.dsh.call("session/rename", sessionId=its, title="Stock check")
    until(lambda: pair.threads(action="read", threadId=its)["thread"]["title"] == "Stock check")


def test_the_bridge_sends_nothing_to_what_takes_the_sites_port(pair):
    pair.site.stop()
    heard = []
    port = int(pair.site.origin.rpartition(":")[2])
    other = WireServer(lambda request: heard.append(f"{request.target} {request.headers}") or Response({}), port)
    try:
        until(lambda: len(heard) > 2)
        assert pair.dsh.link_state == "down"
    finally:
        other.stop()
    pair.start_site()
    assert all(each.startswith("/agent/proof?") and "authorization" not in each.lower() for each in heard)
    pair.dsh.wait_for("connected")
