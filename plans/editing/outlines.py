"""The part of a plan that a person can edit, and how two versions of it become one. Pure."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from rabisite.manager import key_of, wire
from rabisite.runtime import merging

# No Manager has a state for a skipped step. It is a finished one whose title says so, which its agent can read too.
SKIPPED = "[skipped] "

Standing = Literal["active", "paused", "closed", "archived"]
StepState = Literal["open", "done", "skipped"]


class OutlineStep(wire.Wire, frozen=True, omit_defaults=False):
    title: str = ""
    detail: str = ""
    state: StepState = "open"
    asks: bool = False  # It has a request for approval.
    request: str = ""  # What that asks. A person cannot write one, but must not remove one that they have not seen.

    @property
    def texts(self) -> tuple[str, str]:
        return self.title, self.detail

    @property
    def stored_title(self) -> str:
        return SKIPPED + self.title if self.state == "skipped" else self.title


class Outline(wire.Wire, frozen=True, omit_defaults=False):
    title: str
    goal: str
    standing: Standing
    steps: dict[str, OutlineStep]  # by id, in order

    def is_same_as(self, other: "Outline") -> bool:
        return self == other and list(self.steps) == list(other.steps)

    @property
    def first_open(self) -> str:
        return next((key for key, each in self.steps.items() if each.state == "open"), "")


def of(plan: wire.Plan) -> Outline:
    return Outline(plan.title, plan.focus, _standing_of(plan), {each.id: _step_of(each) for each in plan.steps})


def merge(base: Outline, mine: Outline, theirs: Outline, accepted: str = "") -> tuple[Outline, merging.Merge]:
    """Both sides' changes since `base`, and mine where they conflict. `accepted` names the conflicts already seen."""
    shared = base.steps.keys() & mine.steps.keys() & theirs.steps.keys()

    clashing = {key for key in shared if _clash(base.steps[key], mine.steps[key], theirs.steps[key])}

    def values(outline: Outline) -> dict[str, Any]:
        found = {**msgspec.to_builtins(outline), "order": [each for each in outline.steps if each in shared]}
        for key in clashing:  # In a list it is one value, and is not merged field by field.
            found["steps"][key] = [found["steps"][key]]
        return found

    form = {"base": merging.begin(values(base)).base, "accepted": accepted}
    merged = merging.merge(form, values(mine), values(theirs))
    steps = {key: step[0] if key in clashing else step for key, step in merged.values["steps"].items()}
    order = woven(woven(merged.values["order"], list(theirs.steps)), list(mine.steps))
    ordered = {key: steps[key] for key in order if key in steps}
    return msgspec.convert(merged.values | {"steps": ordered}, Outline), merged


def steps_called_off(before: Outline, after: Outline) -> list[str]:
    """The ids of the steps that are no longer to be done as they stood."""
    is_over = after.standing in ("closed", "archived")
    found = []
    for key, step in before.steps.items():
        now = after.steps.get(key)
        if is_over or now is None or (now.texts, now.state) != (step.texts, step.state):
            found.append(key)
    return found


def id_without_approval(key: str, step: OutlineStep) -> str:
    """An approval stays with its step's id. So a step that is finished under another text gets a new one."""
    return f"step-{key_of(key, step.stored_title, step.detail)[:8]}"


def under_saved_ids(base: Outline, mine: Outline, theirs: Outline) -> tuple[Outline, Outline]:
    """`base` and `mine`, with the new ids that an earlier try of this save has given to steps."""
    new_ids = {key: id_without_approval(key, step) for key, step in mine.steps.items() if key not in theirs.steps}
    saved_ids = {key: new_id for key, new_id in new_ids.items() if new_id in theirs.steps}

    def renamed(outline: Outline) -> Outline:
        return replace(outline, steps={saved_ids.get(key, key): step for key, step in outline.steps.items()})

    return renamed(base), renamed(mine)


def as_saved(base: Outline, mine: Outline, theirs: Outline) -> Outline:
    """`mine`, with each changed step as an earlier try has stored it. Saving adds requests, and takes them off."""
    base, mine = under_saved_ids(base, mine, theirs)
    changed = [key for key, step in mine.steps.items() if step != base.steps.get(key)]
    stored = {key: theirs.steps[key] for key in changed if key in theirs.steps}
    return replace(mine, steps=mine.steps | stored)


def keeping_their_requests(base: Outline, mine: Outline, theirs: Outline) -> tuple[Outline, Outline]:
    """`base` and `mine` for an Undo, as if each request that the agent has made since had always been there."""
    asked = {key: step for key, step in theirs.steps.items() if key in base.steps and step.asks}
    asked = {key: step for key, step in asked.items() if step.request != base.steps[key].request}

    def with_requests(outline: Outline) -> Outline:
        kept = {
            key: replace(step, asks=True, request=asked[key].request)
            for key, step in outline.steps.items()
            if key in asked and key in mine.steps
        }
        return replace(outline, steps=outline.steps | kept)

    return with_requests(base), with_requests(mine)


def _clash(base: OutlineStep, mine: OutlineStep, theirs: OutlineStep) -> bool:
    """Whether two changes to different fields of a step make no sense together."""
    if mine == theirs or base.state != "open":
        return False
    is_gated = mine.asks and not base.asks
    if theirs.state != "open":  # The agent has done the old text, and has not asked.
        return mine.state == "open" and (mine.texts not in (base.texts, theirs.texts) or is_gated)
    has_new_request = theirs.asks and theirs.request != base.request
    if mine.state != "open":  # The user would finish a text, or pass a request, that they have not seen.
        return theirs.texts not in (base.texts, mine.texts) or has_new_request
    return has_new_request and base.asks and not mine.asks


def woven(order: Sequence[str], side: Sequence[str]) -> list[str]:
    """`order`, with each further step of `side` behind the one that it follows there."""
    keys = list(order)
    for place, key in enumerate(side):
        if key not in keys:
            keys.insert(keys.index(side[place - 1]) + 1 if place else 0, key)
    return keys


def _standing_of(plan: wire.Plan) -> Standing:
    if "archived" in plan.presentation.views:
        return "archived"
    if plan.presentation.role == "closed":
        return "closed"
    return "paused" if plan.is_set_aside else "active"


def is_skipped(step: wire.Step) -> bool:
    return step.done and step.title.startswith(SKIPPED)


def _step_of(step: wire.Step) -> OutlineStep:
    asks, request = step.approval_request is not None, _request_of(step)
    if is_skipped(step):
        return OutlineStep(step.title.removeprefix(SKIPPED), step.detail, "skipped", asks, request)
    return OutlineStep(step.title, step.detail, "done" if step.done else "open", asks, request)


def _request_of(step: wire.Step) -> str:
    if step.approval_request is None:
        return ""
    commands = (each.command for each in step.approval_request.commands)
    return " · ".join([step.approval_request.request, *commands])
