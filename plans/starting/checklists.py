"""A task's text as a plan: a title, a goal, and the steps of its Markdown checklist. Pure."""

import re
from dataclasses import dataclass

from rabisite.runtime import cleaning
from rabisite.sessions import titles

# Spaces, bullets and brackets may be those of a Chinese keyboard.
_ITEM = re.compile(r"\s*(?:(?:[-*+•－＊＋]|\d{1,3}[.)．）、])\s*)?[\[［【]\s?([xXｘＸ✓]?)\s?[\]］】](?![(:])(.*)")
_FENCE = re.compile(r"\s*(`{3,}|~{3,})[^`]*")
_HEADING = re.compile(r"#{1,6}\s")


@dataclass(frozen=True)
class ChecklistItem:
    text: str
    is_done: bool = False


@dataclass(frozen=True)
class TaskOutline:
    title: str
    goal: str
    steps: list[ChecklistItem]


def read(text: str) -> TaskOutline:
    """A text without a checklist is one step."""
    prose, steps, fence = [], [], ""
    for line in cleaning.lines(text).split("\n"):
        if (marks := _FENCE.fullmatch(line)) and marks[1].startswith(fence):
            fence = "" if fence else marks[1]
        item = None if fence else _ITEM.fullmatch(line)
        if item and item[2].strip():
            steps.append(ChecklistItem(item[2].strip(), is_done=bool(item[1])))
        else:
            prose.append(line)
    goal = "\n".join(prose).strip()
    first_line = goal.partition("\n")[0] or (steps[0].text if steps else "")
    title = titles.shortened(first_line.lstrip("# ") if _HEADING.match(first_line) else first_line)
    title = title or titles.shortened(goal)
    return TaskOutline(title, goal or title, steps or [ChecklistItem(title)])
