"""A person's edits, on every Manager."""

import pytest

from tests.support import shapes
from tests.support.agent import session_id
from tests.support.editor import Editor
from tests.support.waiting import until

pytestmark = pytest.mark.contract


@pytest.fixture
def editor(viewer, agent):
    return Editor(viewer, agent, agent.create(session_id()))


def test_many_changes_are_one_write_and_one_comment_and_undo_takes_them_back(editor):
    before = editor.plan
    new = {"title__new": " Measure\r\nagain ", "state__new": "open"}
    editor.save(["look", "new", "do"], title="更快的索引", state__do="skipped", **new)
    editor.post_again()  # A double click.
    assert editor.titles[1:] == ["Measure again", "[skipped] Do it"]
    assert editor.plan["title"] == "更快的索引"
    assert editor.plan["currentStepId"] == "new"
    [comment] = editor.comments
    assert "I added step 2, “Measure again”.\n- Skip step 3, “Do it”." in comment
    assert editor.undo().all("form") == []
    after = editor.plan
    assert (after["title"], after["currentStepId"]) == (before["title"], "do")
    assert [(each["title"], each.get("detail", "")) for each in after["steps"]] == [
        (each["title"], each.get("detail", "")) for each in before["steps"]
    ]
    assert len(editor.comments) == 2
    assert editor.panel().all("#edited button") == []


def test_the_agents_own_edit_is_kept_and_a_conflict_shows_both(editor):
    page, steps = editor.open(), editor.plan["steps"]
    steps[2]["title"] = "The agent's wording"
    editor.agent.patch(editor.plan_id, steps=[*steps, {"id": "more", "title": "More", "status": "未开始"}])
    conflict = editor.post(page, title__check="My wording", goal="My goal")
    assert conflict.status == 409
    assert conflict.texts(".conflicts dd") == ["Theirs The agent's wording", "Yours My wording"]
    assert editor.plan["focus"] == "Faster queries"
    assert editor.post(conflict).all("form") == []
    assert editor.titles[2:] == ["My wording", "More"]
    assert editor.plan["focus"] == "My goal"


@pytest.mark.parametrize("ending", ["done", "skipped"])
def test_ask_me_first_makes_a_gate_that_a_decision_lifts(editor, ending):
    editor.save(asks__check="on")
    assert editor.panel().text("#steps .gate") == "Asks first"
    editor.save(asks__check=None)
    assert editor.panel().all(".dropped, #ask, .gate") == []
    editor.save(asks__do="on")
    panel = editor.panel()
    assert "May the agent begin this step?" in panel.text("#ask.needs-you")
    assert editor.site.submit(panel, "#ask form", verdict="approved").status == 200
    editor.save(state__do=ending)
    assert editor.plan["currentStepId"] == "check"


@pytest.mark.parametrize("verdict", ["", "rejected", "approved"])
@pytest.mark.parametrize(
    ("change", "current"),
    [
        ({"state__do": "skipped"}, "check"),
        ({"order": ["look", "check"]}, "check"),
        ({"order": ["look", "check", "do"]}, "check"),
        ({"asks__do": None}, "do"),
    ],
    ids=["skip", "remove", "put another first", "lift"],
)
def test_a_gate_does_not_hold_its_owner(editor, verdict, change, current):
    editor.save(asks__do="on")
    if verdict:
        assert editor.site.submit(editor.panel(), "#ask form", verdict=verdict).status == 200
    editor.save(**change)
    assert editor.plan["currentStepId"] == current
    assert editor.panel().all(".dropped, #ask") == []
    assert editor.panel().text("#heading .badge") in ("Executing", "In progress")


def test_a_step_behind_a_gate_can_be_skipped_and_reads_so(editor):
    editor.save(asks__do="on")
    editor.save(state__check="skipped")
    panel = editor.panel()
    assert "Finished" not in panel.text("#steps [data-key=check]")
    assert panel.text("#steps [data-key=check] .chip") == "Skipped"
    assert panel.all("#ask.needs-you")


def test_undo_takes_back_the_users_gate_and_never_the_agents(editor):
    editor.save(asks__do="on")
    assert editor.undo().all("form") == []
    assert editor.panel().all("#ask") == []
    editor.save(asks__check="on", goal="Mine")
    steps = editor.plan["steps"]
    steps[2]["approvalRequest"] = shapes.REQUEST
    editor.agent.patch(editor.plan_id, steps=steps)
    assert editor.undo().all("form") == []
    assert editor.plan["focus"] == "Faster queries"
    assert editor.plan["steps"][2]["approvalRequest"]["request"] == shapes.REQUEST["request"]


@pytest.mark.parametrize("change", [{"asks__do": "on"}, {"title__do": "Do it otherwise"}], ids=["gate", "reword"])
def test_changing_a_step_that_the_agent_has_just_finished_is_a_conflict(editor, change):
    page, steps = editor.open(), editor.plan["steps"]
    steps[1] |= {"status": "已完成", "completedAt": "2026-01-01T00:00:00Z"}
    steps[2] |= {"status": "进行中"}
    assert editor.agent.patch(editor.plan_id, steps=steps, currentStepId="check").is_success
    conflict = editor.post(page, **change)
    theirs, yours = conflict.texts(".conflicts dd")
    assert "Do it · Finished" in theirs
    assert "To do" in yours
    assert editor.post(conflict).all("form") == []
    assert editor.plan["currentStepId"] == "do"
    assert bool(editor.panel().all("#ask.needs-you")) == ("asks__do" in change)


def test_a_plan_is_paused_finished_archived_and_reopened(editor):
    def standing():
        return editor.open().attribute("#edit-standing [selected]", "value")

    status = editor.plan["status"]
    editor.save(standing="paused")
    assert standing() == "paused"
    editor.undo()
    assert editor.plan["status"] == status
    editor.save(state__do="done", state__check="skipped")
    assert editor.panel().text("#heading .badge") == "Completed"
    editor.save(standing="closed")
    assert standing() in ("closed", "archived")
    editor.save(standing="archived")
    until(lambda: standing() == "archived")
    editor.save(standing="active", state__check="open")
    assert standing() == "active"
    assert editor.plan["currentStepId"] == "check"
    assert editor.plan["status"] == status
    assert "skipped" not in editor.titles[2]


def test_the_agent_is_told_in_the_language_of_the_page(editor):
    editor.site.http.headers["Accept-Language"] = "zh-CN"
    try:
        editor.save(title="New")
    finally:
        del editor.site.http.headers["Accept-Language"]
    assert editor.comments == ["我编辑了计划：\n- 标题改为“New”。"]


@pytest.mark.parametrize(
    ("field", "typed", "cause"),
    [("title", " ", "needs a title"), ("title__do", "x" * 301, "too long"), ("asks__look", "on", "would never ask")],
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(editor, field, typed, cause):
    refused = editor.post(editor.open(), goal="<b>Kept</b>", **{field: typed})
    assert cause in refused.text("[role=alert]")
    assert refused.text("#edit-goal") == "<b>Kept</b>"
    assert editor.plan["focus"] == "Faster queries"
