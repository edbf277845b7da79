"""An edit in words: for the agent, and for a conflict."""

from collections.abc import Iterator
from typing import Any

from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from plans.editing.outlines import Outline, OutlineStep
from rabisite.manager import decisions
from rabisite.runtime.merging import FieldDifference

STANDINGS = {
    "active": gettext_lazy("Active"),
    "paused": gettext_lazy("Paused"),
    "closed": gettext_lazy("Closed"),
    "archived": gettext_lazy("Archived"),
}
STEP_STATES = {"open": gettext_lazy("To do"), "done": gettext_lazy("Finished"), "skipped": gettext_lazy("Skipped")}

_NAME_LIMIT, _TEXT_LIMIT = 120, 800
_ROOM = decisions.TEXT_LIMIT - 200  # The rest is for the first and the last line.


def message(before: Outline, after: Outline) -> str:
    """One comment. What does not fit is left to the plan itself."""
    lines = [f"- {each}" for each in _changes(before, after)]
    if decisions.length("\n".join(lines)) > _ROOM or any("…”" in each for each in lines):
        while decisions.length("\n".join(lines)) > _ROOM:
            lines.pop()
        lines.append("- " + _("There is more. Read the plan."))
    return "\n".join([_("I edited the plan:"), *lines])


def put_in_words(conflict: FieldDifference, titles: dict[str, str]) -> None:
    """`titles` is by step."""
    names = {"title": _("Title"), "goal": _("Goal"), "standing": _("Status"), "order": _("Order of the steps")}
    conflict.label = names.get(conflict.path[0]) or _("Step") + f" · {titles[conflict.path[1]]}"
    conflict.mine, conflict.theirs = (_side(each, conflict.path, titles) for each in (conflict.mine, conflict.theirs))


def _side(value: Any, path: tuple[str, ...], titles: dict[str, str]) -> Any:
    match path:
        case ("standing",):
            return STANDINGS[value]
        case ("order",):
            return " → ".join(titles[each] for each in value)
        case ("steps", _key) if value is None:
            return _("Removed")
        case ("steps", _key):
            step = value[0] if isinstance(value, list) else value
            asks = (step["request"] or _("Ask me first")) if step["asks"] else ""
            return " · ".join(filter(None, [step["title"], str(STEP_STATES[step["state"]]), step["detail"], asks]))
        case ("steps", _key, "state"):
            return STEP_STATES[value]
    return value


def _changes(before: Outline, after: Outline) -> Iterator[str]:
    if after.standing != before.standing:
        yield {
            "active": _("The plan is active again."),
            "paused": _("I paused the plan. Do not work on it for now."),
            "closed": _("I closed the plan. Stop working on it."),
            "archived": _("I archived the plan. Stop working on it."),
        }[after.standing]
    if after.title != before.title:
        yield _("The title is now %(text)s.") % {"text": _quoted(after.title, _TEXT_LIMIT)}
    if after.goal != before.goal:
        yield _("The goal is now %(text)s.") % {"text": _quoted(after.goal, _TEXT_LIMIT)}
    for key, step in before.steps.items():
        if key not in after.steps:
            yield _("I removed the step %(step)s.") % {"step": _quoted(step.title)}
    for number, (key, step) in enumerate(after.steps.items(), 1):
        values = {"number": number, "step": _quoted(step.title, _TEXT_LIMIT), "text": _quoted(step.detail, _TEXT_LIMIT)}
        yield from (each % values for each in _of_a_step(before.steps.get(key), step))
    kept = [key for key in after.steps if key in before.steps]
    if kept != [key for key in before.steps if key in after.steps]:
        yield _("The order is now: %(steps)s.") % {
            "steps": ", ".join(_quoted(each.title) for each in after.steps.values())
        }


def _of_a_step(before: OutlineStep | None, step: OutlineStep) -> Iterator[str]:
    if before is None:
        yield _("I added step %(number)s, %(step)s.")
        before = OutlineStep(step.title)
    if step.title != before.title:
        yield _("Step %(number)s now reads %(step)s.")
    if step.detail and step.detail != before.detail:
        yield _("The detail of step %(number)s now reads %(text)s.")
    elif step.detail != before.detail:
        yield _("I removed the detail of step %(number)s, %(step)s.")
    if step.state != before.state:
        yield {
            "open": _("Step %(number)s, %(step)s, is to be done again."),
            "done": _("Step %(number)s, %(step)s, is finished."),
            "skipped": _("Skip step %(number)s, %(step)s."),
        }[step.state]
    if step.asks and not before.asks:
        yield _("Wait for my approval before you work on step %(number)s, %(step)s.")
    elif before.asks and not step.asks and step.state == "open":
        yield _("Step %(number)s, %(step)s, no longer needs my approval.")


def _quoted(text: str, limit: int = _NAME_LIMIT) -> str:
    return "“" + Truncator(" ".join(text.split())).chars(limit, truncate="…") + "”"
