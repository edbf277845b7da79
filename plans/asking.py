"""Where a plan's request to the user stands, and how a request changed. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import msgspec
from django.utils.translation import gettext_lazy as _

from rabisite.manager import decisions, wire
from rabisite.manager.decisions import Ask, Verdict
from rabisite.runtime import strings

OWN_PREFIX = "rs-"

VERDICTS = {
    Verdict.APPROVED: _("Approved"),
    Verdict.CHANGES_REQUESTED: _("Changes requested"),
    Verdict.REJECTED: _("Rejected"),
}
_FIELDS = {
    "request": _("Request"),
    "recommendation": _("Recommendation"),
    "reason": _("Reason"),
    "alternatives": _("Alternatives"),
    "files": _("Files"),
    "commands": _("Commands"),
    "changes": _("Outside changes"),
    "validation": _("Validation"),
    "rollback": _("Rollback"),
    "out_of_scope": _("Out of scope"),
    "approver": _("Approver"),
    "requested_at": _("Asked"),
}


@dataclass(frozen=True)
class Standing:
    ask: Ask
    can_answer: bool
    answer: wire.Feedback | None  # The user's answer, for as long as the agent has not reacted to it.
    verdict: str  # The answer's, else the one that the plan records.
    # Names the latest answer at this step. A form sends it back, which tells a new answer from a repeat.
    after: str

    @property
    def needs_user(self) -> bool:
        return self.can_answer and self.answer is None

    @property
    def verdict_name(self) -> str:
        return str(VERDICTS[Verdict(self.verdict)]) if self.verdict in VERDICTS else ""

    @property
    def seen(self) -> str:
        return wire.dump(self.ask)


@dataclass(frozen=True)
class Difference:
    what: str
    before: str
    after: str


def answer_id(ask: Ask, key: str) -> str:
    return f"{OWN_PREFIX}{ask.fingerprint}-{key[:20]}"


def standing_of(plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> Standing | None:
    ask = decisions.ask_of(plan)
    if ask is None:
        return None
    gate = plan.presentation.approval
    answers = [record for record in feedback if _is_at_step(record, ask)]
    answer = answers[0] if answers and _still_waits(answers[0], ask, plan, feedback) else None
    step = plan.step(ask.step_id)
    recorded = step.approval_request.response_status if step and step.approval_request else ""
    return Standing(
        ask=ask,
        can_answer=gate.enabled if ask.request else plan.accepts_guidance,
        answer=answer,
        verdict=(decisions.split(answer)[0] if answer else None) or recorded,
        after=answers[0].id if answers else plan.created_at,
    )


def _is_at_step(record: wire.Feedback, ask: Ask) -> bool:
    is_decision = record.kind == "approval_suggestion" and record.step_id == ask.step_id
    return record.author == "user" and (is_decision or record.id.startswith(answer_id(ask, "")))


def _still_waits(answer: wire.Feedback, ask: Ask, plan: wire.Plan, feedback: Sequence[wire.Feedback]) -> bool:
    if any(record.id == f"response-{answer.id}" for record in feedback):
        return False
    untouched = bool(answer.created and plan.updated and plan.updated <= answer.created)
    just_decided = plan.presentation.role == "approved"
    if not answer.id.startswith(OWN_PREFIX):  # Given in Rabi's own page; only its time ties it to a request.
        return untouched or just_decided
    if not answer.id.startswith(answer_id(ask, "")):
        return False
    return ask.request is None or plan.presentation.approval.enabled or untouched or just_decided


def differences(seen: Ask, now: Ask | None) -> list[Difference]:
    if now is None:
        return []
    pairs: list[tuple[Any, Any, Any]] = [(_("Step"), seen.step_title, now.step_title)]
    before, after = seen.request or wire.ApprovalRequest(), now.request or wire.ApprovalRequest()
    pairs += [(label, getattr(before, name), getattr(after, name)) for name, label in _FIELDS.items()]
    pairs.append((_("Questions"), seen.questions, now.questions))
    return [Difference(str(label), _plain(old), _plain(new)) for label, old, new in pairs if old != new]


def _plain(value: Any) -> str:
    items = value if isinstance(value, tuple) else (value,)
    return "\n".join(" · ".join(strings.within(msgspec.to_builtins(item), lambda key: key == "id")) for item in items)
