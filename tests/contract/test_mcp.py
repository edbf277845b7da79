"""The typed tools, through the SDK's real client, on any Manager."""

import pytest

from tests.support.agent import session_id
from tests.support.hooked import mcp_client
from tests.support.waiting import until

pytestmark = [pytest.mark.served, pytest.mark.contract]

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
    until(lambda: viewer.drawn(tools.session_id, **named(tools)).texts("#thread .delivery") == ["Delivered"] * 2)


def test_a_request_shows_only_what_the_agent_said(viewer, tools):
    tools("ask_approval", request="Clean up.", files=["src/*/*.tmp"], commands=["rm src/*/*.tmp"])
    page = until(lambda: (page := viewer.panel(tools.session_id, **named(tools))).all("#request") and page)
    assert page.texts("#request code") == ["src/*/*.tmp", "rm src/*/*.tmp"]
    assert set(page.texts("#request small")) <= {"", "Not stated."}


def test_a_reopened_step_is_not_approved_by_the_answer_before(viewer, tools):
    tools("ask_approval", request="Add an index.")
    decide(viewer, tools, "approved")
    assert states(tools("update_step", step=1, status="done", note="It took 4 s."))[0] == "done"
    assert {"from": "agent", "text": "It took 4 s."} in tools("read_plan")["feedback"]
    tools("update_step", step=1, status="in_progress")
    assert "not approved (pending)" in tools("update_step", step=1, status="done")
    tools("ask_approval", request="Add an index.")
    assert tools("wait_for_decision", seconds=0)["decision"] == "pending"
    decide(viewer, tools, "approved")
    assert tools("wait_for_decision")["decision"] == "approved"


def test_an_approval_does_not_outlive_a_rewrite_of_its_step(agent, viewer, tools):
    tools("ask_approval", request="Add an index.")
    decide(viewer, tools, "approved")
    steps = agent.read(tools.created["plan_id"])["steps"]
    agent.patch(tools.created["plan_id"], steps=[steps[0] | {"detail": "And drop the table."}, *steps[1:]])
    assert tools("wait_for_decision", seconds=0)["decision"] == "pending"
    assert "And drop the table." in tools("update_step", step=1, status="done")
    assert "not approved (pending)" in tools("update_step", step=1, status="done")


@pytest.mark.parametrize("status", ["暂停", "已归档"])
def test_a_plan_that_is_set_aside_is_not_reopened(agent, tools, status):
    plan_id = tools.created["plan_id"]
    steps = agent.read(plan_id)["steps"]
    if status == "已归档":  # 0.2.0 archives only a plan whose steps are all finished.
        steps = [each | {"status": "已完成"} for each in steps]
    changes = {"status": status, "steps": steps} | ({"currentStepId": ""} if status == "已归档" else {})
    assert agent.patch(plan_id, **changes).status_code == 200
    before = agent.read(plan_id)
    assert "set aside" in tools("update_step", step=1, status="done")
    assert "set aside" in tools("ask_approval", request="May I?")
    assert agent.read(plan_id)["updatedAt"] == before["updatedAt"]


def test_a_number_from_before_a_step_was_inserted_finishes_nothing(agent, tools):
    plan_id = tools.created["plan_id"]
    agent.patch(plan_id, steps=[{"id": "new", "title": "Back up", "status": "未开始"}, *agent.read(plan_id)["steps"]])
    assert '2. "Measure"' in tools("update_step", step=1, status="done")
    assert states(tools("update_step", step=2, status="done"))[:2] == ["in_progress", "done"]
