"""The step that a session is on. Plans belong to a higher room, which says how to find theirs."""

from collections.abc import Callable
from typing import NamedTuple

from rabisite.manager import key_of
from rabisite.sessions.models import Session, Span


class SpanStep(NamedTuple):
    """In the names of a span's fields."""

    source: str = ""
    role_id: str = ""
    plan_id: str = ""
    step_id: str = ""
    step_title: str = ""

    @property
    def plan(self) -> "SpanStep":
        return SpanStep(self.source, self.role_id, self.plan_id)

    def is_that_of(self, span: Span) -> bool:
        return (self.role_id, self.plan_id, self.step_id) == (span.role_id, span.plan_id, span.step_id)


_finders: list[Callable[[Session], SpanStep | None]] = []


def register(finder: Callable[[Session], SpanStep | None]) -> None:
    _finders.append(finder)


def of(session: Session, so_far: Span | None = None) -> SpanStep:
    """`so_far` is the open span. The rest of a turn that finishes a plan still belongs to that plan."""
    for finder in _finders:
        if found := finder(session):
            return found
    if so_far and so_far.plan_id:
        return SpanStep(so_far.source, so_far.role_id, so_far.plan_id)
    if todo := session.todos.current:
        return SpanStep(step_id=key_of(todo.title)[:12], step_title=todo.title)
    return SpanStep()
