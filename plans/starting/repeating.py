"""Tasks that repeat: their buttons, and the background job that queues one task for each due time."""

import secrets
from collections.abc import Callable
from datetime import datetime
from zoneinfo import ZoneInfo

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Min, Q, QuerySet
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from plans import topics
from plans.cache import directory, freshness
from plans.models import Repeat, Task
from plans.starting import planning, rows
from plans.starting.rows import TaskRow
from plans.starting.schedules import Schedule
from plans.starting.terms import Terms
from rabisite import manager
from rabisite.runtime import cleaning, db, live
from rabisite.sessions.models import Session

_RUNS_SHOWN = 5
_LOOK_SECONDS = 30  # A timer does not count the time that the machine has slept.


def find(repeat_id: str) -> Repeat | None:
    return Repeat.objects.filter(source=freshness.read().source, public_id=cleaning.identifier(repeat_id)).first()


def schedule_of(repeat: Repeat) -> Schedule:
    return Schedule(repeat.line, ZoneInfo(repeat.zone))


def last_runs(repeat: Repeat) -> list[TaskRow]:
    """The newest first."""
    return rows.of(repeat.runs.order_by("-pk")[:_RUNS_SHOWN])


@transaction.atomic
def store(stored: Repeat | None, wanted: Task, schedule: Schedule, *, is_paused: bool) -> Repeat:
    """Runs that it has made already keep what they were made with."""
    values = wanted.order | {"role_id": wanted.role_id, "line": schedule.line, "zone": schedule.zone.key}
    values["next_at"] = None if is_paused else schedule.after(timezone.now())
    # The task's id is the same when a form is posted twice.
    repeat_id = stored.public_id if stored else wanted.plan_id.replace("task-", "repeat-")
    repeat, _is_new = Repeat.objects.update_or_create(public_id=repeat_id, source=wanted.source, defaults=values)
    repeat.announce()
    return repeat


@transaction.atomic
def _run_now(repeat: Repeat, now: datetime) -> None:
    if _is_taken_up(repeat):
        raise ValidationError(_("Its last run has not started yet, or is still at work."))
    _make_run(repeat, now)


def _pause(repeat: Repeat, now: datetime) -> None:
    repeat.change(next_at=None)


def _resume(repeat: Repeat, now: datetime) -> None:
    """What was due during the pause is not made up for."""
    repeat.change(next_at=repeat.next_at or schedule_of(repeat).after(now))


def _remove(repeat: Repeat, now: datetime) -> None:
    """Its runs stay, as ordinary tasks."""
    repeat.delete()
    repeat.announce()


ACTIONS: dict[str, Callable[[Repeat, datetime], None]] = {
    "run": _run_now,
    "pause": _pause,
    "resume": _resume,
    "remove": _remove,
}


async def run() -> None:
    with live.Subscription(topics.TASKS, topics.STATE) as notices:
        while True:
            await notices.take(await run_once())


async def run_once() -> float:
    """Returns the seconds until it must look again."""
    source = (await db.read(freshness.read)).source
    repeats = Repeat.objects.filter(source=source)
    for pk in await db.read(list, repeats.filter(next_at__lte=timezone.now()).values_list("pk", flat=True)):
        await db.write(make_if_due, pk, timezone.now())
    for task in await db.read(list, _unwritten(source)):
        await _write_and_queue(task)
    next_at = (await db.read(repeats.aggregate, first=Min("next_at")))["first"]
    if next_at is None:
        return _LOOK_SECONDS
    return float(min(_LOOK_SECONDS, max(1, (next_at - timezone.now()).total_seconds())))


@transaction.atomic
def make_if_due(pk: int, now: datetime) -> None:
    """However many due times have passed, they make one task."""
    repeat = Repeat.objects.filter(pk=pk).first()
    if not (repeat and repeat.next_at and repeat.next_at <= now):
        return
    if _is_taken_up(repeat):
        repeat.change(skipped_at=repeat.next_at)
    else:
        _make_run(repeat, repeat.next_at)
    repeat.change(next_at=schedule_of(repeat).after(now))


def _make_run(repeat: Repeat, due_at: datetime) -> None:
    """It is kept until its plan is written. The plan's id cannot be guessed, so no agent can write that first."""
    plan = {"source": repeat.source, "role_id": repeat.role_id, "plan_id": f"task-{secrets.token_hex(6)}"}
    Task.objects.get_or_create(repeat=repeat, due_at=due_at, defaults=repeat.order | plan | {"state": Task.State.KEPT})
    repeat.change(skipped_at=None)


def _is_taken_up(repeat: Repeat) -> bool:
    return any(map(_is_under_way, last_runs(repeat)))


def _is_under_way(run: TaskRow) -> bool:
    if run.task.state != Task.State.STARTED or run.is_working or run.goes_on_by_itself:
        return True
    session = run.session
    if session is None:
        return False
    # An agent has its prompt a moment before it reports its first turn.
    return session.ended_at is None and session.state == Session.State.IDLE


def _unwritten(source: str) -> QuerySet[Task]:
    return Task.objects.filter(source=source, state=Task.State.KEPT, outline_key="").exclude(due_at=None)


async def _write_and_queue(task: Task) -> None:
    """After a failure or a crash, the next look tries again."""
    with translation.override(task.language):
        try:
            terms = await planning.create(await manager.open_api(task.source, to_write=True), task)
        except ValidationError as error:
            await db.write(_note_problem, task, error.messages[0])
        except manager.ManagerError as error:
            await db.write(_note_problem, task, str(error))
        else:
            await db.write(_queue, task, terms)
            await directory.refresh()  # Its persona may be new.


def _note_problem(task: Task, problem: str) -> None:
    """Only a new one, since each change wakes the job."""
    task.change(Q(state=Task.State.KEPT) & ~Q(problem=problem), problem=problem)


def _queue(task: Task, terms: Terms) -> None:
    written = {"outline_key": terms.outline_key, "agreed_key": terms.key}
    task.change(Q(state=Task.State.KEPT, outline_key=""), state=Task.State.QUEUED, problem="", **written)
