"""From what someone wrote to the plan that is stored. Pure: admin and HTTP both come through here."""

from collections import Counter
from collections.abc import Mapping
from datetime import UTC, datetime
from itertools import count
from typing import Any

from django.utils.text import slugify
from django.utils.translation import gettext as _
from msgspec.structs import replace

from rabisite import manager
from rabisite.builtin import catalogue as statuses
from rabisite.builtin import documents, gate
from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.documents import Document, StoredStep
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import StatusRole
from rabisite.manager import wire
from rabisite.runtime import cleaning

# Written by the Manager, or handled apart. A plan that was read may be sent back whole.
_NOT_WRITTEN = ("id", "attachments", "createdAt", "updatedAt", "completedAt")
_DONE_WORDS = ("已完成", "完成", "done", "completed")


def stamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def new_id(title: str, suffix: str) -> str:
    return "-".join(filter(None, ["plan", slugify(title, allow_unicode=True)[:60].strip("-"), suffix]))


def apply(
    before: Document | None, changes: Mapping[str, Any], catalogue: Catalogue, now: datetime, *, by_person: bool = False
) -> Document:
    """A shallow merge, as in Rabi: a list is replaced whole, and null clears a field."""
    time = stamp(now)
    written = {name: value for name, value in changes.items() if name not in _NOT_WRITTEN}
    merged = (documents.as_json(before) if before else {"id": changes.get("id")}) | written
    plan = documents.checked(merged | _from_rabi_fields(written, time), Document)
    if not plan.title.strip():
        raise Refusal("A plan needs a title.")
    status = catalogue.named(plan.status) if plan.status else catalogue.with_role(StatusRole.ANALYSIS)
    plan = replace(
        plan,
        title=" ".join(plan.title.split()),
        status=status.key,
        keywords=tuple(dict.fromkeys(filter(None, (" ".join(each.split()) for each in plan.keywords)))),
        due_at=_due(plan.due_at),
        task_binding=_binding(plan.task_binding),
        secretary_binding=_binding(plan.secretary_binding),
        steps=_steps(before, plan, time, status.role if written.get("status") else "", by_person=by_person),
        created_at=before.created_at if before else time,
        completed_at=(plan.completed_at or time) if status.role == StatusRole.COMPLETED else "",
    )
    plan = _at_current_step(plan, named="currentStepId" in written, ended=status.role in statuses.TERMINAL, now=time)
    if len(wire.dump(plan).encode()) > documents.SIZE_LIMIT:
        raise Refusal(
            f"The plan is larger than {documents.SIZE_LIMIT // 1024} KiB. Put long texts in attachments.",
            _("The plan is larger than 512 KiB. Put long texts in attachments."),
        )
    return gate.enforce(before, plan, catalogue, by_person=by_person)


def _from_rabi_fields(written: Mapping[str, Any], now: str) -> dict[str, Any]:
    """Translate Rabi's ways of marking a plan as archived and a step as finished."""
    found: dict[str, Any] = {}
    if written.get("status") == statuses.ARCHIVED_WORD:
        found["archived"] = True
    elif "activationStatus" in written and "archived" not in written:
        found["archived"] = written["activationStatus"] == statuses.ARCHIVED_WORD
    if isinstance(steps := written.get("steps"), list):
        found["steps"] = [
            {"completedAt": now} | step
            if isinstance(step, dict) and str(step.get("status", "")).strip().lower() in _DONE_WORDS
            else step
            for step in steps
        ]
    return found


def _due(text: str) -> str:
    if not text.strip():
        return ""
    if moment := manager.moment(cleaning.narrow(text)):
        return stamp(moment)
    raise Refusal("dueAt must be an ISO 8601 time, such as 2027-01-31T17:00:00+08:00.")


def _binding(binding: documents.StoredBinding | None) -> documents.StoredBinding | None:
    if binding is None:
        return None
    return replace(binding, session_id=binding.session_id.strip(), workspace=cleaning.path(binding.workspace))


def _steps(
    before: Document | None, plan: Document, now: str, written_role: str, *, by_person: bool
) -> tuple[StoredStep, ...]:
    _refuse_repeats("step", [step.id for step in plan.steps if step.id])
    taken = {step.id for step in (*plan.steps, *(before.steps if before else ()))}
    free_ids = (name for number in count(1) if (name := f"step-{number}") not in taken)
    steps = []
    for step in plan.steps:
        if not step.title.strip():
            raise Refusal("Every step needs a title.")
        _check_questions(step)
        old = before.step(step.id) if before else None
        # Keep the first completion time. A value that is not a time means "now".
        completed = step.completed_at if manager.moment(step.completed_at) else now
        completed = (old.completed_at if old else "") or completed
        timed = replace(
            step,
            id=step.id or next(free_ids),
            started_at=old.started_at if old else "",
            # An agent that rewrites its steps does not know of the files that were recorded on them.
            resource_records=step.resource_records or (old.resource_records if old else ()),
            completed_at=completed if step.completed_at else "",
        )
        timed = replace(timed, questions=_dated_questions(old, timed, now))
        its_role = written_role if step.id == plan.current_step_id else ""
        steps.append(gate.carry_over(old, timed, now, its_role, by_person=by_person))
    return tuple(steps)


def _dated_questions(before: StoredStep | None, step: StoredStep, now: str) -> tuple[wire.Question, ...]:
    """A question keeps its time, and so its answer, until it is reworded or its step is reopened."""
    is_reopened = bool(before and before.completed_at and not step.completed_at)
    earlier = before.questions if before and not is_reopened else ()
    by_text = {each.undated: each for each in earlier}
    return tuple(by_text.get(each.undated) or replace(each, asked_at=now) for each in step.questions)


def _check_questions(step: StoredStep) -> None:
    _refuse_repeats("question", [question.id for question in step.questions])
    for question in step.questions:
        _refuse_repeats("option", [option.id for option in question.options])
        if not question.prompt.strip() or len(question.options) > 6:
            raise Refusal(
                f"Question {question.id!r} needs a prompt, and can have at most 6 options.",
                _("A question can have at most 6 options."),
            )
        if question.require_option and not question.options:
            raise Refusal(f"Question {question.id!r} requires an option but has none.")


def _refuse_repeats(what: str, ids: list[str]) -> None:
    for each, times in Counter(ids).items():
        if times > 1:
            raise Refusal(f"The {what} id {each!r} is used twice.")


def _at_current_step(plan: Document, *, named: bool, ended: bool, now: str) -> Document:
    """Unless the writer names one that is still open, the plan stands at its first open step."""
    current = plan.step(plan.current_step_id) if plan.current_step_id else None
    if named and plan.current_step_id and current is None:
        known = ", ".join(step.id for step in plan.steps)
        raise Refusal(f"currentStepId {plan.current_step_id!r} is not one of the steps ({known}).")
    if current is None or current.completed_at:
        current = next((step for step in plan.steps if not step.completed_at), None)
    if current and not named:  # A step that was reopened may need its approval again.
        current = next(
            (step for step in plan.steps[: plan.steps.index(current)] if gate.awaits_approval(step)), current
        )
    if ended and not gate.awaits_approval(current):
        current = None
    steps = tuple(replace(step, started_at=step.started_at or now) if step is current else step for step in plan.steps)
    return replace(plan, steps=steps, current_step_id=current.id if current else "")
