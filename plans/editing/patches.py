"""The write that gives a plan a new outline, and leaves all else as the agent wrote it. Pure."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from django.utils.translation import gettext as _

from plans.editing import outlines
from plans.editing.outlines import Outline, OutlineStep
from rabisite.manager import Author, FetchedPlan
from rabisite.runtime.strings import Json

_AT_A_GATE = ("approval", "approved")


def for_outline(
    author: Author, fresh: FetchedPlan, wanted: Outline, gates: Collection[str], earlier: Mapping[str, Any]
) -> Json:
    """`gates` are the ids of the steps that lack their approval. `earlier` is the plan that an Undo goes back to."""
    now = outlines.of(fresh.plan)
    body: Json = {}
    if wanted.title != now.title:
        body["title"] = wanted.title
    if wanted.goal != now.goal:
        body["focus"] = wanted.goal
    if list(wanted.steps.items()) == list(now.steps.items()) and wanted.standing == now.standing:
        return body
    stored, former = _steps_by_id(fresh.raw), _steps_by_id(earlier)
    steps = [
        _step(author, each, now.steps.get(key), stored.get(key) or former.get(key, {"id": key}), former.get(key, {}))
        for key, each in wanted.steps.items()
    ]
    gated = _gated_afterwards(now, wanted, gates)
    current = _current_step(fresh.plan.current_step_id, now, wanted, gated)
    body |= author.standing_at(steps, current)
    del body["status"]
    was_held = fresh.plan.current_step_id in gates
    if role := _role_after(fresh, now, wanted, current, is_held=current in gated, was_held=was_held):
        body["status"] = author.status(role)
    if (now.standing, wanted.standing) != ("active", "active") and earlier.get("currentStepId", "") == current:
        body |= {"status": earlier["status"]} if earlier.get("status") else {}  # A pause had hidden which one it was.
    if "archived" in (now.standing, wanted.standing):
        body |= author.archiving(is_archived=wanted.standing == "archived", is_finished=not current)
    return body


def _gated_afterwards(now: Outline, wanted: Outline, gates: Collection[str]) -> list[str]:
    """The steps that will lack their approval. One that is changed loses the approval that it had."""
    asking = {key: step for key, step in wanted.steps.items() if step.asks and step.state == "open"}
    return [key for key, step in asking.items() if key in gates or step != now.steps.get(key)]


def _steps_by_id(plan: Mapping[str, Any]) -> dict[str, Json]:
    """As the Manager gave them, with the fields that the site does not know: a PATCH replaces the list whole."""
    return {each["id"]: copy.deepcopy(each) for each in plan.get("steps") or ()}


def _step(author: Author, wanted: OutlineStep, now: OutlineStep | None, stored: Json, former: Json) -> Json:
    if wanted == now:
        return stored | ({"completedAt": stored.get("completedAt") or author.now} if wanted.state != "open" else {})
    title = wanted.stored_title
    step: Json = stored | {"title": title, "detail": wanted.detail}
    request = step.pop("approvalRequest", None) or former.get("approvalRequest")
    if wanted.state != "open":  # A person who finishes a step needs nobody's approval for that.
        step["completedAt"] = step.get("completedAt") or author.now
        if not (now and now.asks and request and request.get("responseStatus") == "approved"):
            return step
        if (title, wanted.detail) == (stored.get("title"), now.detail):
            return step | {"approvalRequest": request}
        return step | {"id": outlines.id_without_approval(step["id"], wanted)}
    step.pop("completedAt", None)
    if wanted.asks and request:  # An approval covered the old text, and doing the step once.
        step["approvalRequest"] = request | {"responseStatus": "pending", "requestedAt": author.now}
    elif wanted.asks:
        step["approvalRequest"] = author.approval({"request": _("May the agent begin this step?")}, "rabisite-edit")
    return step


def _current_step(current: str, now: Outline, wanted: Outline, gated: Collection[str]) -> str:
    """The agent stays on its step, unless that is over, or the user has put another step or a gate first."""
    is_still_open = current in wanted.steps and wanted.steps[current].state == "open"
    if not (is_still_open and wanted.first_open == now.first_open):
        return wanted.first_open
    return next(key for key in wanted.steps if key == current or key in gated)


def _role_after(
    fresh: FetchedPlan, now: Outline, wanted: Outline, current: str, *, is_held: bool, was_held: bool
) -> str:
    """That of the new status. Empty where the old one still fits."""
    if wanted.standing == "archived":
        return ""
    if wanted.standing != "active":
        return wanted.standing if wanted.standing != now.standing else ""
    if not current:
        return "completed" if wanted.steps or now.standing != "active" or was_held else ""
    step, role = wanted.steps[current], fresh.plan.presentation.role
    is_resumed = now.standing != "active" or role == "completed"
    has_moved = current != fresh.plan.current_step_id
    if is_held:
        return "approval" if has_moved or is_resumed or step != now.steps.get(current) else ""
    has_left_its_gate = was_held or (role in _AT_A_GATE and (has_moved or not step.asks))
    return "execution" if is_resumed or has_left_its_gate else ""
