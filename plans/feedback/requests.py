"""The requests that a plan makes, and where each stands. Pure.

An answer's feedback id lists the fingerprints of the requests that it covers. So the Manager's own thread says
what was decided, and no answer carries over to another text.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from msgspec.structs import replace

from plans.models import PlanRequest
from rabisite import manager
from rabisite.manager import decisions, wire
from rabisite.manager.decisions import OWN_PREFIX, Ask, Verdict

State, Kind = PlanRequest.State, PlanRequest.Kind
Thread = Sequence[wire.Feedback]  # newest first

# Rabi keeps 100 characters of an id: enough for an approval and five questions.
_FINGERPRINT_LENGTH = 10
_ANSWER_ID = re.compile(rf"{OWN_PREFIX}[0-9a-f]{{20}}-for-([0-9a-f-]+)")
_VERDICTS = {each.value for each in Verdict}


def parts_of(ask: Ask) -> list[Ask]:
    """The approval, if there is one, and then each question."""
    approval = [replace(ask, questions=())] if ask.request else []
    return approval + [Ask(ask.step_id, questions=(each,)) for each in ask.questions]


def fingerprint_of(part: Ask) -> str:
    return part.fingerprint[:_FINGERPRINT_LENGTH]


def answer_id(key: str, covered: Iterable[Ask]) -> str:
    return f"{OWN_PREFIX}{key[:20]}-for-" + "-".join(map(fingerprint_of, covered))


def covered_by(record: wire.Feedback) -> list[str]:
    """The fingerprints in the id of an answer that was given on this site."""
    found = _ANSWER_ID.fullmatch(record.id)
    return found[1].split("-") if found and record.author == "user" else []


def reply_to(record: wire.Feedback, feedback: Thread) -> wire.Feedback | None:
    return next((each for each in feedback if each.id == f"response-{record.id}"), None)


def later_verdicts(record: wire.Feedback, feedback: Thread) -> set[Verdict]:
    """For a decision: those that the user has given on its step since."""
    if not decisions.split(record)[0] or all(each.id != record.id for each in feedback):
        return set()
    later = takewhile(lambda each: each.id != record.id, feedback)
    return {verdict for each in later if each.step_id == record.step_id and (verdict := decisions.split(each)[0])}


def of_plan(plan: wire.Plan, feedback: Thread) -> list[PlanRequest]:
    return [request for step in plan.steps for request in at_step(plan, step, feedback)]


def at_step(plan: wire.Plan, step: wire.Step, feedback: Thread) -> list[PlanRequest]:
    current = decisions.ask_of(plan)
    is_reached = current is not None and current.step_id == step.id
    ask = current if current and is_reached else decisions.ask_at(step)
    found = []
    for part in parts_of(ask):
        request = unsaved(part)
        request.answer = next((each for each in feedback if _covers(each, part, ask, plan)), None)
        if part.request:
            _settle_approval(request, step, plan, feedback)
        if request.answer:
            request.state = State.ANSWERED if request.answer.id.startswith(OWN_PREFIX) else State.ELSEWHERE
        elif request.verdict:
            request.state = State.ELSEWHERE
        elif step.done or plan.has_ended or (part.request and _recorded(step) == "cancelled"):
            request.state = State.WITHDRAWN
        else:
            request.state = State.OPEN if is_reached else State.AHEAD
        found.append(request)
    return found


def approval_at(plan: wire.Plan, step: wire.Step, feedback: Thread) -> PlanRequest | None:
    """The step's approval request, unless it has none or the agent has cancelled it."""
    if _recorded(step) == "cancelled":
        return None
    return next((each for each in at_step(plan, step, feedback) if each.kind == Kind.APPROVAL), None)


def unsaved(part: Ask) -> PlanRequest:
    kind = Kind.APPROVAL if part.request else Kind.QUESTION
    request = PlanRequest(fingerprint=fingerprint_of(part), kind=kind, content=wire.dump(part))
    request.ask = part
    return request


def is_untouched_since(plan: wire.Plan, record: wire.Feedback) -> bool:
    return bool(record.created and plan.updated and plan.updated <= record.created)


def _recorded(step: wire.Step) -> str:
    return step.approval_request.response_status if step.approval_request else ""


def _settle_approval(request: PlanRequest, step: wire.Step, plan: wire.Plan, feedback: Thread) -> None:
    """The user's answer counts first. On Rabi it is the agent that writes a verdict into the plan."""
    if (
        request.answer
        and request.ask.step_id == plan.current_step_id
        and _is_asked_again(request.answer, plan, feedback)
    ):
        request.answer = None
        return
    given = decisions.split(request.answer)[0] if request.answer else None
    if given:
        request.verdict = given.value
    elif _recorded(step) in _VERDICTS and not _is_rewritten(request, step, feedback):
        request.verdict = _recorded(step)


def _is_asked_again(answer: wire.Feedback, plan: wire.Plan, feedback: Thread) -> bool:
    """On Rabi the very same request can come back: the agent has replied to the answer, and the plan still asks."""
    reply = reply_to(answer, feedback)
    if not (reply and plan.presentation.approval.enabled):
        return False
    # An agent that acknowledges an approval may record it only afterwards.
    return not decisions.approves(answer) or not is_untouched_since(plan, reply)


def _is_rewritten(request: PlanRequest, step: wire.Step, feedback: Thread) -> bool:
    """Whether the verdict that the plan records was given here, on another text."""
    decided = [each for each in feedback if decisions.split(each)[0]]
    latest = decisions.answer_to(step, decided)
    covered = covered_by(latest) if latest else []
    return bool(covered) and request.fingerprint not in covered


def _covers(record: wire.Feedback, part: Ask, whole: Ask, plan: wire.Plan) -> bool:
    if record.author != "user":
        return False
    if covered := covered_by(record):
        return fingerprint_of(part) in covered
    if record.id.startswith(OWN_PREFIX):  # Format 1 named a step's requests together, and without its detail.
        return record.id.startswith(f"{OWN_PREFIX}{replace(whole, step_detail='').fingerprint}-")
    if part.request:
        return _decides_elsewhere(record, part, plan)
    return _answers_elsewhere(record, part.questions[0])


def _decides_elsewhere(record: wire.Feedback, part: Ask, plan: wire.Plan) -> bool:
    """Whether an answer given in Rabi decides this request: by its form, or else by its time."""
    if (record.kind, record.step_id) != ("approval_suggestion", part.step_id):
        return False
    if record.created and part.requested and record.created < part.requested:
        return False
    if echoed := manager.salvage((record.form_data or {}).get("approvalContract"), wire.ApprovalRequest):
        return replace(echoed, response_status="") == part.request
    return is_untouched_since(plan, record) or not plan.presentation.approval.enabled


def _answers_elsewhere(record: wire.Feedback, question: wire.Question) -> bool:
    match record.form_data:
        case {"questions": list(echoed), "answers": dict(answers)}:
            is_answered = question.id in answers or f"question:{question.id}" in answers
            return is_answered and question in (manager.salvage(each, wire.Question) for each in echoed)
    return False
