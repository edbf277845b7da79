"""A user's decisions and answers, as feedback that both Managers accept.

Neither has a call to approve or reject, and the newer one gives both the same status. So the verdict
is the first line of the feedback's text, in fixed words that an agent, a person and a program all read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

import msgspec

from rabisite.manager import decoding, wire
from rabisite.manager.api import Fresh, key_of

TEXT_LIMIT = 2000  # in UTF-16 units, as a Manager counts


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


class Ask(wire.Wire, frozen=True):
    """All that a plan asks of the user at one step: an approval, questions, or both."""

    step_id: str
    step_title: str = ""
    request: wire.ApprovalRequest | None = None
    questions: tuple[wire.Question, ...] = ()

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
        # The answer to a request is no part of what was asked.
        return Ask(step.id, step.title, msgspec.structs.replace(request, response_status=""), step.questions)
    if gate.enabled:
        return Ask(step.id, step.title, wire.ApprovalRequest(), step.questions)
    return Ask(step.id, step.title, None, step.questions) if step.questions and not step.done else None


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
    parts = [HEADLINES[verdict] if verdict else ""]
    for question in ask.questions:
        answer = answers.get(question.id, Answer())
        labels = [option.label or option.id for option in question.options if option.id in answer.option_ids]
        if said := [*labels, *filter(None, [answer.text])]:
            parts.append("\n".join([f"**{question.prompt}**", *said]))
    return "\n\n".join(filter(None, [*parts, note]))


def length(text: str) -> int:
    return len(text.encode("utf-16-le", errors="replace")) // 2


def answer_body(
    fresh: Fresh, ask: Ask, verdict: Verdict | None, note: str, answers: Mapping[str, Answer]
) -> dict[str, Any]:
    body: dict[str, Any] = {"kind": "guidance", "text": compose(ask, verdict, note, answers)}
    if verdict:
        body |= {"kind": "approval_suggestion", "stepId": ask.step_id}
    # The newer Manager refuses a form with a question left open, and takes plain text instead.
    if fresh.etag and all(is_complete(each, answers.get(each.id, Answer())) for each in ask.questions):
        body["formData"] = _form_data(fresh, ask, verdict, note, answers)
    return body


def _form_data(
    fresh: Fresh, ask: Ask, verdict: Verdict | None, note: str, answers: Mapping[str, Answer]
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
