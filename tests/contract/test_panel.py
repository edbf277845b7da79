"""The panel, end to end, on any Manager."""

import pytest

from tests.support.agent import session_id
from tests.support.waiting import until

pytestmark = pytest.mark.contract


def test_it_shows_a_new_plan_and_follows_a_change(agent, viewer):
    session = session_id()
    plan_id = agent.create(session)
    assert viewer.drawn(session).texts(".step-title") == ["Look at it", "Do it", "Check it"]
    agent.patch(plan_id, title="Renamed", nextAction="Ship it")
    until(lambda: viewer.panel(session).text("#fact-next dd") == "Ship it")
    assert viewer.resolve(session)["planTitle"] == "Renamed"
    until(lambda: "Renamed" in viewer.panel(session, history=1).text("#history"))


def test_it_sends_a_comment_with_a_file(agent, viewer):
    session = session_id()
    plan_id = agent.create(session)
    files = [("files", ("截图.png", b"\x89PNG", "image/png"))]
    after = viewer.submit(viewer.drawn(session), "#feedback .composer", files, text="先做登录。\r\nThen the rest.")
    [record] = agent.read(plan_id, "/feedback")["records"]
    assert (record["text"], record["attachments"][0]["name"]) == ("先做登录。\nThen the rest.", "截图.png")
    assert "先做登录。" in after.text("#thread")


@pytest.mark.parametrize("verdict", ["approved", "changes_requested", "rejected"])
def test_it_sends_a_decision_once(agent, viewer, verdict):
    session = session_id()
    plan_id = agent.create(session, gated=True)
    page = viewer.drawn(session)
    after = [viewer.submit(page, "#ask form", verdict=verdict, text="Because.") for _ in range(2)][-1]
    [record] = agent.read(plan_id, "/feedback")["records"]
    assert (record["kind"], record["stepId"]) == ("approval_suggestion", "do")
    assert record["text"].startswith(f"Decision: {verdict.replace('_', ' ')}")
    assert after.text("#answered").startswith("Sent")
    assert not after.all(".needs-you")


def test_it_sends_nothing_for_a_request_that_changed(agent, viewer):
    session = session_id()
    plan_id = agent.create(session, gated=True)
    page = viewer.drawn(session)
    steps = agent.read(plan_id)["steps"]
    steps[1]["approvalRequest"]["commands"][0]["command"] = "make drop-everything"
    agent.patch(plan_id, steps=steps)
    after = viewer.submit(page, "#ask form", verdict="approved")
    assert (after.status, agent.read(plan_id, "/feedback")["records"]) == (409, [])
    assert "make drop-everything" in after.text(".differences ins")


def test_it_binds_a_persona_then_attaches_and_detaches_a_plan(agent, viewer):
    session = session_id()
    plan_id = agent.create(title=session)
    until(lambda: viewer.page("/panel/candidates/", sessionId=session, q=session).all("form"))
    # The plan can be in the cache before its new persona has been scanned, and until then there is no form.
    unbound = until(lambda: (page := viewer.panel(session)).all(f'.empty [value="{agent.persona}"]') and page)
    bound = viewer.submit(unbound, ".empty form", role=agent.persona)
    assert bound.attribute(".empty", "data-lacking") == "no-plan"
    attached = viewer.submit(viewer.page("/panel/candidates/", sessionId=session, q=session), "form")
    assert (attached.text("h1"), agent.read(plan_id)["taskBinding"]["sessionId"]) == (session, session)
    detached = viewer.submit(attached, "#fact-task form")
    assert detached.attribute(".empty", "data-lacking") == "no-plan"
    assert "taskBinding" not in agent.read(plan_id)
