"""Following a command while it runs, and recording its end."""

import time
from collections.abc import Mapping
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from plans.checks import complaints
from plans.models import CommandRun, Task
from rabisite.machine.commands import RunningCommand
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread

State = CommandRun.State

_LOOK_SECONDS = 0.5
_KEPT = 2  # earlier runs of a task that ended alike
_RUNNING = Q(state=State.RUNNING)


async def follow(run: CommandRun, line: str, folder: Path, variables: Mapping[str, str] | None = None) -> State:
    """Returns how it has ended, once none of its processes is left. The output joins that of the run."""
    before = f"{run.output}\n\n$ {line}".lstrip("\n")
    await db.write(run.change, output=before)
    try:
        command = RunningCommand(line, folder, run.mark, variables or {})
    except OSError as error:
        await db.write(run.change, output=f"{before}\n{error}")
        return State.FAILED
    deadline = time.monotonic() + timedelta(minutes=run.minutes).total_seconds()
    early_end: State | None = None
    try:
        while True:
            status = await in_thread(command.wait, _LOOK_SECONDS)
            if (output := f"{before}\n{command.output}".rstrip()) != run.output:
                await db.write(run.change, output=output)
            if status is not None:
                return early_end or (State.FAILED if status else State.PASSED)
            if early_end is None:
                early_end = await db.read(_early_end_of, run, deadline)
            if early_end:
                command.stop()
    finally:
        command.stop()  # The site may be stopping.


@transaction.atomic
def record_end(run: CommandRun, state: State, **values: object) -> bool:
    """Returns whether the run was still open."""
    if state in CommandRun.FAILURES:
        values |= {"failed_tests": complaints.failed_tests(run.output), "complaint": complaints.line_of(run.output)}
    alike = CommandRun.objects.filter(task=run.task, kind=run.kind, state=state).order_by("-pk")
    CommandRun.objects.filter(pk__in=list(alike.values_list("pk", flat=True)[_KEPT:])).delete()
    return run.change(_RUNNING, state=state, ended_at=timezone.now(), **values)


@transaction.atomic
def stop(task: Task, mark: str) -> None:
    """For the owner. The mark names the run that they saw."""
    for run in task.command_runs.filter(_RUNNING, mark=mark):
        run.change(_RUNNING, must_stop=True)


def _early_end_of(run: CommandRun, deadline: float) -> State | None:
    must_stop = CommandRun.objects.filter(_RUNNING, pk=run.pk).values_list("must_stop", flat=True).first()
    if must_stop is None:
        return State.CUT_OFF
    if must_stop:
        return State.STOPPED
    return State.TOO_SLOW if time.monotonic() > deadline else None
