"""A plan's steps, or the agent's own to-dos, in the few words that fit beside a conversation."""

from dataclasses import dataclass

from django.utils.translation import gettext as _

from rabisite.manager import wire
from rabisite.sessions.todos import TodoList


@dataclass(frozen=True)
class StepLine:
    title: str
    is_done: bool
    is_current: bool
    asks: bool = False  # It needs an approval that is still to come.


@dataclass(frozen=True)
class StepList:
    title: str
    lines: list[StepLine]

    @property
    def done(self) -> int:
        return sum(each.is_done for each in self.lines)

    @property
    def total(self) -> int:
        return len(self.lines)


def of_plan(plan: wire.Plan) -> StepList | None:
    lines = []
    for step in plan.steps:
        is_current = step.id == plan.current_step_id
        asks = bool(step.approval_request) and not (step.done or is_current)
        lines.append(StepLine(step.title, step.done, is_current, asks))
    return StepList(plan.name, lines) if lines else None


def of_todos(todos: TodoList) -> StepList | None:
    current = todos.current
    lines = [StepLine(each.title, each.is_done, each is current) for each in todos]
    return StepList(_("The agent's own list"), lines) if lines else None
