"""An edit that the Manager has saved, though its answer never came."""

import pytest

from plans.writing import service
from rabisite.manager import Outcome
from tests.support.bridge import report
from tests.support.listener import Listener


@pytest.fixture
def lose_the_next_answer(monkeypatch):
    update = service.update

    async def update_unheard(*arguments):
        monkeypatch.setattr(service, "update", update)
        await update(*arguments)
        return service.WriteResult(Outcome("uncertain"))

    return lambda: monkeypatch.setattr(service, "update", update_unheard)


@pytest.mark.parametrize("turns_between", [0, 1])
def test_the_approval_of_a_step_that_was_skipped_is_never_heard(plan, tmp_path, lose_the_next_answer, turns_between):
    model = Listener(plan.site, tmp_path, plan.session_id)
    plan.ask_approval()
    model.hook("UserPromptSubmit", prompt="Clean up.")
    plan.answer(verdict="approved", text="Tonight.")
    editor = plan.editor
    lose_the_next_answer()
    assert "not known" in editor.post(editor.open(), state__do="skipped").text("[role=alert]")
    for _turn in range(turns_between):
        model.run_turn()
    assert editor.post_again().all("form") == []
    model.run_turn()
    assert model.heard("Tonight.") == 0
    assert model.heard("Skip step 2") == 1
    assert editor.titles == ["Look at it", "[skipped] Do it", "Check it"]


def test_an_original_at_work_hears_of_a_pause_that_its_branch_saved_twice(plan, bridge, lose_the_next_answer):
    host = bridge(report(plan.session_id, running=True), report("branch", forkedFrom=plan.session_id))
    editor = plan.editor
    lose_the_next_answer()
    editor.post(editor.open(), standing="paused", to="branch")
    editor.post_again()
    assert sorted(host.prompted_sessions()) == ["branch", plan.session_id]


@pytest.mark.parametrize("is_approved", [False, True])
@pytest.mark.parametrize(
    "change",
    [{"state__do": "skipped"}, {"state__do": "done", "title__do": "Did it"}, {"title__do": "Do less"}],
    ids=["skip", "finish under another title", "reword"],
)
def test_undo_of_an_edit_that_was_saved_twice_puts_the_gate_back(plan, lose_the_next_answer, change, is_approved):
    plan.ask_approval()
    if is_approved:
        plan.answer(verdict="approved")
    editor = plan.editor
    lose_the_next_answer()
    editor.post(editor.open(), **change)
    assert editor.post_again().all("form") == []
    assert editor.undo().all("form") == []
    assert editor.titles == ["Look at it", "Do it", "Check it"]
    assert editor.plan["steps"][1]["approvalRequest"]["responseStatus"] == "pending"
