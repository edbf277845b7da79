"""What a model with hooks and plan tools hears, and in which order."""

import json

import pytest

from tests.support import pictures, shapes
from tests.support.listener import Listener
from tests.support.waiting import let_pass, until


@pytest.fixture
def model(plan, tmp_path):
    its = Listener(plan.site, tmp_path, plan.session_id)
    plan.edit(title="Drop all old tables", approvalRequest=shapes.REQUEST)
    its.hook("UserPromptSubmit", prompt="Clean up.")
    its.tool("read_plan")
    its.model_input.clear()
    yield its
    its.end_wait()


def texts(entries):
    return [each["text"] for each in entries]


def test_an_edit_comes_before_the_approval_which_carries_the_new_text(plan, model):
    plan.editor.save(title__do="Drop only tmp_coupons")
    plan.answer(verdict="approved", text="Tonight.")
    result = model.tool("wait_for_decision")
    assert list(result)[:2] == ["feedback", "decision"]
    assert "now reads “Drop only tmp_coupons”" in result["feedback"][0]["text"]
    assert '- Step: "Drop only tmp_coupons"' in result["covers"]
    assert result["next"] == "Go on with the step."
    assert model.tool("update_step", step=2, status="done")["steps"][1]["status"] == "done"
    model.run_turn()
    assert model.heard("now reads") == model.heard("Tonight.") == 1
    until(lambda: plan.deliveries == ["Delivered"] * 2)


def test_a_wait_returns_with_a_comment_and_no_decision(plan, model):
    model.begin_wait()
    plan.comment("Which tables?")
    result = model.end_wait()
    assert texts(result["feedback"]) == ["Which tables?"]
    assert result["decision"] == "pending"


def test_what_follows_a_decision_stands_behind_it(plan, model):
    plan.answer(verdict="approved")
    plan.comment("But keep orders.")
    result = model.tool("wait_for_decision")
    assert list(result).index("afterwards") > list(result).index("decision")
    assert texts(result["afterwards"]) == ["But keep orders."]


def test_an_approval_on_a_paused_plan_does_not_say_go_on(plan, model):
    plan.editor.save(standing="paused")
    plan.answer(verdict="approved")
    result = model.tool("wait_for_decision")
    assert "I paused the plan" in result["feedback"][0]["text"]
    assert result["next"].startswith("The plan is set aside. Do not carry the step out")


def test_a_wait_ends_when_the_user_skips_the_step(plan, model):
    model.begin_wait()
    plan.editor.save(state__do="skipped")
    result = model.end_wait()
    assert "Skip step 2" in result["feedback"][0]["text"]
    assert result["decision"] == "withdrawn"


def test_a_decision_waits_behind_words_that_do_not_fit(plan, model):
    for word in "甲乙":
        plan.comment(word * 2000)
    plan.answer(verdict="approved")
    first, second = model.tool("wait_for_decision"), model.tool("wait_for_decision")
    assert first["decision"] == "pending"
    assert "approved" not in json.dumps(first)
    assert texts(first["feedback"] + second["feedback"]) == ["甲" * 2000, "乙" * 2000]
    assert second["decision"] == "approved"


def test_a_reply_and_a_comment_on_another_plan_keep_their_places(plan, model):
    other = plan.agent.create(plan.session_id, title="Another")
    plan.agent.say(other, kind="guidance", text="First.")
    plan.site.submit(model.hooked.row(), "form.reply", as_owner=True, text="Second.", when="now")
    plan.answer(verdict="approved")
    first, second = model.tool("wait_for_decision", plan_id=plan.id)["feedback"]
    assert "First." in first["text"]
    assert first["about_the_plan"] == "Another"
    assert second == {"from": "user", "text": "Second."}


def test_a_reply_for_after_the_turn_stays_out_of_results_and_keeps_its_place(plan, model):
    model.hook("UserPromptSubmit", prompt="Go on.")
    plan.site.submit(model.hooked.row(), "form.reply", as_owner=True, text="Later.")
    assert "The user has written" not in json.dumps(model.tool("read_plan"))
    plan.answer(verdict="approved", text="Tonight.")
    assert "end your turn" in model.tool("wait_for_decision")["next"]
    assert model.heard("Later.") == model.heard("Tonight.") == 0
    heard = model.hook("Stop")
    assert 0 <= heard.find("Later.") < heard.find("Tonight.")


