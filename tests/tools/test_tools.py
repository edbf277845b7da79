"""Tool calls, from a bridge through the running site to a Manager."""

import json

import pytest

from tests.support.agent import session_id, unique
from tests.support.bridge import report
from tests.support.shapes import REQUEST
from tests.support.standin import SECRET, VERSIONS, failure, ok
from tests.support.waiting import let_pass, until
from tests.support.wire_server import HANG_UP, Response

EXPECTED = "x-rabiroute-expected-manager-instance-id"


def answering(rabi, response):
    rabi.fault = lambda request: (response() if callable(response) else response) if "/api/x" in request.path else None


def sent(rabi):
    return [each for each in rabi.requests if "/api/x" in each.path]


def write(host, method, path, body, session="s", **headers):
    headers = json.dumps({"Idempotency-Key": unique("key")} | headers)
    return host.tool(session=session, method=method, path=path, bodyJson=json.dumps(body), requestHeadersJson=headers)


@pytest.mark.parametrize(
    ("body", "content", "kind"),
    [
        ({"bodyJson": '[1, "枫"]'}, '[1, "枫"]'.encode(), "application/json"),
        ({"bodyText": ""}, b"", "text/plain; charset=utf-8"),
        ({"bodyBase64": "AP8="}, b"\x00\xff", "application/octet-stream"),
    ],
)
def test_any_method_path_and_body_go_as_given_with_the_verified_identity(host, rabi, body, content, kind):
    answering(rabi, ok({"n": 1}, 201, ETag='"7"'))
    headers = json.dumps({"If-Match": '"6"', EXPECTED.upper(): "forged", "x-rabisite-client": "manager"})
    result = host.tool(method=" report ", path="/api/x/a%2Fb?q=%20&r=..", requestHeadersJson=headers, **body)
    [request] = sent(rabi)
    assert (request.method, request.target, request.content) == ("REPORT", "/api/x/a%2Fb?q=%20&r=..", content)
    assert (request.headers["Content-Type"], request.headers["If-Match"]) == (kind, '"6"')
    assert (request.headers.get_all(EXPECTED), request.headers.get_all("X-Rabisite-Client")) == (
        ["instance-1"],
        ["agent"],
    )
    assert json.loads(result.pop("body")) == {"code": 0, "data": {"n": 1}}
    assert result.pop("headers")["etag"] == '"7"'
    assert result == {"statusCode": 201, "ok": True, "etag": '"7"', "uncertain": False, "identity": rabi.identity}


@pytest.mark.parametrize(
    ("content", "kind", "body"),
    [
        (b"", "application/json", {}),
        ("你好".encode(), "text/markdown", {"text": "你好"}),
        (b"\x89ZIP", "application/zip", {"contentType": "application/zip", "contentBase64": "iVpJUA=="}),
    ],
)
def test_a_reply_that_is_not_json_is_wrapped(host, rabi, content, kind, body):
    answering(rabi, Response(content, headers={"Content-Type": kind}))
    result = host.tool(method="POST", path="/api/x")
    assert (result["ok"], json.loads(result["body"])) == (True, body)


@pytest.mark.parametrize(
    ("method", "response", "status", "kind"),
    [
        ("GET", HANG_UP, 0, "request_failed"),
        ("GET", Response(status=302, headers={"Location": "/meta"}), 0, "request_failed"),
        ("GET", failure(503), 503, "manager_rejected"),
        ("POST", failure(412, "Stale."), 412, "manager_rejected"),
        ("POST", failure(200), 200, "manager_rejected"),
        ("POST", failure(503, commitState="not_started"), 503, "manager_rejected"),
        ("POST", failure(409, commitState="unknown"), 409, "write_outcome_uncertain"),
        ("POST", failure(500), 500, "write_outcome_uncertain"),
        ("POST", HANG_UP, 0, "write_outcome_uncertain"),
    ],
)
def test_a_failure_has_its_kind_and_is_never_repeated(host, rabi, method, response, status, kind):
    answering(rabi, response)
    result = host.tool(method=method, path="/api/x")
    assert (result["ok"], result["statusCode"], result["error"]["kind"]) == (False, status, kind)
    assert (result["uncertain"], len(sent(rabi))) == (kind == "write_outcome_uncertain", 1)
    assert not isinstance(response.body, dict) or response.body["message"] in result["error"]["message"]


@pytest.mark.quick
def test_a_write_across_a_restart_is_uncertain_and_keeps_its_reply(host, rabi):
    answering(rabi, lambda: setattr(rabi, "run", 2) or ok({"n": 1}))
    result = host.tool(method="POST", path="/api/x")
    assert (result["ok"], result["uncertain"], result["statusCode"]) == (False, True, 200)


def test_only_meta_itself_is_answered_by_a_manager_that_is_not_ready(host, rabi):
    unready = Response(rabi.identity | {"health": {"state": "starting"}})
    rabi.fault = lambda request: unready if request.path == "/meta" else None
    assert json.loads(host.tool(method="GET", path="/meta")["body"])["health"] == {"state": "starting"}
    for path in ("/meta?full=1", "/api/x"):
        result = host.tool(method="GET", path=path)
        assert (result["error"]["kind"], "identity" in result, sent(rabi)) == ("connection_not_ready", False, [])


