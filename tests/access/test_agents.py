"""An agent's token does an agent's work and never speaks as the user."""

import copy
import re
import shutil

import pytest
from django.utils.crypto import salted_hmac

from rabisite import asgi
from rabisite.access import policy
from speech import routes as speech
from tests.support import databases
from tests.support.agent import Agent, session_id
from tests.support.bridge import Bridge, install, report
from tests.support.commands import call_command
from tests.support.hooked import Hooked, mcp_client
from tests.support.routes import OPEN, PATHS, ask, bearer
from tests.support.wire_server import Response, WireServer

REFUSED = "This is for people"
AGENTS_USE = {
    "/agent/hook",
    "/agent/listen",
    "/agent/received",
    "/agent/token",
    "/agent/tool",
    "/agent/wait",
    *speech.ROUTES,
}
AGENTS_USE |= {"/agent/recap", "/agent/usage"}  # These two then refuse all but the data folder's own token.
AGENTS_READ = {f"/rabiroute/{name}" for name in ("plan-events", "plan-panel", "plan-statuses", "workspace-plans")}
APPROVAL = {"text": "Go.", "formData": {"answers": {"approval-decision": {"optionId": "execute"}}}}


@pytest.fixture
def site(start_site):
    site = start_site()
    folder = site.folder
    site.operators_token = site.new_token("operator")
    site.agents_tokens = {
        "named": site.new_token("named", "agent"),
        "file": (folder / "token").read_text(encoding="utf-8"),
        "bridge": install(folder, folder.parent / "dsh"),
        "traded": traded(site, site.operators_token),
    }
    return site


@pytest.fixture(params=["named", "file", "bridge", "traded"])
def token(request, site):
    return site.agents_tokens[request.param]


@pytest.fixture
def agent(site, token):
    with Agent(site.origin) as its:
        its.http.headers.update(bearer(token))
        yield its


@pytest.fixture
def holder(site, agent):
    """The site as the token's holder sees it."""
    its = copy.copy(site)
    its.http = agent.http
    return its


def traded(site, token):
    return site.http.post("/agent/token", headers=bearer(token)).json()["token"]


def verdict(agent, plan_id):
    return agent.read(plan_id)["steps"][1]["approvalRequest"]["responseStatus"]


def may_decide(site, token):
    with Agent(site.origin) as agent:
        agent.http.headers.update(bearer(site.operators_token))
        plan_id = agent.create(gated=True)
        etag = agent.etag(plan_id)
        agent.http.headers.update(bearer(token))
        return agent.send("POST", f"{agent.plans}/{plan_id}/feedback", APPROVAL, etag=etag).is_success


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_every_route_is_closed_to_it_unless_it_is_named_here(holder, token, method):
    # One rule judges all of admin's hundreds of routes, so one kind of token walks them all.
    is_named = token == holder.agents_tokens["named"]
    paths = [path for path in PATHS if is_named or not re.match("/admin/.+/.", path)]
    answers = {path: ask(holder, method, path) for path in paths}
    # A route with a screen of its own refuses a wrong method first.
    screened = {path for path in asgi.SCREENS if answers[path][0] == 405}
    reached = {path for path, (_status, text) in answers.items() if REFUSED not in text}
    expected = OPEN | AGENTS_USE | set(filter(policy.is_manager_path, PATHS))
    if method == "GET":
        expected |= AGENTS_READ
    assert reached - screened == expected - screened


def test_it_writes_plans_and_replies_as_the_agent(agent):
    plan_id = agent.create(gated=True)
    assert agent.patch(plan_id, title="Renamed").status_code == 200
    assert agent.say(plan_id, kind="approval_response", text="Noted.").json()["data"]["author"] == "agent"
    assert agent.bind(session_id()).status_code == 200
    assert agent.http.post("/api/agent/threads", json={"action": "list"}).status_code == 200


@pytest.mark.parametrize("headers", [{}, {policy.MARK_HEADER: "manager"}], ids=["plain", "as the site's client"])
def test_it_gives_no_feedback_as_the_user(agent, headers):
    plan_id = agent.create(gated=True)
    agent.http.headers.update(headers)
    for body in (APPROVAL, {"kind": "guidance"}, {"kind": "approval_response", "author": "user"}):
        assert "Only the user" in agent.say(plan_id, **{"text": "Go."} | body).json()["message"]
    assert verdict(agent, plan_id) == "pending"
    assert agent.read(plan_id, "/feedback")["count"] == 0


