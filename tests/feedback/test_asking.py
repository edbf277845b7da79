"""Requests on the built-in Manager: shown exactly, covered only by their own answer, and always answerable."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support import shapes
from tests.support.agent import Agent, unique
from tests.support.feedback import ASK, COMMENT
from tests.support.waiting import until

TRICKY = "rm src/*/*.tmp __init__.py C:\\Users\\me\\.ssh\n\n[then]: <drop-everything>\n  `a`  &amp; \u202egpj.exe"
AS_DRAWN = TRICKY.replace("\u202e", "U+202E")
WHY = {"id": "why", "prompt": "Why?"}


def drawn(page, selector):
    return [each.get_text() for each in page.all(f"{selector} .exact") if each.get_text()]


def test_every_part_of_a_request_and_of_a_question_keeps_its_characters(plan):
    request = dict.fromkeys(("request", "recommendation", "reason", "approver"), TRICKY)
    request |= {name: [TRICKY] for name in ("alternatives", "validation", "rollback", "outOfScope")}
    request["files"] = [dict.fromkeys(("path", "action", "change", "destination"), TRICKY)]
    request["commands"] = [dict.fromkeys(("command", "purpose", "expectedEffect"), TRICKY)]
    request["changes"] = [dict.fromkeys(("target", "change", "impact"), TRICKY)]
    option = {"id": "o", "label": TRICKY, "description": TRICKY}
    question = {"id": "q", "prompt": TRICKY, "context": TRICKY, "options": [option]}
    page = plan.edit(title=TRICKY, detail=TRICKY, approvalRequest=request, questions=[question])
    assert drawn(page, "#ask") == [AS_DRAWN] * 24
    assert "\u202e" not in page.text("#steps")


def test_the_users_own_words_keep_their_characters(plan):
    assert drawn(plan.comment(TRICKY), "#thread") == [AS_DRAWN]
    assert plan.feedback[0]["text"] == TRICKY


def test_a_decision_in_the_thread_keeps_the_text_that_it_was_about(plan):
    plan.answer(plan.ask_approval(), verdict="changes_requested", text="Not at night.")
    assert plan.ask_approval(request="Rebuild it at noon.").text("#thread .decided .request") == "Rebuild the index."


def test_a_detail_that_changed_unseen_is_not_approved(plan):
    seen = plan.ask_approval()
    plan.edit(detail="And drop the table.")
    refused = plan.answer(seen, verdict="approved")
    assert refused.status == 409
    assert "And drop the table." in refused.texts(".differences ins")
    assert plan.feedback == []


def test_the_manager_itself_refuses_a_decision_on_a_text_that_it_no_longer_has(plan):
    plan.answer(plan.ask_approval(), verdict="rejected")
    covered = plan.feedback[0]["id"].partition("-for-")[2]
    plan.edit(title="Drop the table")
    late = {"text": "Decision: approved / 批准", "feedbackId": f"rs-{'0' * 20}-for-{covered}"}
    path = f"{plan.agent.plans}/{plan.id}/feedback"
    assert plan.agent.send("POST", path, late).status_code == 412
    assert "If-Match" in plan.agent.send("POST", path, {"text": late["text"]}).json()["message"]


def test_the_user_is_told_of_a_gate_that_was_dropped_before_they_ever_looked(plan):
    gated = {"id": "ship", "title": "Ship it", "approvalRequest": {"request": "May I deploy?"}}
    plan.agent.patch(plan.id, steps=[*shapes.steps(), gated])
    page = plan.patch(steps=[*shapes.steps(), gated | {"approvalRequest": None}])
    assert "May I deploy?" in page.text(".dropped")
    assert plan.needs == ["dropped"]
    assert plan.site.submit(page, ".dropped").all(".dropped") == []
    assert plan.panel().all(".dropped") == []
    assert plan.needs == []


def test_another_gate_with_the_same_words_does_not_hide_a_dropped_one(plan):
    first, second = ({"id": name, "title": name, "approvalRequest": {"request": "May I?"}} for name in ("a", "b"))
    plan.patch(steps=[*shapes.steps(), first, second])
    assert len(plan.patch(steps=[*shapes.steps(), first]).all(".dropped")) == 1


def test_a_gate_that_is_reworded_or_moved_is_not_called_dropped(plan):
    for step_id, request in (("ship", "May I deploy?"), ("ship", "Deploy now?"), ("release", "Deploy now?")):
        gated = {"id": step_id, "title": "Ship it", "approvalRequest": {"request": request}}
        assert plan.patch(steps=[*shapes.steps(), gated]).all(".dropped") == []


@pytest.mark.parametrize("is_finished", [False, True], ids=["at the approved step", "at the next"])
def test_a_question_after_an_approval_can_be_answered(plan, is_finished):
    plan.answer(plan.ask_approval(), verdict="approved")
    if is_finished:
        plan.edit(status="approved", completedAt="now")
    page = plan.edit(questions=[WHY])
    assert page.text("#ask h2") == "The agent has a question"
    assert plan.needs == ["question"]
    assert page.all("#ask [name=verdict]") == []
    assert plan.answer(page, **{"text:why": "Because."}).all(".needs-you") == []
    assert plan.feedback[0]["text"] == "Q: Why?\nA: Because."


@pytest.mark.parametrize("status", ["paused", "discussion", "waitingQa", "waitingPackage"])
def test_a_question_can_be_answered_whatever_the_status(plan, status):
    assert plan.answer(plan.edit(status, questions=[WHY]), **{"text:why": "Because."}).status == 200
    assert len(plan.feedback) == 1


@pytest.mark.parametrize("status", ["paused", "discussion"])
def test_so_can_an_approval(plan, status):
    plan.ask_approval()
    assert plan.answer(plan.patch(status=status), verdict="approved").text("#ask h2") == "Approved"


def test_a_comment_is_possible_in_every_state(plan):
    states = [{"status": each} for each in ("waitingQa", "paused", "discussion", "completed", "closed", "已归档")]
    for changes in [*states, {"status": "execution", "steps": shapes.steps(approvalRequest=shapes.REQUEST)}]:
        assert plan.patch(**changes).all("[data-send][disabled]") == []
        assert plan.comment("Noted.").status == 200
    assert len(plan.feedback) == 7


@pytest.mark.parametrize("has_moved_on", [False, True], ids=["edited", "moved on"])
def test_a_form_whose_question_changed_shows_that_and_then_works(plan, has_moved_on):
    old = plan.edit(questions=[shapes.QUESTION])
    if has_moved_on:
        plan.edit(completedAt="now")
    plan.edit(questions=[WHY])
    refused = plan.answer(old, **{"text:why": "Because."})
    assert refused.status == 409
    assert "Why?" in refused.texts(".differences ins")
    assert plan.answer(refused).status == 200
    assert plan.feedback[0]["text"] == "Q: Why?\nA: Because."


def test_an_answered_question_is_not_asked_again(plan):
    plan.answer(plan.edit(questions=[WHY]), **{"text:why": "Because."})
    plan.agent.say(plan.id, kind="guidance_response", text="Thanks.", feedbackId=f"response-{plan.feedback[0]['id']}")
    assert plan.edit(title="Renamed", questions=[WHY]).all(".needs-you") == []
    assert plan.needs == []
    second = plan.edit(questions=[WHY, shapes.QUESTION])
    assert second.texts(f"{ASK} legend") == ["When should it run?"]
    assert plan.answer(second, **{"choice:when": "now"}).all(".needs-you") == []


def test_a_question_on_a_reopened_step_is_asked_again(plan):
    plan.answer(plan.edit(questions=[WHY]), **{"text:why": "Because."})
    plan.edit(completedAt="now")
    assert plan.patch(steps=shapes.steps(questions=[WHY]), currentStepId="do").all(".needs-you")


def test_a_question_of_any_length_can_be_answered(plan):
    options = [{"id": f"o{number}", "label": "选" * 900} for number in range(6)]
    long = {"id": "q", "prompt": "问" * 3000, "selectionMode": "multiple", "options": options}
    answer = {"choice:q": [each["id"] for each in options], "text:q": "My own words."}
    assert plan.answer(plan.edit(questions=[long]), **answer).status == 200
    assert plan.feedback[0]["text"].endswith("(o5)\nMy own words.")


def test_a_question_that_a_refusal_passed_over_is_asked_with_the_revision(plan):
    asking = plan.edit(approvalRequest=shapes.REQUEST, questions=[WHY])
    assert plan.answer(asking, verdict="rejected").all(".needs-you") == []
    assert plan.answer(plan.ask_approval(request="Another way."), verdict="approved").status == 422


def test_the_same_request_after_request_changes_can_be_answered(plan):
    plan.answer(plan.ask_approval(), verdict="changes_requested", text="Not at night.")
    again = plan.ask_approval()
    assert again.text("#ask h2") == "Your approval is needed"
    assert plan.answer(again, verdict="approved").text("#ask h2") == "Approved"


@pytest.mark.parametrize(("first", "then"), [("rejected", "approved"), ("approved", "rejected")])
def test_a_decision_can_be_taken_back(plan, first, then):
    plan.answer(plan.ask_approval(), verdict=first)
    later = plan.patch(nextAction="Thinking it over.")
    assert later.all("[data-answer-again]")
    assert plan.answer(later, verdict=then).status == 200
    assert plan.agent.read(plan.id)["steps"][1]["approvalRequest"]["responseStatus"] == then


def test_no_comment_or_decision_is_refused_while_the_agent_writes(plan):
    def keep_writing():
        with Agent(plan.site.origin, plan.agent.persona) as agent:
            while not is_over.wait(0.02):
                agent.patch(plan.id, nextAction=unique("work"))

    page, is_over = plan.ask_approval(), threading.Event()
    with ThreadPoolExecutor() as pool:
        writing = pool.submit(keep_writing)
        try:
            results = [plan.site.submit(page, COMMENT, text=f"Comment {number}").status for number in range(10)]
            results.append(plan.answer(page, verdict="approved").status)
        finally:
            is_over.set()
    writing.result()
    assert results == [200] * 11
    assert len(plan.feedback) == 11


def test_the_files_of_a_comment_can_be_opened(plan):
    plan.comment("See these.", files=[("files", (name, name.encode())) for name in ("a.txt", "图.html")])
    links = until(lambda: plan.panel().all("#thread .file a"))
    opened = [plan.site.http.get(each["href"]) for each in links]
    assert [each.text for each in opened] == ["a.txt", "图.html"]
    assert {each.headers["Content-Type"] for each in opened} == {"application/octet-stream"}
