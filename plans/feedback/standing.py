"""What the step that a plan stands at asks of the user now. Pure."""

from dataclasses import dataclass

from django.utils.translation import gettext_lazy as _
from msgspec.structs import replace

from plans.feedback import requests
from plans.feedback.requests import Thread
from plans.models import PlanRequest
from rabisite.manager import decisions, wire
from rabisite.manager.decisions import Ask, Verdict

VERDICTS = {
    Verdict.APPROVED: _("Approved"),
    Verdict.CHANGES_REQUESTED: _("Changes requested"),
    Verdict.REJECTED: _("Rejected"),
}


@dataclass(frozen=True)
class StepRequests:
    ask: Ask  # What the form shows: the approval, with the open questions or else all of them.
    approval: PlanRequest | None
    open_questions: tuple[wire.Question, ...]
    answered_questions: tuple[wire.Question, ...]  # Those that the form leaves out.
    # It follows from the requests, never from the plan's status.
    can_answer: bool
    answer: wire.Feedback | None  # The user's latest answer, for as long as the agent has not reacted to it.
    # Names the latest answer at this step. A form sends it back, which tells a new answer from a repeat.
    after: str

    @property
    def needs_decision(self) -> bool:
        return self.can_answer and self.approval is not None and self.approval.is_open

    @property
    def needs_answers(self) -> bool:
        return self.can_answer and bool(self.open_questions)

    @property
    def needs_user(self) -> bool:
        return self.needs_decision or self.needs_answers

    @property
    def offers_decision(self) -> bool:
        """A question on an approved step does not put the approval up again."""
        return self.approval is not None and not (self.needs_answers and self.approval.is_approved)

    @property
    def verdict(self) -> str:
        return self.approval.verdict if self.approval else ""

    @property
    def verdict_name(self) -> str:
        return str(VERDICTS[Verdict(self.verdict)]) if self.verdict else ""

    @property
    def is_only_recorded(self) -> bool:
        """The plan holds a verdict that nobody gave in its thread."""
        return bool(self.approval and self.verdict and self.approval.answer is None)

    @property
    def seen(self) -> str:
        return wire.dump(self.ask)


def standing_of(plan: wire.Plan, feedback: Thread) -> StepRequests | None:
    ask = decisions.ask_of(plan)
    step = plan.step(ask.step_id) if ask else None
    if not (ask and step):
        return None
    present = requests.at_step(plan, step, feedback)
    approval = present[0] if ask.request else None
    answers = [each for each in feedback if _is_answer_at(each, step, present)]
    waiting = answers[0] if answers and _waits_for_agent(answers[0], present, plan, feedback) else None
    unanswered = tuple(each.ask.questions[0] for each in present if each.is_open and each is not approval)
    if waiting and decisions.split(waiting)[0] in (Verdict.CHANGES_REQUESTED, Verdict.REJECTED):
        # A rejection is complete without answers to the step's questions.
        open_questions: tuple[wire.Question, ...] = ()
    else:
        open_questions = unanswered
    is_asking = bool(open_questions) or (approval is not None and approval.is_open)
    shown = unanswered if is_asking else ask.questions
    is_incomplete = plan.presentation.approval.state == "incomplete" and ask.request is not None
    return StepRequests(
        ask=replace(ask, questions=shown),
        approval=approval,
        open_questions=open_questions,
        answered_questions=tuple(each for each in ask.questions if each not in shown),
        can_answer=not (step.done or plan.has_ended or is_incomplete),
        answer=None if is_asking else waiting,
        after=answers[0].id if answers else plan.created_at,
    )


def _is_answer_at(record: wire.Feedback, step: wire.Step, present: list[PlanRequest]) -> bool:
    is_on_step = (record.author, record.kind, record.step_id) == ("user", "approval_suggestion", step.id)
    return is_on_step or any(each.answer is record for each in present)


def _waits_for_agent(answer: wire.Feedback, present: list[PlanRequest], plan: wire.Plan, feedback: Thread) -> bool:
    if requests.reply_to(answer, feedback) or not any(each.answer is answer for each in present):
        return False
    if answer.delivery_status in ("pending", "failed", "withdrawn"):
        return True
    presentation = plan.presentation
    return presentation.approval.enabled or presentation.role == "approved" or requests.is_untouched_since(plan, answer)
