"""Making a new checkout fit to work in: the ignored files that it needs, and then the set-up command."""

from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from plans.branches import wording
from plans.checks import running
from plans.checks import wording as check_words
from plans.models import Branch, CommandRun, Repository, Task
from rabisite.machine import commands, local_files
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread

State = CommandRun.State


async def copy_files(repository: Repository, branch: Branch, folder: Path) -> list[str]:
    """From the user's own checkout, and by the list there. An agent can change the list in its worktree."""

    def copy() -> list[str]:
        top = Path(branch.checkout)
        return local_files.copy(top, folder, local_files.wanted(top, repository.copied))

    with wording.as_a_refusal():
        return await in_thread(copy)


@transaction.atomic
def begin(task: Task, repository: Repository, copied: list[str]) -> CommandRun:
    run = CommandRun.objects.create(
        task=task,
        kind=CommandRun.Kind.SETUP,
        command=repository.setup_command,
        minutes=repository.minutes,
        output="\n".join(f"+ {each}" for each in copied),
    )
    task.announce()
    return run


async def carry_out(run: CommandRun, branch: Branch) -> None:
    """A `ValidationError` says why the task cannot start."""
    state = await running.follow(run, run.command, branch.place.worktree)
    await db.write(running.record_end, run, state)
    if state != State.PASSED:
        raise ValidationError(check_words.why_setup_ended(run))


async def end_those_cut_off() -> None:
    """Their starts have died with a process of the site."""
    is_starting = Q(task__state=Task.State.STARTING)
    left = CommandRun.objects.filter(~is_starting, kind=CommandRun.Kind.SETUP, state=State.RUNNING)
    for run in await db.read(list, left.select_related("task")):
        await in_thread(commands.end_leftovers, run.mark)
        await db.write(run.change, Q(state=State.RUNNING), state=State.CUT_OFF, ended_at=timezone.now())
