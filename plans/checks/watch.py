"""The background job that reads a task's work when its agent rests, checks it, and sends a failure back."""

import asyncio
import contextlib
import time
from dataclasses import dataclass, field

from django.core.exceptions import ValidationError
from django.db.models import F, OuterRef, Q, Subquery
from django.utils import timezone, translation

from plans import topics
from plans.branches import reviewing, wording
from plans.cache import freshness
from plans.checks import checking, mending, results, verdicts
from plans.checks.verdicts import Verdict
from plans.models import CommandRun, Repository, Task
from plans.models.commands import scratch_folder
from plans.starting import rows
from plans.starting.rows import TaskRow
from rabisite.machine import folders, repositories
from rabisite.machine.git import Git, GitError
from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.racing import cancel_all
from rabisite.sessions.models import Session

_GATHER_SECONDS = 0.3
_LOOK_SECONDS = 3  # No notice comes when the user commits.
_IDLE_SECONDS = 20  # Nor when `rabisite repository` sets a command.
_REREAD_SECONDS = 60  # Nor when they edit a worktree, which takes longer to find.


@dataclass
class _Watch:
    # Those that this job runs, with their rows. A repository has one at a time, since its tests may share a port.
    checks: dict[str, tuple[int, asyncio.Task[None]]] = field(default_factory=dict)
    read_at: dict[int, float] = field(default_factory=dict)  # by task

    async def look(self) -> bool:
        """Returns whether anything can change without a notice."""
        await self.end_cut_off()
        watched = await db.read(_watched)
        tips = await in_thread(_tips_of_targets, watched)
        for row in watched:
            with translation.override(row.task.language):
                await self._look_after(row, tips.get(row.task.pk))
        return any(row.checks.command for row in watched)

    async def _look_after(self, row: TaskRow, tip: str | None) -> None:
        if self._must_be_read(row, tip):
            await read(row)
            self.read_at[row.task.pk] = time.monotonic()
            fresh: TaskRow | None = await db.read(rows.at, row.task.key)
            row = fresh or row
        run = row.checks.run
        if run and run.is_running:
            if _is_outdated(row, run):
                await db.write(checking.give_up, run)
        elif run and run.is_for_the_agent and row.checks.verdict != Verdict.FAILED:
            await db.write(mending.cancel, run)
        elif not _rests(row):
            return
        elif run and run.is_for_the_agent:
            await mending.send_when_free(run)
        elif row.checks.verdict == Verdict.DUE:
            await self._check(row.task)

    async def _check(self, task: Task) -> None:
        if task.repository_key not in self.checks and (run := await db.write(checking.claim, task)):
            self.checks[task.repository_key] = run.pk, tasks.spawn(checking.carry_out(run))

    def _must_be_read(self, row: TaskRow, tip: str | None) -> bool:
        result = row.checks.result
        if not _rests(row):
            return False
        if result is None or result.is_behind(row.session):
            return True
        if tip and result.onto and tip != result.onto:
            return True
        if tip == "" and result.tree:  # Its target is gone.
            return True
        if row.branch is None and row.checks.goes_to_the_agent:  # The check itself may have left files there.
            return False
        says_something = row.checks.verdict in (Verdict.PASSED, Verdict.FAILED)
        may_be_mended = bool(tip) and not (result.tree or result.is_empty)  # It was in conflict, or could not be read.
        is_stale = time.monotonic() - self.read_at.get(row.task.pk, float("-inf")) > _REREAD_SECONDS
        return is_stale and (says_something or may_be_mended)

    async def end_cut_off(self) -> None:
        for repository, (_pk, each) in list(self.checks.items()):
            if each.done():
                del self.checks[repository]
                each.result()
        own = [pk for pk, _each in self.checks.values()]
        running = CommandRun.objects.filter(kind=CommandRun.Kind.CHECK, state=CommandRun.State.RUNNING)
        for run in await db.read(list, running.exclude(pk__in=own).select_related("task")):
            await checking.end_cut_off(run)


async def run() -> None:
    watch = _Watch()
    try:
        with live.AfterPages(topics.TASKS, topics.ANY_SESSION, topics.RECEIPTS, topics.STATE) as notices:
            await watch.end_cut_off()  # git must forget their checkouts before the folder goes.
            with contextlib.suppress(OSError):
                await in_thread(folders.delete, scratch_folder())
            while True:
                is_needed_soon = await watch.look()
                await asyncio.sleep(_GATHER_SECONDS)
                await notices.take(_LOOK_SECONDS if is_needed_soon else _IDLE_SECONDS)
    finally:
        await cancel_all([each for _pk, each in watch.checks.values()])


async def read(row: TaskRow) -> None:
    """Bring its `TaskResult` up to date."""
    task, turn = row.task, await db.read(results.turn_of, row.task)
    top = await in_thread(repositories.top_of, task.folder)
    try:
        if row.branch:
            await reviewing.read(row.branch)
        elif top and row.checks.command:
            with wording.as_a_refusal():
                await results.note_checkout(task, top, turn)
        else:
            await results.note_unreadable(task, turn, is_empty=top is None)
    except ValidationError:  # Its page says why.
        await results.note_unreadable(task, turn)


def _watched() -> list[TaskRow]:
    """Those whose last turn is unread, and in a repository with a check, those whose work is open or fresh."""
    session = Session.objects.filter(session_id=OuterRef("session_id"))
    started = Task.objects.filter(source=freshness.read().source, state=Task.State.STARTED).annotate(
        turn=Subquery(session.values("ended_seq")), ended_at=Subquery(session.values("ended_at"))
    )
    is_fresh = Q(branch=None, ended_at__gt=timezone.now() - verdicts.FRESH_FOR)
    is_unread = Q(turn__isnull=False) & (Q(result__turn=None) | ~Q(result__turn=F("turn")))
    is_checked = Q(repository_key__in=Repository.objects.exclude(check_command="").values("key"))
    is_running = Q(pk__in=CommandRun.objects.filter(state=CommandRun.State.RUNNING).values("task"))
    has_work = Q(branch__has_worktree=True) | is_fresh
    wanted = has_work & (is_unread | is_checked) | is_running | Q(result__is_check_wanted=True)
    return rows.of(started.filter(wanted).order_by("-pk"))[::-1]


def _rests(row: TaskRow) -> bool:
    is_free = row.branch is None or (row.branch.has_worktree and not row.branch.action)
    return is_free and not row.is_working


def _is_outdated(row: TaskRow, run: CommandRun) -> bool:
    result = row.checks.result
    if row.is_working or (row.branch and not row.branch.has_worktree) or run.command != row.checks.command:
        return True
    return result is None or result.is_empty or result.tree != run.tree


def _tips_of_targets(watched: list[TaskRow]) -> dict[int, str]:
    """By task. git is asked once for each checkout."""
    by_checkout: dict[str, dict[str, str]] = {}
    tips = {}
    for row in watched:
        if row.branch and row.checks.command:
            if row.branch.checkout not in by_checkout:
                by_checkout[row.branch.checkout] = {}
                with contextlib.suppress(GitError):
                    by_checkout[row.branch.checkout] = Git(row.branch.place.checkout).branches()
            tips[row.task.pk] = by_checkout[row.branch.checkout].get(row.branch.target, "")
    return tips
