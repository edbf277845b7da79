"""A user's decisions and answers, as feedback that both Managers accept.

Neither has a call to approve or reject, and the newer one gives both the same status. So the verdict
is the first line of the feedback's text, in fixed words that an agent, a person and a program all read.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec
from django.utils.text import Truncator

from rabisite.manager import decoding, wire
from rabisite.manager.api import FetchedPlan, key_of

TEXT_LIMIT = 2000  # in UTF-16 units, as a Manager counts
OWN_PREFIX = "rs-"  # of the ids of feedback that is written on this site


class Verdict(StrEnum):
    APPROVED = "approved"
    CHANGES_REQUESTED = "changes_requested"
    REJECTED = "rejected"


HEADLINES = {
    Verdict.APPROVED: "Decision: approved / 批准",
    Verdict.CHANGES_REQUESTED: "Decision: changes requested / 要求修改",
    Verdict.REJECTED: "Decision: rejected / 拒绝",
}
_BY_HEADLINE = {headline: verdict for verdict, headline in HEADLINES.items()}
_DEFAULT_QUESTION = "approval-decision"
_QUOTE_LIMITS = (TEXT_LIMIT, 120, 20)


class Ask(wire.Wire, frozen=True):
    """All that a plan asks of the user at one step: an approval, questions, or both."""

    step_id: str
    step_title: str = ""
    request: wire.ApprovalRequest | None = None
    questions: tuple[wire.Question, ...] = ()
    step_detail: str = ""  # An approval covers it. A question does not.

    @property
    def fingerprint(self) -> str:
        return key_of(self)[:12]

    @property
    def requested(self) -> datetime | None:
        return decoding.moment(self.request.requested_at) if self.request else None


@dataclass(frozen=True)
class Answer:
    option_ids: tuple[str, ...] = ()
    text: str = ""


def ask_of(plan: wire.Plan) -> Ask | None:
    gate = plan.presentation.approval
    step = plan.step(gate.step_id or plan.current_step_id)
    if step is None:
        return None
    request = step.approval_request
    if request and (gate.state != "none" or (not step.done and request.response_status != "cancelled")):
        return Ask(step.id, step.title, _unanswered(request), step.questions, step.detail)
    if gate.enabled:
        return Ask(step.id, step.title, wire.ApprovalRequest(), step.questions, step.detail)
    return Ask(step.id, step.title, None, step.questions) if step.questions and not step.done else None


def ask_at(step: wire.Step) -> Ask:
    """What any step asks, whether or not the plan stands there."""
    if step.approval_request is None:
        return Ask(step.id, step.title, None, step.questions)
    return Ask(step.id, step.title, _unanswered(step.approval_request), step.questions, step.detail)


def _unanswered(request: wire.ApprovalRequest) -> wire.ApprovalRequest:
    """The request without its answer, which must not change its fingerprint."""
    return msgspec.structs.replace(request, response_status="")


def split(record: wire.Feedback) -> tuple[Verdict | None, str]:
    """A user's verdict, if this feedback holds one, and the rest of its text."""
    if record.kind != "approval_suggestion" or record.author != "user":
        return None, record.text
    form = record.form_data or {}
    for text in (record.text, form.get("text")):
        headline, _, rest = str(text).strip().partition("\n")
        if verdict := _BY_HEADLINE.get(headline.strip()):
            return verdict, rest.strip() if text is record.text else record.text
    match form:
        case {"answers": {"approval-decision": {"optionId": "execute"}}}:
            return Verdict.APPROVED, record.text
        case {"answers": {"approval-decision": {"optionId": "suggest"}}}:
            return Verdict.CHANGES_REQUESTED, record.text
    return None, record.text


def approves(record: wire.Feedback) -> bool:
    return split(record)[0] is Verdict.APPROVED


def could_decide(body: Mapping[str, Any]) -> bool:
    """Whether feedback with this body could be read back as the user's decision or answer."""
    if body.get("author") in ("agent", "system"):
        return False
    text = str(body.get("text"))
    # Rabi rewrites an id's punctuation as hyphens, and drops it at the start.
    has_own_id = re.sub(r"[\W_]+", "-", str(body.get("feedbackId"))).lstrip("-").startswith(OWN_PREFIX)
    return has_own_id or bool(body.get("formData")) or any(each in text for each in _BY_HEADLINE)


