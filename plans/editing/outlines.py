"""The part of a plan that a person can edit, and how two versions of it become one. Pure."""

from collections.abc import Sequence
from typing import Any, Literal

import msgspec

from rabisite.manager import wire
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

    def values(outline: Outline) -> dict[str, Any]:
        return {**msgspec.to_builtins(outline), "order": [each for each in outline.steps if each in shared]}

    form = {"base": merging.begin(values(base)).base, "accepted": accepted}
    merged = merging.merge(form, values(mine), values(theirs))
    steps = merged.values["steps"]
    order = _woven(_woven(merged.values["order"], list(theirs.steps)), list(mine.steps))
    ordered = {key: steps[key] for key in order if key in steps}
    return msgspec.convert(merged.values | {"steps": ordered}, Outline), merged


def _woven(order: Sequence[str], side: Sequence[str]) -> list[str]:
    """`order`, with each further step of `side` behind the one that it follows there."""
    woven = list(order)
    for place, key in enumerate(side):
        if key not in woven:
            woven.insert(woven.index(side[place - 1]) + 1 if place else 0, key)
    return woven


def _standing_of(plan: wire.Plan) -> Standing:
    if "archived" in plan.presentation.views:
        return "archived"
    if plan.presentation.role == "closed":
        return "closed"
    return "paused" if plan.is_set_aside else "active"


def _step_of(step: wire.Step) -> OutlineStep:
    asks = step.approval_request is not None
    if step.done and step.title.startswith(SKIPPED):
        return OutlineStep(step.title.removeprefix(SKIPPED), step.detail, "skipped", asks)
    return OutlineStep(step.title, step.detail, "done" if step.done else "open", asks)
