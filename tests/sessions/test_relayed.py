"""Without the bridge, an external Manager relays the host's sessions."""

import pytest

from rabisite import manager
from rabisite.runtime import db
from rabisite.sessions import catalogue, messages, sessions, transcripts
from rabisite.sessions.errors import AgentError, Fault
from tests.support.standin import VERSIONS, failure
from tests.support.waiting import until
from tests.support.wire_server import HANG_UP

SOURCE = {"type": "plan", "planName": "A plan", "planId": "p"}


def listed(site):
    return sorted(each["id"] for each in site.workspace()["data"]["items"])


@pytest.mark.parametrize("version", VERSIONS)
def test_the_dialog_lists_only_sessions_that_the_manager_lists(site, rabi):
    rabi.threads = {f"s{number}": {"title": f"Session {number}"} for number in range(400)}
    rabi.put("real", "s399")
    rabi.put("ghost", "gone")
    rabi.put("elsewhere", taskBinding={"agentType": "codex", "sessionId": "c", "workspace": rabi.workspace})
    site.connect(rabi)
    until(lambda: listed(site) == ["elsewhere", "real"])
    assert site.page("/", q="Session 399", as_owner=True).text("[data-key='session:s399'] .name") == "Session 399"


def test_a_list_that_fails_halfway_hides_no_session(site, rabi):
    rabi.threads = {f"s{number}": {} for number in range(400)}
    rabi.thread_fault = lambda request: failure(400) if request.body["offset"] else None
    rabi.put("late", "s399")
    site.connect(rabi)
    until(lambda: listed(site) == ["late"] and len(rabi.thread_requests) == 2)
    assert listed(site) == ["late"]


@pytest.fixture
async def relayed(rabi, monkeypatch, transactional_db):
    monkeypatch.setenv("RABISITE_MANAGER_URL", rabi.origin)
    rabi.threads = {"s": {"title": "Stock"}, "busy": {"active": True}, "old": {"archived": True}}
    yield rabi
    await manager.close_pool()


def sends(rabi):
    return [each.body for each in rabi.thread_requests if each.body["action"] == "send"]


async def test_it_reads_and_prompts_once_through_the_manager(relayed):
    assert [(await sessions.fresh(each)).state for each in relayed.threads] == ["idle", "busy", "archived"]
    assert [(await messages.send("one", "s", "Go on.", SOURCE)).state for _ in range(2)] == ["handed"] * 2
    assert (await messages.send("two", "old", "Go on.", SOURCE)).fault == Fault.ARCHIVED
    [sent] = sends(relayed)
    assert (sent["threadId"], sent["cwd"], sent["deliveryId"]) == ("s", relayed.workspace, "one")
    assert (sent["prompt"], sent["messageSource"]) == ("Go on.\n\n(deliveryId: one)", SOURCE)
    with pytest.raises(AgentError, match="install-bridge"):
        await transcripts.read("s")


@pytest.mark.parametrize("answer", [HANG_UP, failure(500), failure(400, error={"stage": "target_delivery"})])
async def test_an_uncertain_send_is_never_repeated(relayed, answer):
    relayed.thread_fault = lambda request: answer if request.body["action"] == "send" else None
    assert [(await messages.send("one", "s", "Go on.", SOURCE)).state for _ in range(2)] == ["uncertain"] * 2
    assert len(sends(relayed)) == 1


async def test_another_managers_sessions_are_not_mixed_in(relayed, monkeypatch):
    await sessions.fresh("s")
    monkeypatch.delenv("RABISITE_MANAGER_URL")
    assert await db.read(catalogue.find, "s") is None


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ({"agentAdapter": " Codex ", "threadId": " s "}, "opened"),
        ({"threadId": "s"}, "no-adapter"),
        ({"agentAdapter": "codex", "threadId": 7}, "no-thread"),
        ({"agentAdapter": "feishu", "threadId": "s"}, "unsupported-adapter"),
        ({"agentAdapter": "codex", "threadId": "nobody"}, "manager-rejected"),
        ([], "bad-request"),
        ({"agentAdapter": "codex", "threadId": "s", "pad": "x" * 70_000}, "bad-request"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_locate_agent_answers_as_the_plugin_does(site, rabi, body, reason):
    rabi.threads = {"s": {"title": "Stock"}}
    answer = site.connect(rabi).http.post("/rabiroute/locate-agent", json=body)
    assert (answer.status_code, answer.json()["data"]["reason"]) == (200, reason)
    opened = [each.body for each in rabi.thread_requests if each.body["action"] == "open"]
    assert len(opened) == (reason in ("opened", "manager-rejected"))
    if reason == "opened":
        assert opened == [{"action": "open", "agentAdapter": "codex", "threadId": "s"}]
        assert (answer.json()["data"]["owner"], answer.json()["data"]["title"]) == ("desktop", "Stock")


def test_locate_agent_says_when_it_cannot_know_and_is_guarded(site, rabi):
    rabi.threads, address = {"s": {}}, "/rabiroute/locate-agent?agentAdapter=codex&threadId=s"
    site.connect(rabi)
    assert site.http.get(address).status_code == 405
    assert site.http.post(address, headers={"Origin": "http://elsewhere.example"}).status_code == 403
    rabi.thread_fault = lambda request: HANG_UP
    assert (
        site.http.post(address).json()["data"].items()
        >= {"reason": "write-outcome-uncertain", "uncertain": True}.items()
    )
    rabi.go_down()
    assert (
        site.http.post(address).json()["data"].items() >= {"reason": "connection-not-ready", "uncertain": False}.items()
    )
