"""The write that gives a plan a new outline, and leaves all else as the agent wrote it. Pure."""

import copy
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from plans.editing import outlines
from plans.editing.outlines import Outline, OutlineStep
from rabisite.manager import Author, FetchedPlan, key_of

Json = dict[str, Any]

_AT_A_GATE = ("approval", "approved")


def for_outline(author: Author, fresh: FetchedPlan, wanted: Outline, held: str, earlier: Mapping[str, Any]) -> Json:
    """`held` is the current step's id, if that waits for approval. `earlier` is the plan that an Undo goes back to."""
    now = outlines.of(fresh.plan)
    body: Json = {}
    if wanted.title != now.title:
        body["title"] = wanted.title
    if wanted.goal != now.goal:
        body["focus"] = wanted.goal
    if list(wanted.steps.items()) == list(now.steps.items()) and wanted.standing == now.standing:
        return body
    if held and not _still_waits(wanted.steps.get(held)):
        text = _("“%(step)s” is not approved, so the plan must stay there. Approve it, reword it, or close the plan.")
        raise ValidationError(text % {"step": now.steps[held].title})
    stored, former = _steps_by_id(fresh.raw), _steps_by_id(earlier)
    steps = [
        _step(author, each, now.steps.get(key), stored.get(key) or former.get(key, {"id": key}), former.get(key, {}))
        for key, each in wanted.steps.items()
    ]
    current = held or _current_step(fresh.plan.current_step_id, now, wanted)
    body |= author.standing_at(steps, current)
    del body["status"]
    if role := _role_after(fresh, now, wanted, current, held):
        body["status"] = author.status(role)
    if (now.standing, wanted.standing) != ("active", "active") and earlier.get("currentStepId", "") == current:
        body |= {"status": earlier["status"]} if earlier.get("status") else {}  # A pause had hidden which one it was.
    if "archived" in (now.standing, wanted.standing):
        body |= author.archiving(is_archived=wanted.standing == "archived", is_finished=not current)
    return body


def _still_waits(step: OutlineStep | None) -> bool:
    return step is not None and step.asks and step.state == "open"


def _steps_by_id(plan: Mapping[str, Any]) -> dict[str, Json]:
    """As the Manager gave them, with the fields that the site does not know: a PATCH replaces the list whole."""
    return {each["id"]: copy.deepcopy(each) for each in plan.get("steps") or ()}


def _step(author: Author, wanted: OutlineStep, now: OutlineStep | None, stored: Json, former: Json) -> Json:
    if wanted == now:
        return stored | ({"completedAt": stored.get("completedAt") or author.now} if wanted.state != "open" else {})
    title = outlines.SKIPPED + wanted.title if wanted.state == "skipped" else wanted.title
    step: Json = stored | {"title": title, "detail": wanted.detail}
    request = step.pop("approvalRequest", None) or former.get("approvalRequest")
    if wanted.state != "open":  # A person who finishes a step needs nobody's approval for that.
        step["completedAt"] = step.get("completedAt") or author.now
        if not (now and now.asks and request and request.get("responseStatus") == "approved"):
            return step
        if (title, wanted.detail) == (stored.get("title"), now.detail):
            return step | {"approvalRequest": request}
        # An approval stays with its step's id, and must not seem to cover this other text.
        return step | {"id": f"step-{key_of(step['id'], title, wanted.detail)[:8]}"}
    step.pop("completedAt", None)
    if wanted.asks and request:  # An approval covered the old text, and doing the step once.
        step["approvalRequest"] = request | {"responseStatus": "pending", "requestedAt": author.now}
    elif wanted.asks:
        step["approvalRequest"] = author.approval({"request": _("May the agent begin this step?")}, "rabisite-edit")
    return step


def _current_step(current: str, now: Outline, wanted: Outline) -> str:
    """The agent stays on its step, unless that is over or the user has put another first."""
    is_still_open = current in wanted.steps and wanted.steps[current].state == "open"
    return current if is_still_open and wanted.first_open == now.first_open else wanted.first_open


def _role_after(fresh: FetchedPlan, now: Outline, wanted: Outline, current: str, held: str) -> str:
    """That of the new status. Empty where the old one still fits."""
    if wanted.standing == "archived":
        return ""
    if wanted.standing != "active":
        return wanted.standing if wanted.standing != now.standing else ""
    if not current:
        return "completed" if wanted.steps or now.standing != "active" else ""
    step, role = wanted.steps[current], fresh.plan.presentation.role
    is_resumed = now.standing != "active" or role == "completed"
    has_moved = current != fresh.plan.current_step_id
    if step.asks and (has_moved or step != now.steps.get(current) or (is_resumed and held)):
        return "approval"
    return "execution" if is_resumed or (has_moved and role in _AT_A_GATE) else ""
