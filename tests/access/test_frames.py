"""The sign-in that a bridge gets for its host's frames."""

import re

import pytest

from rabisite import asgi
from tests.support.agent import Agent
from tests.support.bridge import report
from tests.support.frames import sign_in_frame
from tests.support.html import Html
from tests.support.routes import OPEN, PATHS, ask, bearer
from tests.support.waiting import let_pass, until

OPEN_TO_FRAMES = ("/panel/", "/workspace/", "/advance/", "/recap/", "/rabiroute/speech")
OPEN_TO_FRAMES += ("/session/", "/changes/", "/usage/", "/task/", "/attention/")


@pytest.fixture
def host(bridge):
    return bridge(report("s"))


@pytest.fixture
def framed(bridged, host):
    its = bridged.as_stranger()
    its.http.headers.update(bearer(sign_in_frame(bridged, host)["key"]))
    return its


def test_a_ticket_opens_one_page_and_sets_no_cookie(bridged, host):
    given = sign_in_frame(bridged, host)
    query = {"sessionId": "s", "embed": 1, "ticket": given["ticket"]}
    first, second = (bridged.stranger.get("/session/", params=query) for _ in range(2))
    assert Html(first).attribute("meta[name=frame-key]", "content") == given["key"]
    assert given["ticket"] not in first.text
    assert "set-cookie" not in first.headers
    assert second.status_code == 401


def test_a_frame_without_one_gets_the_sign_in_page_at_its_own_address(bridged):
    headers = {"Accept": "text/html", "Sec-Fetch-Dest": "iframe"}
    page = Html(bridged.stranger.get("/panel/?sessionId=s&embed=1", headers=headers))
    assert page.attribute("[data-wanted]", "data-wanted") == "/panel/?sessionId=s&embed=1"


def test_it_approves_under_its_own_name(bridged, framed):
    with Agent(bridged.origin) as agent:
        plan_id = agent.create("s", gated=True)
        assert framed.submit(framed.drawn("s"), "#ask form", verdict="approved").status == 200
        assert agent.read(plan_id)["steps"][1]["approvalRequest"]["responseStatus"] == "approved"
    until(lambda: bridged.drawn("s").text(".byline strong") == "DSH")


def test_every_route_is_closed_to_it_unless_it_is_named_here(framed):
    reached = {path for path in PATHS if "in the sidebar" not in ask(framed, "GET", path)[1]}
    assert (
        reached - set(asgi.SCREENS)
        == {path for path in PATHS if path.startswith(OPEN_TO_FRAMES)} - set(asgi.SCREENS) | OPEN
    )


@pytest.mark.parametrize(
    "path", ["/session/reply/", "/session/answer/", *(each for each in PATHS if re.fullmatch("/task/.+", each))]
)
def test_it_does_nothing_that_is_the_owners(framed, path):
    status, text = ask(framed, "POST", path)
    assert status == 403
    assert "owner" in text


def test_an_agents_token_gets_no_sign_in(bridged, host, bridge):
    other = bridge(token=bridged.new_token("laptop", "agent"))
    for guess in ("", bridged.token, (bridged.folder / "token").read_text(encoding="utf-8")):
        assert [each.call("signInFrame", guess) for each in (host, other)] == [None, None]


def test_the_key_ends_with_the_run_of_the_bridge(framed, host, bridge):
    assert framed.panel("s").status == 200
    host.close()
    let_pass(1)
    assert framed.panel("s").status == 401
    bridge(report("s"))
    assert framed.panel("s").status == 401
