"""An agent's own to-do list. The site shows it as a plan, and never changes it. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

Stored = list[dict[str, str]]

DONE, CURRENT, OPEN = "completed", "in_progress", "pending"

_LIMIT, _TITLE_LIMIT = 100, 300


@dataclass(frozen=True)
class Todo:
    id: str
    title: str
    status: str

    @property
    def is_done(self) -> bool:
        return self.status == DONE


class TodoList(tuple[Todo, ...]):
    @property
    def done_count(self) -> int:
        return sum(each.is_done for each in self)

    @property
    def open(self) -> list[Todo]:
        return [each for each in self if not each.is_done]

    @property
    def current(self) -> Todo | None:
        """The one that the agent is on, or else the next."""
        begun = [each for each in self if each.status == CURRENT]
        return next(iter(begun or self.open), None)


def load(stored: Stored) -> TodoList:
    return TodoList(Todo(**each) for each in stored)


def from_items(items: Any) -> Stored:
    """A whole list, in any agent's spelling."""
    if not isinstance(items, list):
        return []
    found = []
    for place, item in enumerate(items, 1):
        if isinstance(item, dict) and (title := _title_in(item)):
            status = item.get("status")
            if status not in (DONE, CURRENT):
                status = OPEN
            found.append({"id": str(item.get("id", place))[:40], "title": title, "status": str(status)})
    return _latest(found)


def _title_in(item: Mapping[str, Any]) -> str:
    texts = (item.get(name) for name in ("subject", "step", "content", "title"))
    text = next((each for each in texts if isinstance(each, str)), "")
    return " ".join(text[:_TITLE_LIMIT].split())


def _latest(items: Stored) -> Stored:
    """Over the limit, finished ones go first, so that an open one is never taken for done."""
    finished = [each for each in items if each["status"] == DONE]
    dropped = {id(each) for each in finished[: max(0, len(items) - _LIMIT)]}
    return [each for each in items if id(each) not in dropped][:_LIMIT]
