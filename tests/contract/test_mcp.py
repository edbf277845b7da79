"""The typed tools, through the SDK's real client, on any Manager."""

import pytest

from tests.support.agent import session_id
from tests.support.hooked import mcp_client
from tests.support.waiting import until

pytestmark = pytest.mark.contract

PLAN = {"title": "Speed up the export", "goal": "Under 3 s", "steps": ["Measure", "加索引", "Check"]}


@pytest.fixture
def tools(agent, viewer, tmp_path):
    with mcp_client(viewer.folder, tmp_path) as opened:
        opened.session_id = session_id()
        agent.create()
        opened.created = opened("create_plan", **PLAN, persona=agent.persona)
        yield opened


def states(plan):
    return [each["status"] for each in plan["steps"]]


def decide(viewer, tools, verdict):
    page = until(lambda: (page := viewer.panel(tools.session_id, **named(tools))).all("#ask.needs-you form") and page)
    assert viewer.submit(page, "#ask form", verdict=verdict, text="Because.").status == 200


def named(tools):
    return {"planId": tools.created["plan_id"]}


def test_a_plan_is_created_bound_and_taken_to_its_end(agent, tools):
    assert states(tools.created) == ["in_progress", "to_do", "to_do"], tools.created
    assert agent.read(tools.created["plan_id"])["taskBinding"]["sessionId"] == tools.session_id
    assert "already has that plan" in tools("create_plan", **PLAN)
    moved = tools("update_step", step=1, status="done", note="41 s")
    assert (states(moved), moved["steps"][0]["note"]) == (["done", "in_progress", "to_do"], "41 s")
    assert states(tools("update_step", step="1", status="In progress")) == ["in_progress", "to_do", "to_do"]
    for step in (1, "加索引", "step-3"):
        tools("update_step", step=step, status="done")
    assert (tools("read_plan")["status"], states(tools("read_plan"))) == ("Completed", ["done"] * 3)


def test_only_an_approval_lets_the_plan_go_on(viewer, tools):
    assert "Call ask_approval first" in tools("wait_for_decision")
    for request, verdict in (("Drop the table.", "rejected"), ("Add an index.", "approved")):
        tools("ask_approval", request=request, commands=["make index"] * (verdict == "approved"))
        assert tools("wait_for_decision", seconds=0)["decision"] == "pending"
        assert "not approved (pending)" in tools("update_step", step=1, status="done")
        decide(viewer, tools, verdict)
        decided = tools("wait_for_decision")
        assert (decided["decision"], decided["note"]) == (verdict, "Because.")
        moved = tools("update_step", step=1, status="done")
        assert "not approved (rejected)" in moved if verdict == "rejected" else states(moved)[0] == "done"
    assert viewer.drawn(tools.session_id, **named(tools)).texts("#thread .delivery") == ["Delivered"] * 2
