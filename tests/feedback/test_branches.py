"""Who gets what is written in the panel of a branch, which shows the plan of the session that it came from."""

import pytest

from tests.support.bridge import Bridge, report
from tests.support.feedback import ASK, COMMENT
from tests.support.waiting import until


@pytest.fixture
def host(plan):
    sessions = report(plan.session_id, title="Original"), report("branch", forkedFrom=plan.session_id)
    its = Bridge(plan.site, plan.site.token, *sessions)
    plan.ask_approval()
    yield its
    its.close()


def holder(plan):
    return plan.editor.plan["taskBinding"]["sessionId"]


def test_an_answer_goes_to_the_branch_which_takes_over_the_plan(plan, host):
    page = plan.site.drawn("branch")
    assert page.texts(f"{ASK} [name=to] option")[0] == "This branch, which takes over the plan"
    assert plan.answer(page, verdict="approved").status == 200
    assert host.prompted_sessions() == ["branch"]
    assert holder(plan) == "branch"
    assert plan.site.panel(plan.session_id).attribute(".heir a", "href") == "/panel/?sessionId=branch"


def test_a_branch_of_a_branch_is_one_too(plan, host):
    host.change("twig", forkedFrom="branch")
    until(lambda: [each["branches"] for each in host.boards["page.waiting"]["requests"]] == [["branch", "twig"]])
    plan.answer(plan.site.drawn("twig"), verdict="approved")
    assert host.prompted_sessions() == ["twig"]


def test_an_original_that_was_given_the_approval_hears_that_the_plan_has_gone(plan, host):
    plan.answer(verdict="approved")
    host.prompted_sessions()
    plan.answer(plan.site.drawn("branch"), verdict="rejected")
    assert sorted(host.prompted_sessions()[1:]) == ["branch", plan.session_id]
    assert "Stop working on it" in [each for each in host.asked("prompt") if each["sessionId"] != "branch"][-1]["text"]


def test_an_original_that_is_at_work_hears_of_a_pause_in_the_branch(plan, host):
    host.change(plan.session_id, running=True)
    plan.editor.save(standing="paused", to="branch")
    assert sorted(host.prompted_sessions()) == ["branch", plan.session_id]


def test_the_user_may_choose_the_original_and_the_thread_says_so(plan, host):
    plan.answer(plan.site.drawn("branch"), verdict="approved", to=plan.session_id)
    assert host.prompted_sessions() == [plan.session_id]
    assert holder(plan) == plan.session_id
    assert plan.site.drawn("branch", as_owner=True).text("#thread .addressee") == "To Original"


def test_a_comment_and_an_edit_go_to_the_branch_and_leave_the_plan_where_it_is(plan, host):
    page = plan.site.drawn("branch")
    plan.site.submit(page, COMMENT, text="Try the other way.")
    editor = plan.site.page(page.attribute("#edit", "hx-get"), fragment=True)
    plan.editor.post(editor, title="Renamed", to=editor.attribute("[name=to] option", "value"))
    assert host.prompted_sessions() == ["branch", "branch"]
    assert holder(plan) == plan.session_id


def test_an_answer_to_a_changed_request_moves_no_plan(plan, host):
    page = plan.site.drawn("branch")
    plan.ask_approval(request="Something else.")
    assert plan.answer(page, verdict="approved").status == 409
    assert holder(plan) == plan.session_id


@pytest.mark.parametrize("form", [ASK, COMMENT])
def test_nothing_is_sent_to_a_session_that_is_no_branch_of_the_plans(plan, host, form):
    refused = plan.site.submit(plan.panel(), form, text="Kept.", verdict="approved", to="stranger")
    assert "gone to another session" in refused.text("[role=alert]")
    assert plan.feedback == []


def test_a_form_names_its_recipient_unless_that_is_on_screen(plan, host):
    assert plan.panel().all(".addressee") == []
    alone = plan.site.drawn(roleId=plan.agent.persona, planId=plan.id, as_owner=True)
    assert alone.texts(".addressee") == ["Goes to Original"] * 2


def test_the_host_is_told_of_requests_and_of_what_was_not_delivered(plan, host):
    def waiting():
        return [(each["kind"], each["branches"]) for each in host.boards["page.waiting"].get("requests", [])]

    until(lambda: waiting() == [("approval", ["branch"])])
    host.answers["trace"] = lambda asked: {"place": "removed"}
    plan.answer(verdict="approved")
    until(lambda: waiting() == [("undelivered", [])])
