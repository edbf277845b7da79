"""Prompts through the built-in Manager: its `agent/threads`, and its delivery of feedback."""

import pytest

from rabisite.sessions import envelopes
from tests.support.agent import Agent, session_id, unique
from tests.support.bridge import SILENCE, install, report
from tests.support.prompts import comment, deliveries, refuse, send
from tests.support.waiting import quiet, together, until


@pytest.mark.quick
def test_one_id_is_delivered_once_however_often_it_is_sent(bridged, bridge):
    host, delivery_id = bridge(report(its := session_id())), unique("d")
    together(lambda _: send(bridged, its, delivery_id), range(8))
    assert send(bridged, its, delivery_id).status_code == 202
    [prompt] = host.asked("prompt")
    found = envelopes.parse(prompt["text"])
    assert (prompt["promptId"], found.fields["sessionName"], found.body) == (delivery_id, "Stock check", "Go on.")
    assert send(bridged, its, delivery_id, prompt="Something else").status_code == 409


@pytest.mark.parametrize(("place", "sends"), [("queue", 1), ("absent", 2)])
def test_a_host_that_dies_in_mid_call_leaves_it_uncertain_until_its_transcript_tells(bridged, bridge, place, sends):
    first, delivery_id = bridge(report(its := session_id())), unique("d")
    first.answers["prompt"] = lambda data: first.socket.close() or SILENCE
    for _ in range(2):
        answer = send(bridged, its, delivery_id)
        assert (answer.status_code, answer.json()["commitState"]) == (400, "unknown")
    second = bridge(report(its), greet=False)
    second.answers["trace"] = lambda data: {"place": place}
    second.send(event="hello", data=second.hello)
    until(lambda: second.asked("trace") and send(bridged, its, delivery_id).status_code == 202)
    assert len(first.asked("prompt") + second.asked("prompt")) == sends


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"threadId": "nobody"}, "No agent has this session"),
        ({"threadId": "archived"}, "archived"),
        ({"prompt": " "}, "needs prompt"),
        ({"prompt": "x" * 200_001}, "length <= 200000"),
        ({"messageSource": {"type": "agent", "sessionId": "s"}}, "messageSource is incomplete"),
        ({"agentAdapter": "codex"}, "only DSH"),
        ({"action": "explode"}, "action"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_refusal_names_its_cause_and_sends_nothing(bridged, bridge, changes, cause):
    host = bridge(report("there"), report("archived", archived=True))
    answer = send(bridged, "there", unique("d"), **changes)
    assert (answer.status_code, answer.json()["commitState"], host.asked("prompt")) == (400, "not_started", [])
    assert cause in answer.json()["message"]


def test_threads_are_listed_in_pages_and_resolved_by_title(bridged, bridge):
    host = bridge(*(report(f"s{n}", title=f"Job {n % 4}", updatedAt=1000 + n) for n in range(5)))
    host.answers["create"] = lambda data: host.change("new", **data) or "new"

    def ask(**body):
        return bridged.http.post("/api/agent/threads", json=body).json()

    page = ask(action="list", limit=2, offset=1, agentAdapter=" DSH ")
    assert ([each["id"] for each in page["threads"]], page["nextOffset"]) == (["s3", "s2"], 3)
    assert ask(action="resolve", title="Job 1", cwd="/srv/orchard/")["threadId"] == "s1"
    assert "s0, s4" in ask(action="resolve", title="Job 0", cwd="/srv/orchard")["message"]
    assert ask(action="resolve", title="Job 9", cwd="/srv/orchard", createIfMissing=False)["code"] == -1
    assert ask(action="resolve", title="Job 9", cwd="/srv/orchard")["thread"]["title"] == "Job 9"


def test_feedback_reaches_the_bound_session_and_an_agents_own_does_not(bridged, bridge, agent):
    host = bridge(report(its := session_id()))
    plan_id = agent.create(its)
    assert comment(agent, plan_id)["deliveryStatus"] == "pending"
    agent.say(plan_id, kind="guidance_response", text="Will do.")
    comment(agent, plan_id, "Only for the record.", notifyAgent=False)
    until(lambda: deliveries(agent, plan_id) == ["record_only", "record_only", "delivered"])
    [prompt] = host.asked("prompt")
    found = envelopes.parse(prompt["text"])
    assert (prompt["sessionId"], found.fields["planId"], "Mind the index." in found.body) == (its, plan_id, True)
    until(lambda: bridged.drawn(its).texts(".delivery") == ["Delivered", "Recorded only"])


@pytest.mark.served
def test_feedback_waits_for_an_absent_host_across_a_restart_and_keeps_its_order(start_site, bridge, tmp_path):
    site = start_site()
    token = install(site.folder, tmp_path / "dsh")
    bridge(report("s"), site=site, token=token).close()
    with Agent(site.origin) as agent:
        plan_id = agent.create("s")
        for text in ("First.", "Second."):
            comment(agent, plan_id, text)
    until(lambda: site.drawn("s").texts(".delivery") == ["Queued · It is sent when the agent is back. Withdraw"] * 2)
    site.stop(kill=True)
    site = start_site()
    host = bridge(report("s"), site=site, token=token)
    until(lambda: site.drawn("s").texts(".delivery") == ["Delivered"] * 2)
    assert ["First." in each["text"] for each in host.asked("prompt")] == [True, False]


def test_failed_feedback_says_why_and_can_be_sent_again(bridged, bridge, agent):
    host = bridge(report(its := session_id()))
    host.answers["prompt"] = refuse("agent-preset/unknown")
    plan_id = agent.create(its)
    comment(agent, plan_id)
    page = until(lambda: (page := bridged.drawn(its)).all(".delivery.failed") and page)
    assert "agent-preset/unknown" in page.text(".delivery.failed")
    assert quiet(lambda: len(host.asked("prompt"))) == 1
    host.answers["prompt"] = lambda data: True
    bridged.submit(page, ".delivery.failed")
    until(lambda: deliveries(agent, plan_id) == ["delivered"])
    assert len(host.asked("prompt")) == 2