def answer_to(step: wire.Step | None, feedback: Sequence[wire.Feedback]) -> wire.Feedback | None:
    """The user's latest answer since the step's request was made; without a step, their latest of all."""
    since = Ask(step.id, request=step.approval_request).requested if step else None
    for each in feedback:
        is_its = step is None or each.step_id == step.id
        is_in_time = not (since and each.created) or each.created >= since
        if each.author == "user" and each.kind == "approval_suggestion" and is_its and is_in_time:
            return each
    return None


def is_complete(question: wire.Question, answer: Answer) -> bool:
    chosen = [option for option in question.options if option.id in answer.option_ids]
    if len(chosen) != len(answer.option_ids):
        return False
    if len(chosen) > 1 and (not question.multiple or any(option.exclusive for option in chosen)):
        return False
    if not chosen:
        return not question.require_option and (bool(answer.text) or not question.required)
    return bool(answer.text) or not any(option.requires_text for option in chosen)


def compose(ask: Ask, verdict: Verdict | None, note: str, answers: Mapping[str, Answer]) -> str:
    """The agent's own prompts and labels are shortened if need be, so that they never crowd the user's words out."""
    for limit in _QUOTE_LIMITS:
        parts = [HEADLINES[verdict] if verdict else ""]
        parts += [_answer_text(each, answers.get(each.id, Answer()), limit) for each in ask.questions]
        text = "\n\n".join(filter(None, [*parts, note]))
        if length(text) <= TEXT_LIMIT:
            break
    return text


def _answer_text(question: wire.Question, answer: Answer, limit: int) -> str:
    chosen = [option for option in question.options if option.id in answer.option_ids]
    lines = [_quoted(option.label or option.id, option.id, limit) for option in chosen]
    if answer.text:
        lines.append(answer.text)
    if not lines:
        return ""
    return f"Q: {_quoted(question.prompt, question.id, limit)}\nA: " + "\n".join(lines)


def _quoted(text: str, its_id: str, limit: int) -> str:
    """A text that is cut may read like another, so its id goes with it."""
    return text if len(text) <= limit else f"{Truncator(text).chars(limit, truncate='…')} ({its_id[:limit]})"


def length(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def answer_body(
    fresh: FetchedPlan, ask: Ask, verdict: Verdict | None, note: str, answers: Mapping[str, Answer]
) -> dict[str, Any]:
    body: dict[str, Any] = {"kind": "guidance", "text": compose(ask, verdict, note, answers)}
    # Rabi takes guidance only on a running plan, but feedback on a step in any state.
    if verdict or not fresh.plan.accepts_guidance:
        body |= {"kind": "approval_suggestion", "stepId": ask.step_id}
    # The newer Manager takes a form only where its own page would offer one, and whole. Plain text always does.
    step = fresh.plan.step(ask.step_id)
    is_offered = fresh.plan.presentation.approval.enabled if verdict else fresh.plan.accepts_guidance
    is_whole = step and all(is_complete(each, answers.get(each.id, Answer())) for each in step.questions)
    if fresh.etag and is_offered and is_whole:
        body["formData"] = _form_data(fresh, ask, verdict, note, answers)
    return body


def _form_data(
    fresh: FetchedPlan, ask: Ask, verdict: Verdict | None, note: str, answers: Mapping[str, Answer]
) -> dict[str, Any]:
    # Untyped on purpose: the Manager compares the echo with its own, field for field and in order.
    step = next(each for each in fresh.raw["steps"] if isinstance(each, dict) and each.get("id") == ask.step_id)
    given: dict[str, Any] = {}
    for question in ask.questions:
        answer = answers.get(question.id, Answer())
        entry: dict[str, Any] = {"text": answer.text} if answer.text else {}
        if answer.option_ids:
            entry |= {"optionIds": answer.option_ids} if question.multiple else {"optionId": answer.option_ids[0]}
        if entry:
            given[f"question:{question.id}" if verdict else question.id] = entry
    form = {"questions": step.get("questions") or [], "answers": given, "text": note}
    if verdict:
        form["text"] = "\n\n".join(filter(None, [HEADLINES[verdict], note]))
        if "approvalRequest" in step:
            form["approvalContract"] = step["approvalRequest"]
        if not any(question.options for question in ask.questions):
            suggestion = {"optionId": "suggest", "text": HEADLINES[verdict]}
            given[_DEFAULT_QUESTION] = {"optionId": "execute"} if verdict is Verdict.APPROVED else suggestion
    return form
