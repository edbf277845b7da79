"""What can be said of a task's checks, from the rows alone."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from enum import StrEnum

from django.db.models import Max, Q

from plans.models import CommandRun, Repository, Task, TaskResult
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

# Older work is checked only on request. Every commit of the user's would otherwise run the tests of each old task.
FRESH_FOR = timedelta(days=1)

State = CommandRun.State


class Verdict(StrEnum):
    NONE = "none"  # There is no check command, or nothing to check.
    UNCHECKED = "unchecked"
    DUE = "due"
    RUNNING = "running"
    PASSED = "passed"
    FAILED = "failed"
    OLDER = "older"  # The last result is for another tree, or another command.


@dataclass(frozen=True)
class Checks:
    verdict: Verdict
    command: str = ""
    run: CommandRun | None = None  # the one that runs, or else the last that has an end worth telling
    result: TaskResult | None = None
    # The last check that came to an end has failed. A check that runs or was stopped since does not undo that.
    standing_failure: CommandRun | None = None

    @property
    def is_under_way(self) -> bool:
        return self.verdict in (Verdict.DUE, Verdict.RUNNING)

    @property
    def goes_to_the_agent(self) -> bool:
        return self.verdict == Verdict.FAILED and bool(self.run and self.run.is_for_the_agent)

    @property
    def go_on_by_themselves(self) -> bool:
        return self.is_under_way or self.goes_to_the_agent

    @property
    def vouches_for_the_work(self) -> bool:
        """The task's own files have passed. Only their target may have moved since, or the checkout that it shares."""
        run, result = self.run, self.result
        if self.verdict == Verdict.OLDER and run and result:
            is_same = run.work_tree == result.work_tree
            if not run.onto:  # Without a worktree, what has changed since its turn is the work of others.
                is_same = is_same or run.turn == result.turn
            return run.has_passed and is_same and run.command == self.command
        return self.verdict in (Verdict.NONE, Verdict.PASSED)


def of(task: Task, session: Session | None, now: datetime) -> Checks:
    sessions = {session.session_id: session} if session else {}
    return among([task], sessions, now)[task.pk]


def among(tasks: Iterable[Task], sessions: Mapping[str, Session], now: datetime) -> dict[int, Checks]:
    """By the key of each task."""
    tasks = list(tasks)
    repositories = Repository.objects.filter(key__in={each.repository_key for each in tasks})
    commands = dict(repositories.values_list("key", "check_command"))
    results = {each.task_id: each for each in TaskResult.objects.filter(task__in=tasks)}
    runs, failures = {}, {}
    for each in _last_checks([task for task in tasks if commands.get(task.repository_key)]):
        runs[each.task_id] = each
        if each.has_failed:
            failures[each.task_id] = each
        elif each.has_passed:
            failures.pop(each.task_id, None)
    found = {}
    for task in tasks:
        command, run, result = commands.get(task.repository_key, ""), runs.get(task.pk), results.get(task.pk)
        if run:
            run.task = task  # Async code cannot fetch that later.
        verdict = verdict_of(task, sessions.get(task.session_id), command, run, result, now)
        found[task.pk] = Checks(verdict, command, run, result, failures.get(task.pk))
    return found


def sessions_in_checks(source: str, now: datetime) -> list[str]:
    """The ids of those whose task is being checked, or is about to get its failure back."""
    checked = Repository.objects.exclude(check_command="").values("key")
    rested = Session.objects.filter(ended_at__gt=now - FRESH_FOR).values("session_id")
    running = CommandRun.objects.filter(state=State.RUNNING).values("task")
    tasks = Task.objects.filter(source=source, state=Task.State.STARTED, repository_key__in=checked)
    tasks = tasks.filter(Q(branch=None) | Q(branch__has_worktree=True))
    found = list(tasks.filter(Q(session_id__in=rested) | Q(pk__in=running)))
    if not found:
        return []
    checks = among(found, catalogue.among([each.session_id for each in found]), now)
    return [each.session_id for each in found if checks[each.pk].go_on_by_themselves]


def verdict_of(
    task: Task, session: Session | None, command: str, run: CommandRun | None, result: TaskResult | None, now: datetime
) -> Verdict:
    """Pure."""
    if not command or task.state != Task.State.STARTED:
        return Verdict.NONE
    is_fresh = has_just_finished(session, now)
    without_a_check = Verdict.OLDER if run and (run.has_passed or run.has_failed) else Verdict.UNCHECKED
    if run and run.is_running:
        return Verdict.RUNNING
    if session and session.is_in_turn:
        return without_a_check
    if result is None or result.is_behind(session):
        return Verdict.DUE if is_fresh else without_a_check
    if result.is_empty:
        return Verdict.NONE
    if not result.tree:
        return without_a_check
    if result.is_check_wanted:
        return Verdict.DUE
    is_of_this_turn = bool(run and run.turn == result.turn)
    if run and (run.tree, run.command) == (result.tree, command):
        if run.has_passed:
            return Verdict.PASSED
        if is_of_this_turn or not is_fresh:  # A later turn may have mended something that is not in the tree.
            return Verdict.FAILED if run.has_failed else Verdict.UNCHECKED
    # What changes in the user's own checkout after the turn is the user's.
    if is_fresh and (task.wants_worktree or not is_of_this_turn):
        return Verdict.DUE
    return without_a_check


def has_just_finished(session: Session | None, now: datetime) -> bool:
    if session is None or session.ended_at is None or session.is_in_turn:
        return False
    return session.ending == "completed" and now - session.ended_at < FRESH_FOR


def _last_checks(tasks: list[Task]) -> list[CommandRun]:
    """Of each task, the last in each state. The oldest comes first."""
    if not tasks:
        return []
    told = CommandRun.objects.filter(task__in=tasks, kind=CommandRun.Kind.CHECK).exclude(state=State.CUT_OFF)
    last = told.order_by().values("task", "state").annotate(last=Max("pk")).values("last")
    return list(CommandRun.objects.filter(pk__in=last).defer("output"))