def test_a_call_has_the_whole_budget_and_not_that_of_one_read(wired, host, rabi):
    wired.configure(read_timeout_ms=1500)
    answering(rabi, lambda: let_pass(2) or ok({}))
    assert host.tool(method="GET", path="/api/x")["ok"]


@pytest.mark.parametrize(("method", "is_ok"), [("GET", False), ("POST", True)])
def test_an_oversized_reply_says_how_to_ask_for_less(host, rabi, method, is_ok):
    answering(rabi, ok("x" * 6_000_000))
    result = host.tool(method=method, path="/api/x")
    assert (result["ok"], result["body"], result["error"]["kind"]) == (is_ok, "{}", "reply_too_large")
    assert ("do not repeat" in result["error"]["message"], "limit" in result["error"]["message"]) == (is_ok, True)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_managers_secrets_never_reach_the_model(host, rabi):
    routes = host.tool(method="GET", path="/api/gateways")
    assert ("Mika" in routes["body"], SECRET in json.dumps(routes)) == (True, False)
    nested = {"feishuAppSecret": SECRET, "keys": {"api_key": [SECRET]}, "url": f"http://a/#/?webgui_token={SECRET}"}
    nested |= {"file": json.dumps({"napcatAccessToken": SECRET}), "sendContextReviewToken": "for-the-agent"}
    answering(rabi, ok(nested, **{"Set-Cookie": f"session={SECRET}"}))
    result = json.dumps(host.tool(method="GET", path="/api/x"))
    assert (SECRET in result, "for-the-agent" in result) == (False, True)
    answering(rabi, Response(f"Authorization: Bearer {SECRET}\n".encode(), headers={"Content-Type": "text/plain"}))
    assert SECRET not in json.dumps(host.tool(method="GET", path="/api/x"))
    rabi.put("p", focus="Send token=abc to the login route")
    assert "token=abc" in host.tool(method="GET", path="/api/roles/Mika/plans/p")["body"]


def test_threads_and_send_go_to_their_routes(host, rabi):
    rabi.threads = {"s": {}}
    assert host.tool("rabiroute_agent_threads", requestJson='{"action": "list"}')["ok"]
    host.tool("rabiroute_agent_send", requestJson='{"deliveryId": "d", "channel": "napcat"}')
    assert [each.body for each in rabi.seen("POST", "/api/agent/send")] == [{"deliveryId": "d", "channel": "napcat"}]
    assert "requestJson is required" in host.tool("rabiroute_agent_send")


@pytest.mark.parametrize(
    ("version", "promised", "absent"),
    [
        ("newer", ["If-Match", "/api/agent/help", "capabilities", "xiaomi-home", "desktop-pet", "memory"], ["未开始"]),
        ("0.2.0", ["未开始", "memory", "inReplyToRequestId"], ["If-Match", "/api/agent/help", "xiaomi", "desktop-pet"]),
    ],
)
def test_guidance_promises_only_what_the_manager_has(wired, host, promised, absent):
    def guidance():
        return host.boards["agent"].get("policy", {}).get("guidance", "")

    until(lambda: all(each in guidance() for each in [*promised, "Never invent", "web search"]))
    assert [each for each in absent if each in guidance()] == []
    wired.configure(manager="builtin")
    until(lambda: '"status": "done"' in guidance())
    assert [each for each in ("memory", "rabiroute_agent_send", "xiaomi") if each in guidance()] == []


@pytest.mark.parametrize("path", ["/", "/settings/tools/", "/admin/", "/rabiroute/plan-statuses", "/panel/answer/"])
def test_a_model_cannot_reach_the_sites_own_routes(bridge, path):
    headers = json.dumps({"X-Rabisite-Client": ""})
    answer = bridge().tool(method="POST", path=path, requestHeadersJson=headers)
    assert answer["statusCode"] == 404
    assert "This Manager has no such route" in answer["body"]


def test_with_the_built_in_manager_a_model_makes_its_own_plan_and_cannot_approve_it(bridged, bridge):
    place, its = f"/srv/{unique('place')}", session_id()
    host = bridge(report(its, cwd=place))
    host.call("hook", {"eventName": "SessionStart", "sessionId": its, "cwd": place})
    until(lambda: '"default"' in host.boards["context"].get(its, {}).get("persona", ""))
    body = {"id": its, "title": "Mine", "steps": [{"title": "Ask", "approvalRequest": REQUEST}]}
    created = write(host, "POST", "/api/roles/default/plans", body, its)
    assert "Mine" in host.boards["context"][its]["plans"]["text"]  # Already, and not only after the event.
    until(lambda: [each["id"] for each in bridged.workspace(place).get("data", {}).get("items", [])] == [its])
    path, approval = f"/api/roles/default/plans/{its}/feedback", {"text": "Decision: approved / 批准"}
    for more in ({}, {"author": "user"}, {"author": "user", "kind": "approval_response"}, {"kind": "guidance"}):
        refused = write(host, "POST", path, approval | more, its, **{"If-Match": created["etag"]})
        assert "Only the user approves" in refused["error"]["message"]
    assert write(host, "POST", path, approval | {"kind": "approval_response"}, its, **{"If-Match": created["etag"]})[
        "ok"
    ]
    assert bridged.http.get(path.removesuffix("/feedback")).json()["data"]["presentation"]["approval"]["enabled"]
