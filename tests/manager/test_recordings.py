"""The wire types, against exchanges recorded from the real RabiRoute 0.2.0."""

import itertools
import json

import msgspec
import pytest

from rabisite.manager import decisions, events, wire
from rabisite.manager.identity import ManagerIdentity
from tests.support.paths import RECORDINGS

pytestmark = pytest.mark.recordings


def body(name):
    return json.loads((RECORDINGS / f"{name}.json").read_text(encoding="utf-8"))["body"]


def test_meta_is_the_older_manager_without_its_watcher():
    identity = ManagerIdentity.of(body("meta"))
    assert (identity.newer, identity.ready, identity.sends_plan_events) == (False, True, False)


@pytest.mark.parametrize("name", sorted(path.stem for path in RECORDINGS.glob("plan-detail-*.json")))
def test_a_detail_converts_strictly_and_implies_its_row(name):
    plan = msgspec.convert(body(name)["data"], wire.Plan)
    rows = msgspec.convert(body("plans-summary-all")["data"]["items"], list[wire.Summary])
    assert plan.summary() in rows
    assert plan.presentation.role
    assert plan.presentation.name.isascii()


def test_the_gated_plan_asks_for_its_request():
    ask = decisions.ask_of(msgspec.convert(body("plan-detail-order-index")["data"], wire.Plan))
    assert (ask.step_id, len(ask.request.alternatives)) == ("approve", 2)


def test_the_other_answers_convert_strictly():
    [route] = msgspec.convert(body("gateways"), list[wire.Route])
    assert (route.agent_role_id, route.workspaces) == ("Mika", ["/home/user/shop"])
    assert "example-token" not in wire.dump(route)
    assert len(msgspec.convert(body("personas")["personas"], list[wire.Persona])) == 2
    assert len(msgspec.convert(body("sessions")["data"]["sessions"], list[wire.SessionBinding])) == 1
    assert len(msgspec.convert(body("feedback-list")["data"]["records"], list[wire.Feedback])) == 2
    assert len(msgspec.convert(body("plan-history")["data"]["records"], list[wire.HistoryRecord])) == 2
    [agents] = msgspec.convert(body("plan-agents-status")["data"]["items"], list[wire.PlanAgents])
    assert agents.task_agent.agent_status == "idle"


def test_each_recorded_write_is_heard():
    lines = (RECORDINGS / "events-default.txt").read_text(encoding="utf-8").splitlines()
    pairs = [(name[7:], data[6:]) for name, data in itertools.pairwise(lines) if name.startswith("event: ")]
    heard = [event.name for pair in pairs if (event := events.interpret(*pair)) and event.kind == "list"]
    assert heard[:4] == ["plan-new", "plan-new", "plan-new", "plan-7"]
