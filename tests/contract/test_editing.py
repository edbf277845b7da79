"""A person's edits, on every Manager."""

import pytest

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
def test_ask_me_first_makes_a_gate_that_only_a_decision_lifts(editor, ending):
    editor.save(asks__check="on")
    editor.save(asks__check=None)
    assert editor.panel().all(".dropped, #ask") == []
    editor.save(asks__do="on")
    panel = editor.panel()
    assert "May the agent begin this step?" in panel.text("#ask.needs-you")
    refused = editor.post(editor.open(), state__do="done", goal="Typed")
    assert "is not approved" in refused.text("[role=alert]")
    assert refused.text("#edit-goal") == "Typed"
    assert editor.site.submit(panel, "#ask form", verdict="approved").status == 200
    editor.save(state__do=ending)
    assert editor.plan["currentStepId"] == "check"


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
    ("field", "typed", "cause"), [("title", " ", "needs a title"), ("title__do", "x" * 301, "too long")]
)
def test_a_mistake_is_named_and_nothing_typed_is_lost(editor, field, typed, cause):
    refused = editor.post(editor.open(), goal="<b>Kept</b>", **{field: typed})
    assert cause in refused.text("[role=alert]")
    assert refused.text("#edit-goal") == "<b>Kept</b>"
    assert editor.plan["focus"] == "Faster queries"