def test_it_cannot_send_the_form_with_which_a_person_approves(site, agent, holder):
    plan_id = agent.create(session := session_id(), gated=True)
    owner = copy.copy(site)
    owner.http = site.owner
    page = owner.drawn(session)
    assert holder.submit(page, "#ask form", verdict="approved").status == 403
    assert verdict(agent, plan_id) == "pending"
    assert owner.submit(page, "#ask form", verdict="approved").status == 200
    assert verdict(agent, plan_id) == "approved"


def test_the_owners_cookie_adds_nothing_to_it(site, token):
    for path in ("/admin/", "/session/", "/settings/"):
        assert site.owner.get(path, headers=bearer(token)).status_code == 403


@pytest.mark.served
def test_no_header_moves_a_page_below_a_path_that_is_open(site):
    for prefix, headers in (("/api", bearer(site.agents_tokens["named"])), ("/static", {})):
        answer = site.http.get(f"{prefix}/settings/", headers=headers | {"Daphne-Root-Path": prefix})
        assert answer.status_code == 404


@pytest.mark.served
def test_hooks_mcp_and_the_recap_command_work(site, tmp_path):
    session = Hooked(site, tmp_path, tmp_path)
    assert session.id in session.hook("SessionStart")
    with mcp_client(site.folder, tmp_path) as tools:
        assert tools("rabiroute_manager_api", method="GET", path="/api/personas")["ok"]
    recap = call_command(site.folder, "recap", session.id)
    assert recap.stderr == ""
    assert recap.stdout


@pytest.mark.parametrize("kind", ["named", "bridge", "traded"])
def test_a_bridge_connects_with_it(site, kind):
    bridge = Bridge(site, site.agents_tokens[kind], report(session_id()))
    assert "page.site" in bridge.boards
    bridge.close()


def test_the_file_holds_the_value_that_earlier_releases_wrote(site):
    secret = (site.folder / "secret-key").read_text(encoding="utf-8").strip()
    assert site.agents_tokens["file"] == salted_hmac("rabisite.cli", "command", secret, algorithm="sha256").hexdigest()


def test_an_operators_token_still_decides_after_it_was_traded(site):
    assert traded(site, site.operators_token) == site.agents_tokens["traded"]
    assert may_decide(site, site.operators_token)


def test_revoking_ends_the_traded_token_too_and_gives_it_no_more_rights(site):
    token = traded(site, site.new_token("brief"))
    call_command(site.folder, "token", "brief", "--revoke").check_returncode()
    assert site.http.post("/agent/received", headers=bearer(token)).status_code == 401
    assert not may_decide(site, token)


def test_the_owner_changes_a_tokens_role_in_admin(site):
    token = site.new_token("installed earlier")
    its_traded = traded(site, token)
    [(pk,)] = databases.sql(site.folder, "SELECT id FROM access_token WHERE name = ?", "installed earlier")
    address = f"/admin/access/token/{pk}/change/"
    fields = site.page(address, as_owner=True).form("#token_form")[1]
    assert site.owner.post(address, data=fields | {"role": "0"}).status_code == 302
    assert site.http.post("/agent/received", headers=bearer(token)).status_code == 200
    assert not may_decide(site, token)
    site.owner.post(address, data=fields | {"role": "1"})
    for each in (token, its_traded):
        assert site.http.post("/agent/received", headers=bearer(each)).is_client_error


def test_no_person_gets_the_role(data):
    assert call_command(data, "login", "--user", "ana", "--role", "agent").returncode == 2


@pytest.mark.served
def test_the_installers_keep_only_an_agents_token(site, migrated, tmp_path, monkeypatch):
    data = shutil.copytree(migrated, tmp_path / "another machine")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    there = ("--url", site.origin, f"--token={site.operators_token}")
    assert "in its place" in call_command(data, "install-agent", "claude", *there).stdout
    assert next(data.glob("site-of-claude*/token")).read_text(encoding="utf-8") == site.agents_tokens["traded"]
    named = site.agents_tokens["named"]
    assert install(data, tmp_path / "dsh", "--url", site.origin, f"--token={named}") == named
    assert install(data, tmp_path / "dsh", *there) == site.agents_tokens["traded"]


def test_the_installers_give_no_token_to_what_does_not_know_it(data, tmp_path):
    heard = []
    other = WireServer(lambda request: heard.append(repr(vars(request))) or Response({"token": "x"}))
    try:
        done = call_command(data, "install-bridge", "--dsh-home", tmp_path, "--url", other.origin, "--token", "mine")
    finally:
        other.stop()
    assert "does not know this token" in done.stderr
    assert len(heard) == 1
    assert "mine" not in heard[0]
    assert not (tmp_path / "rabisite-bridge.json").exists()
