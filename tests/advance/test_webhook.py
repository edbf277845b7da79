import threading

import pytest

from tests.support import shapes
from tests.support.bridge import SILENCE, report
from tests.support.site import QUICK
from tests.support.waiting import let_pass, quiet, until, wait_for
from tests.support.wire_server import HANG_UP, Response, WireServer

TITLE = "<!channel> & 登录\r\nX-Evil: 1"


@pytest.fixture
def hook():
    server = WireServer(lambda request: server.heard.append(request) or server.answer())
    server.heard, server.answer, server.url = [], Response, f"{server.origin}/secret-topic"
    yield server
    server.stop()


@pytest.fixture
def hooked(wired, hook):
    wired.set("webhook", webhook_url=f" {hook.url} ")
    return wired


def test_each_request_is_told_once_also_across_a_restart(start_site, rabi, hook):
    rabi.put_gated("p", "s")
    rabi.put("quiet", "other")
    site = start_site(manager_url=rabi.origin, webhook_url=hook.url, **QUICK)
    message = until(lambda: hook.heard)[0].body
    assert (message["kind"], message["title"]) == ("approval", "Plan p")
    until(lambda: site.page(message["url"]).all("#ask form"))
    rabi.change("p", nextAction="Still waiting")
    quiet(lambda: len(hook.heard), 1.5)
    site.stop()
    start_site(manager_url=rabi.origin, webhook_url=hook.url, **QUICK).wait_until_fresh()
    assert quiet(lambda: len(hook.heard), 2) == 1
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Something else?"}))
    assert until(lambda: hook.heard[1:])[0].body["id"] != message["id"]


@pytest.mark.parametrize("kind", ["ntfy", "slack"])
def test_a_title_stays_text_in_each_format(hooked, rabi, hook, kind):
    hooked.set("webhook", webhook_format=kind, webhook_language="zh")
    rabi.put("p", "s", role="approval", title=TITLE, steps=shapes.steps(approvalRequest=shapes.REQUEST))
    [request] = until(lambda: hook.heard)
    assert (request.path, request.headers["X-Evil"]) == ("/secret-topic", None)
    if kind == "ntfy":
        assert request.content.decode().split("\n") == [
            "需要你审批: <!channel> & 登录 X-Evil: 1",
            request.headers["Click"],
        ]
    else:
        assert request.body["text"].endswith(": &lt;!channel&gt; &amp; 登录 X-Evil: 1>")


def test_every_kind_of_request_is_told_without_its_content(hooked, rabi, bridge, hook):
    review = {"id": "p", "question": "?", "detail": "secret", "intent": {"kind": "plan-review", "approve": "Yes"}}
    asked = {
        "permission": {"tool": "bash", "arguments": '{"command": "secret"}'},
        "asking": {"questions": [{"id": "q", "question": "secret"}]},
        "review": {"questions": [review]},
    }
    bridge(*(report(kind, askedAt=1, requests=[{"id": kind} | each]) for kind, each in asked.items()), site=hooked)
    rabi.put("asks", "q", steps=shapes.steps(questions=[shapes.QUESTION]))
    until(lambda: hooked.page("/") and sum(len(each.body["items"]) for each in hook.heard) >= 4)
    quiet(lambda: len(hook.heard), 1.5)
    kinds = [item["kind"] for each in hook.heard for item in each.body["items"]]
    assert sorted(kinds) == ["asking", "permission", "question", "review"]
    first = hook.heard[0].body
    assert first["kind"] == "permission"
    assert first["heading"] == f"{len(first['items'])} requests wait for you"
    assert [each for each in hook.heard if b"secret" in each.content] == []


def test_a_stall_and_an_uncertain_send_are_told(hooked, world, hook):
    world.rules.save({world.running: {}}, enabled=True)
    world.plan("stuck")
    until(world.sent)
    world.finish("stuck")
    world.host.answers["prompt"] = lambda asked: world.host.socket.close() or SILENCE
    world.plan("unsure")
    until(lambda: world.sql("SELECT 1 FROM host_message WHERE state = 'uncertain'"))
    let_pass(60)
    until(lambda: len(hook.heard) >= 2)
    assert {each.body["kind"]: each.body["title"] for each in hook.heard} == {
        "stalled": "Plan stuck",
        "uncertain": "Plan unsure",
    }


def test_one_that_hangs_holds_nothing_up_and_loses_nothing(hooked, rabi, hook):
    released = threading.Event()
    hook.answer = lambda: wait_for(released) and HANG_UP
    rabi.put_gated("p", "s")
    until(lambda: hook.heard)
    rabi.put("later", "t")
    assert hooked.drawn("t").text("h1") == "Plan later"
    settings = until(lambda: (page := hooked.page("/settings/", as_owner=True)).all("#webhook-failure") and page)
    assert ("TimeoutError" in settings.text("#webhook-failure"), "secret-topic" in settings.source) == (True, False)
    hook.answer = Response
    released.set()
    until(lambda: not hooked.page("/settings/", as_owner=True).all("#webhook-failure"), 60)
    assert len({each.headers["Idempotency-Key"] for each in hook.heard}) == 1 < len(hook.heard)
