"""What the panel says of a message, against what the model has."""

import pytest

from tests.support import pictures
from tests.support.inboxes import Inboxes
from tests.support.waiting import quiet, until

ACTIONS = "#thread form.delivery"


@pytest.fixture
def dsh(plan):
    its = Inboxes(plan.site, plan.site.token, plan.session_id)
    yield its
    its.disconnect()


@pytest.fixture
def queued(plan, dsh):
    plan.answer(plan.ask_approval(), verdict="approved", text="Tonight.")
    return plan.delivery_becomes("Queued · It follows the turn that is running.")


@pytest.mark.quick
def test_it_is_delivered_only_once_the_model_has_it(plan, dsh, queued):
    assert plan.feedback[0]["deliveryStatus"] == "pending"
    dsh.run_turn()
    plan.delivery_becomes("Delivered")
    assert plan.feedback[0]["deliveryStatus"] == "delivered"
    assert dsh.heard('This decision covers the request "Rebuild the index."') == 1


def test_one_that_a_restart_cancelled_goes_again_by_itself_once(plan, dsh, queued):
    dsh.shut_down()
    plan.delivery_becomes("Queued · The agent went away")
    assert plan.needs == ["undelivered"]
    dsh.connect(plan.site)
    until(lambda: dsh.inbox)
    plan.delivery_becomes("Queued · It follows")
    dsh.shut_down()
    dsh.connect(plan.site)
    failed = plan.delivery_becomes("Not delivered")
    assert quiet(lambda: len(dsh.inbox)) == 0
    for _ in range(2):  # A double click.
        plan.site.submit(failed, ACTIONS, do="again")
    until(lambda: dsh.inbox)
    dsh.run_turn()
    plan.delivery_becomes("Delivered")
    assert dsh.heard("Tonight.") == 1


def test_one_that_the_user_removed_waits_for_send_again(plan, dsh, queued):
    dsh.remove_all()
    withdrawn = plan.delivery_becomes("Withdrawn")
    assert quiet(lambda: len(dsh.inbox)) == 0
    assert plan.needs == ["undelivered"]
    plan.site.submit(withdrawn, ACTIONS, do="again")
    until(lambda: dsh.inbox)


def test_one_that_a_stop_left_in_the_queue_can_be_run(plan, dsh, queued):
    dsh.stop_turn()
    stranded = plan.delivery_becomes("The session was stopped, and left it in its queue. Run it now")
    assert plan.needs == ["undelivered"]
    assert plan.site.submit(stranded, ACTIONS, do="run").text("#thread .delivery") == "Delivered"
    assert dsh.heard("Tonight.") == 1


def test_one_that_is_withdrawn_here_is_never_sent(plan, dsh):
    dsh.disconnect()
    plan.comment("Never mind.")
    plan.site.submit(plan.delivery_becomes("It is sent when the agent is back."), ACTIONS, do="withdraw")
    plan.comment("This one.")
    dsh.connect(plan.site)
    until(lambda: dsh.inbox)
    dsh.run_turn()
    assert dsh.heard("This one.") == 1
    assert dsh.heard("Never mind.") == 0


def test_its_first_line_is_offered_in_both_languages(plan, dsh, queued):
    [asked] = dsh.bridge.asked("prompt")
    assert asked["headline"] == {
        "en": "You approved “Do it”",
        "zh": "你批准了“Do it”",
    }


def test_an_approval_that_the_user_takes_back_leaves_the_agents_queue(plan, dsh, queued):
    plan.answer(verdict="rejected", text="No after all.")
    until(lambda: plan.deliveries == ["Replaced", "Queued"])
    dsh.run_turn()
    assert dsh.heard("Decision: approved") == 0
    assert dsh.heard("No after all.") == 1


@pytest.mark.parametrize("edit", [{"title__do": "Only the small index"}, {"state__do": "done"}, {"standing": "closed"}])
def test_an_approval_leaves_the_queue_when_the_user_calls_its_step_off(plan, dsh, queued, edit):
    plan.editor.save(**edit)
    until(lambda: plan.deliveries == ["Replaced", "Queued"])
    dsh.run_turn()
    assert dsh.heard("Decision: approved") == 0


@pytest.mark.parametrize("later", ["rejected", "approved"])
def test_a_decision_that_was_replaced_cannot_be_sent_again(plan, dsh, queued, later):
    dsh.remove_all()
    old_tab = plan.delivery_becomes("Withdrawn")
    plan.answer(verdict=later, text="The last word.")
    until(lambda: dsh.inbox)
    dsh.run_turn()
    assert plan.delivery_becomes("Delivered").all("[value=again]") == []
    plan.site.submit(old_tab, ACTIONS, do="again")
    first = plan.feedback[-1]
    plan.agent.say(plan.id, feedbackId=first["id"], text=first["text"], kind=first["kind"])
    assert quiet(lambda: len(dsh.inbox)) == 0
    assert plan.deliveries == ["Replaced", "Delivered"]
    assert plan.needs == []


def test_a_comment_that_is_sent_again_after_a_later_one_says_so(plan, dsh):
    plan.comment("Use A.")
    until(lambda: dsh.inbox)
    dsh.remove_all()
    plan.delivery_becomes("Withdrawn")
    plan.comment("No, use B.")
    until(lambda: dsh.inbox)
    dsh.run_turn()
    plan.site.submit(plan.delivery_becomes("Delivered"), ACTIONS, do="again")
    until(lambda: dsh.inbox)
    dsh.run_turn()
    assert ["Where they differ, those count." in each for each in dsh.model_input] == [False, True]


@pytest.mark.parametrize(("content", "shown", "word"), [(pictures.png(), 1, "Delivered"), (b"no", 0, "Text delivered")])
def test_a_picture_goes_with_its_words_or_the_panel_says_that_it_did_not(plan, dsh, content, shown, word):
    plan.comment("Like this.", files=pictures.attached(content))
    until(lambda: dsh.inbox)
    dsh.run_turn()
    until(lambda: plan.deliveries == [word])
    assert len(dsh.pictures) == shown
