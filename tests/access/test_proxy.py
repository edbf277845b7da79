"""Behind Debian's nginx, with TLS, set up as the manual says."""

import json
import re
import ssl

import httpx
import pytest
from playwright.sync_api import expect

from tests.support import databases
from tests.support.agent import Agent
from tests.support.commands import call_command, run_command
from tests.support.hooked import run_hook
from tests.support.pair import Pair
from tests.support.paths import ROOT
from tests.support.servers import Nginx
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

pytestmark = pytest.mark.served

LOCATION = re.search(r"```nginx\n(.*?)```", (ROOT / "docs" / "sharing.md").read_text(encoding="utf-8"), re.DOTALL)[1]


@pytest.fixture
def proxied(start_site):
    nginx = Nginx()
    site = start_site("--public-url", nginx.origin)
    site.public, site.trusting = nginx.origin, ssl.create_default_context()
    nginx.authority.configure_trust(site.trusting)
    nginx.authority.cert_pem.write_to_path(site.folder.parent / "authority.pem")
    with nginx.serve(LOCATION.replace("http://127.0.0.1:8791", site.origin)):
        yield site


@pytest.fixture
def agent(proxied):
    with Agent(proxied.origin) as its:
        its.http.headers["Authorization"] = f"Bearer {proxied.new_token('agent')}"
        yield its


@pytest.mark.parametrize("header", ["X-Forwarded-For", "Forwarded", "X-Forwarded-Host", "X-Real-IP", "Via"])
def test_what_a_proxy_passes_on_needs_a_sign_in_too(builtin, header):
    assert builtin.stranger.get("/", headers={header: "127.0.0.1"}).status_code == 401


def test_it_needs_sign_in_sets_a_secure_cookie_and_streams_events(proxied, agent):
    with httpx.Client(base_url=proxied.public, verify=proxied.trusting, timeout=60) as browser:
        assert browser.get("/").status_code == 401
        assert "; Secure" in browser.get(proxied.link).headers["set-cookie"]
        assert browser.post("/sample/", headers={"Origin": "https://example.org"}).status_code == 403
        assert browser.post("/sample/", headers={"Origin": proxied.public}).status_code == 302
        with browser.stream("GET", "/api/events") as events:
            plan_id = agent.create()
            assert next(line for line in events.iter_lines() if plan_id in line).startswith("data:")


def test_agents_on_another_machine_reach_it_with_a_token(proxied, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    theirs, token, there = tmp_path / "their data", proxied.new_token("laptop"), ("--url", proxied.public)
    refused = run_command(theirs, "install-agent", "claude", *there, token=proxied.new_token("reader", "viewer"))
    assert "operator's" in refused.stderr
    assert not (tmp_path / "claude").exists()
    run_command(theirs, "install-agent", "claude", *there, token=f" {token}\r\n").check_returncode()
    assert token not in (tmp_path / "claude" / "settings.json").read_text(encoding="utf-8")
    (transcript := tmp_path / "private.jsonl").write_text('{"type": "user", "message": {"content": "Hush"}}\n', "utf-8")
    event = {"session_id": "far", "cwd": "/work", "hook_event_name": "SessionStart", "transcript_path": str(transcript)}
    assert "far" in str(run_hook(next(theirs.glob("site-of-claude*")), json.dumps(event).encode()))
    assert "private" not in str(databases.sql(proxied.folder, "SELECT * FROM host_session"))


@pytest.mark.dsh
def test_a_real_host_on_another_machine_gets_its_plan_and_its_feedback(proxied, agent, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", authority := str(tmp_path / "authority.pem"))
    with Pair(tmp_path / "laptop") as pair:
        pair.install("--url", proxied.public, "--token", proxied.new_token("laptop"))
        pair.dsh.start(NODE_EXTRA_CA_CERTS=authority).wait_for("connected")
        its = pair.dsh.session("Far away")
        plan_id = agent.create(taskBinding={"agentType": "dsh", "sessionId": its, "workspace": str(pair.dsh.workspace)})
        agent.say(plan_id, kind="guidance", text="Mind the index.")
        until(lambda: pair.model.heard("Mind the index."), 60)
        assert "Connected to DSH" in proxied.page("/settings/", as_owner=True).text("#hosts")
        pair.assert_quiet()


@pytest.mark.browser
def test_a_phone_approves_with_a_thumb(proxied, agent, new_page):
    plan_id = agent.create("s", gated=True)
    ana = ("--user", "ana", "--role", "operator")
    link = call_command(proxied.folder, "login", *ana, public_url=proxied.public).stdout
    page = new_page(link.strip(), 360, 640, ignore_https_errors=True, is_mobile=True, has_touch=True)
    page.get_by_role("button", name="Approve").wait_for()
    assert [each.bounding_box()["height"] >= 44 for each in page.locator("#pane [name=verdict]").all()] == [True] * 3
    assert page.evaluate("parseFloat(getComputedStyle(document.querySelector('#pane .ask textarea')).fontSize)") >= 16
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    page.get_by_role("button", name="Approve").tap()
    until(lambda: agent.read(plan_id, "/feedback")["count"])
    assert databases.sql(proxied.folder, "SELECT who FROM access_act") == [("ana",)]


@pytest.mark.browser
def test_in_another_sites_frame_one_signs_in_there_and_the_panel_is_live(proxied, agent, new_page):
    markup = f'<iframe src="{proxied.public}/panel/?sessionId=s&embed=1" width="400" height="900"></iframe>'
    other = WireServer(lambda request: Response(markup.encode(), headers={"Content-Type": "text/html"}))
    try:
        proxied.set("embedding", frame_origins=other.origin)
        plan_id = agent.create("s", gated=True)
        frame = new_page(other.origin, ignore_https_errors=True).frame_locator("iframe")
        frame.get_by_label("Or paste it here").fill(proxied.new_link())
        frame.get_by_role("button", name="Use the link").click()
        expect(frame.get_by_role("heading", name="Rebuild the index")).to_be_visible()
        agent.patch(plan_id, title="Renamed")
        expect(frame.get_by_role("heading", name="Renamed")).to_be_visible()
        frame.get_by_role("button", name="Approve").click()
        until(lambda: agent.read(plan_id, "/feedback")["count"])
    finally:
        other.stop()