def test_a_replys_picture_follows_its_words_where_only_a_hook_can_take_those(plan, model):
    files = pictures.attached(pictures.png())
    plan.site.submit(model.hooked.row(), "form.reply", files, as_owner=True, text="Look.")
    assert "call read_plan first" in model.hook("UserPromptSubmit", prompt="Go on.")
    until(lambda: model.hooked.row().text(".outgoing strong") == "Text delivered")
    assert model.tool("read_plan")["pictures_below"] == ["shot.png"]
    until(lambda: model.hooked.row().text(".outgoing strong") == "Delivered")
    assert len(model.pictures) == 1


def test_a_result_that_was_lost_is_made_up_for_once(plan, model):
    plan.answer(verdict="changes_requested", text="Fewer.", files=pictures.attached(pictures.png()))
    model.loses_next_answer = True
    model.tool("wait_for_decision")
    let_pass(11)
    model.hook("UserPromptSubmit", prompt="Go on.")
    model.tool("wait_for_decision")
    assert model.heard("Fewer.") == len(model.pictures) == 1


def test_requested_changes_come_once_and_with_their_picture(plan, model):
    model.begin_wait()
    plan.answer(verdict="changes_requested", text="Like this.", files=pictures.attached(pictures.noise()))
    assert model.end_wait()["pictures_below"] == ["shot.png"]
    model.tool("ask_approval", request="Drop one.")
    plan.answer(verdict="approved")
    model.tool("wait_for_decision")
    model.run_turn()
    assert model.heard("Like this.") == 1
    assert [pictures.opened(each["data"]).size for each in model.pictures] == [(600, 600)]


def test_a_picture_is_known_by_its_name_when_the_browser_gives_no_type(plan, model):
    plan.comment("Like this.", files={"files": ("shot.png", pictures.png(), "application/octet-stream")})
    model.tool("read_plan")
    assert len(model.pictures) == 1


def test_a_picture_whose_words_came_by_a_hook_follows_in_the_next_result(plan, model):
    plan.comment("Like this.", files=pictures.attached(pictures.png()))
    assert "call read_plan first" in model.hook("Stop")
    until(lambda: plan.deliveries == ["Text delivered"])
    model.loses_next_answer = True
    model.tool("read_plan")
    let_pass(11)
    model.run_turn()
    assert plan.deliveries == ["Text delivered"]
    for _ in range(2):
        model.tool("read_plan")
    assert len(model.pictures) == 1
    until(lambda: plan.deliveries == ["Delivered"])


def test_what_was_withdrawn_or_replaced_is_not_in_the_plan_that_the_model_reads(plan, model):
    plan.site.submit(plan.comment("Never mind."), "#thread form.delivery", do="withdraw")
    plan.answer(verdict="approved", text="Go.")
    plan.answer(verdict="rejected", text="Stop.")
    assert texts(model.tool("read_plan")["feedback"]) == ["Decision: rejected / 拒绝\n\nStop."]


@pytest.mark.parametrize("named", [3, "check"])
def test_a_step_whose_detail_the_user_has_changed_is_not_ticked_unseen_nor_its_detail_overwritten(plan, model, named):
    plan.editor.save(asks__do=None, detail__check="Against staging.")
    assert "Against staging." in model.tool("update_step", step=named, status="done")
    model.tool("update_step", step=named, status="done", note="It passed.")
    assert plan.editor.plan["steps"][2]["detail"] == "Against staging."
    assert plan.feedback[0]["text"] == "It passed."


@pytest.mark.parametrize("how", ["withdraw", "close and undo"])
def test_an_approval_whose_message_was_taken_back_does_not_let_the_agent_go_on(plan, model, how):
    page = plan.answer(verdict="approved", text="Back up first.")
    if how == "withdraw":
        plan.site.submit(page, "#thread form.delivery", do="withdraw")
    else:
        plan.editor.save(standing="closed")
        plan.editor.undo()
    assert model.tool("wait_for_decision", seconds=0)["decision"] == "pending"
    assert "not approved" in model.tool("update_step", step=2, status="done")
    assert plan.needs == ["undelivered"]
    plan.answer(verdict="approved", text="Now.")
    assert model.tool("wait_for_decision")["note"] == "Now."
