"""The words of a conversation are the owner's. A marker is planted in each kind, and every route is crawled."""

import json
import re

import pytest

from tests.support.agent import Agent
from tests.support.bridge import report
from tests.support.checkout import Checkout
from tests.support.frames import sign_in_frame
from tests.support.hooked import Hooked
from tests.support.reaching import client_of
from tests.support.routes import PATHS, bearer
from tests.support.shapes import WORKSPACE
from tests.support.waiting import until
from tests.support.wire_server import Response, WireServer

MARKERS = {f"zq{kind}" for kind in ("prompt", "reply", "command", "file", "dshtitle", "dshprompt", "dshreply")}
STREAMS = ("/api/events", "/rabiroute/plan-events")


class Planted:
    """Two sessions of Claude Code's and one of DSH's, with digests, a plan and an open request."""

    def __init__(self, site, bridge, folder):
        self.site, checkout = site, Checkout(folder / "shop")
        self.host = bridge(report("dsh", title="zqdshtitle", named=False, lastWords="zqdshreply"))
        said = [
            {"seq": 1, "role": "user", "text": "zqdshprompt"},
            {"seq": 2, "role": "assistant", "text": "zqdshreply"},
        ]
        self.host.answers["excerpt"] = lambda asked: {"messages": said, "typed": ["zqdshprompt"]}
        self.host.answers["transcript"] = lambda asked: {"entries": said}
        self.idle, self.blocked = Hooked(site, folder, checkout.path), Hooked(site, folder, checkout.path)
        self.idle.hook("UserPromptSubmit", prompt="The password is zqprompt")
        self.idle.write("user", "The password is zqprompt")
        self.idle.write("assistant", "Noted zqreply")
        checkout.write("zqfile.txt", "new\n")
        self.idle.hook("Stop", last_assistant_message="Noted zqreply")
        self.blocked.hook("UserPromptSubmit", prompt="zqprompt again")
        asked = self.blocked.payload("PermissionRequest", tool_name="Bash", tool_input={"command": "echo zqcommand"})
        site.http.post("/agent/hook?agent=claude", json=asked, headers=site.agent_headers())
        self.ids = [self.idle.id, self.blocked.id, "dsh"]
        with Agent(site.origin, "default") as agent:
            self.plan_id = agent.create()
        for each in self.ids:
            site.owner.post("/recap/text/", params={"sessionId": each})
        page = site.page("/panel/", as_owner=True, roleId="default", planId=self.plan_id, reload=1)
        site.submit(page, "form[action*=attach]", as_owner=True, sessionId="dsh")
        until(lambda: site.resolve("dsh")["reason"] == "bound")

    def crawl(self, client):
        """The markers that it finds, each with a place."""
        named = [{"sessionId": each} for each in self.ids]
        queries = [{}, *named, {"planId": self.plan_id, "roleId": "default"}, {"path": WORKSPACE, "cwd": WORKSPACE}]
        queries += [{"q": "zq", "ended": 20}, {"q": "shop"}]
        answers = []
        for path in PATHS:
            if path in STREAMS or re.match("/admin/.+/.+/.", path):
                continue
            path = path.replace("/roles/1", "/roles/default").replace("/plans/1", f"/plans/{self.plan_id}")
            path = path.replace("/sessions/1", "/sessions/dsh")
            for query in [{}] if path.startswith(("/admin/", "/api/", "/settings/")) else queries:
                answers.append(client.get(path, params=query))
                if answers[-1].status_code != 200:
                    if answers[-1].status_code in (401, 403, 405):
                        break
                elif "html" in answers[-1].headers["content-type"]:
                    answers.append(client.get(path, params=query, headers={"HX-Request": "true"}))
        for query in named:
            answers.append(client.get("/api/dsh-session-recap", params=query))
            answers.append(client.post("/recap/text/", params=query))
            answers.append(client.post("/api/agent/threads", json={"action": "read", "threadId": query["sessionId"]}))
        answers.append(client.post("/api/agent/threads", json={"action": "list"}))
        answers += [client.post("/agent/usage", json={"by": by}) for by in ("session", "plan")]
        return {marker: str(each.url) for each in answers for marker in MARKERS if marker in each.text}


@pytest.fixture
def planted(bridged, bridge, tmp_path):
    return Planted(bridged, bridge, tmp_path)


def test_the_crawl_finds_every_marker_for_the_owner_and_none_for_anyone_else(planted):
    site = planted.site
    assert set(planted.crawl(site.owner)) == MARKERS
    others = {role: site.signed_in(role, role).http for role in ("viewer", "operator", "admin")}
    others |= {"stranger": site.stranger, "admin's token": site.http}
    frame = bearer(sign_in_frame(site, planted.host)["key"])
    with client_of(site.origin, headers=site.agent_headers()) as agent, client_of(site.origin, headers=frame) as framed:
        others |= {"agent": agent, "frame": framed}
        assert {name: planted.crawl(client) for name, client in others.items()} == {name: {} for name in others}


def test_a_search_gives_away_no_word_of_a_hidden_title(planted):
    def found(**options):
        return len(planted.site.page("/", q="password", **options).all("#found-sessions li"))

    assert (found(as_owner=True), found()) == (1, 0)
    assert len(planted.site.page("/", q="trunk").all("#found-sessions li")) == 2
    listed = planted.site.http.post("/api/agent/threads", json={"action": "list", "query": "password"})
    assert listed.json()["threads"] == []


def test_others_see_the_repository_in_its_place_and_any_name_that_was_given(planted):
    site = planted.site
    assert f"shop · {planted.idle.id[-6:]}" in site.page("/").texts(".session .head .name")
    planted.host.change("dsh", title="Stock check", named=True)
    until(lambda: "Stock check" in site.page("/").texts(".session .head .name"))


def test_the_webhook_gets_none(planted):
    heard = []
    receiver = WireServer(lambda request: heard.append(request.content.decode()) or Response({}))
    try:
        planted.site.set("webhook", webhook_url=receiver.origin + "/hook")
        [message] = until(lambda: heard)
    finally:
        receiver.stop()
    assert json.loads(message)["title"] == f"shop · {planted.blocked.id[-6:]}"


def test_an_agents_token_gets_none_by_connecting_as_a_bridge(planted, bridge):
    site, its = planted.site, planted.idle.id
    intruder = bridge(report(its), token=site.new_token("laptop", "agent"))
    assert intruder.call("recap", its) == {"ok": False, "text": "No agent has this session."}
    assert "zq" not in json.dumps(intruder.boards)
    assert "zqreply" in planted.idle.row().text(".last-words")
    assert "zqdshprompt" in planted.host.call("recap", "dsh")["text"]
