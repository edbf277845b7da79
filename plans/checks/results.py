"""Recording what a task's work comes to, each time that it is read."""

from pathlib import Path

from django.db import transaction

from plans.models import Branch, Task, TaskResult
from rabisite.machine import diffs, work
from rabisite.machine.git import Git
from rabisite.machine.review import Review
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue

_UNKNOWN = {"onto": "", "work_tree": "", "tree": "", "is_empty": False, "added": None, "removed": None}


def turn_of(task: Task) -> int | None:
    """Read it before the files, so that a turn which ends in between is not taken as read."""
    session = catalogue.find(task.session_id)
    return session.ended_seq if session else None


async def note_review(branch: Branch, found: Review, turn: int | None) -> None:
    tree = found.tree if found.has_target and not found.open_conflicts else ""
    values = {"onto": found.onto, "work_tree": found.work.tree, "tree": tree, "is_empty": found.is_empty}
    if await db.read(TaskResult.objects.filter(task=branch.task, turn=turn, **values).exists):
        return
    files = await in_thread(lambda: diffs.between(branch.place.repository, found.onto, found.tree))
    counts = {"added": sum(each.added for each in files), "removed": sum(each.removed for each in files)}
    await db.write(_store, branch.task, turn, values | counts)


async def note_checkout(task: Task, top: Path, turn: int | None) -> None:
    """Of a task without a worktree."""
    git = Git(top)
    tree = await in_thread(lambda: work.tree_of_files(git, beside=git.commit_id()))
    await db.write(_store, task, turn, _UNKNOWN | {"work_tree": tree, "tree": tree})


async def note_unreadable(task: Task, turn: int | None, *, is_empty: bool = False) -> None:
    await db.write(_store, task, turn, _UNKNOWN | {"is_empty": is_empty})


@transaction.atomic
def _store(task: Task, turn: int | None, values: dict[str, object]) -> None:
    values = values | {"turn": turn}
    is_news = not TaskResult.objects.filter(task=task, **values).exists()
    if is_news and Task.objects.filter(pk=task.pk).exists():
        # A check that the owner asked for before this turn is overtaken by the turn's own.
        TaskResult.objects.filter(task=task).exclude(turn=turn).update(is_check_wanted=False)
        TaskResult.objects.update_or_create(task=task, defaults=values)
        task.announce()
