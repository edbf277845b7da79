"""What Claude Code's tools do to its to-do list. Pure."""

from collections.abc import Iterator
from typing import Any

from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.todos import Stored


def after(tool: str, given: Json, result: Any, stored: Stored) -> Stored:
    match tool, result:
        case "TodoWrite", _:
            return todos.from_items(given.get("todos"))
        case "TaskCreate", {"task": {"id": task_id}}:
            if all(each["id"] != str(task_id) for each in stored):
                return todos.from_items([*stored, {**given, "id": task_id}])
        case "TaskUpdate", {"success": False}:
            pass
        case "TaskUpdate", _:
            return todos.from_items(list(_updated(stored, given)))
    return stored


def _updated(stored: Stored, change: Json) -> Iterator[Json]:
    for each in stored:
        if each["id"] != str(change.get("taskId")):
            yield each
        elif change.get("status") != "deleted":
            yield each | {name: change[name] for name in ("subject", "status") if name in change}
