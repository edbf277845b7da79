"""One check: claim it, make its checkout, run the commands, and record what came of it."""

import contextlib
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation

from plans.branches import wording
from plans.checks import mending, running, setting_up, verdicts
from plans.checks.verdicts import Verdict
from plans.models import Branch, CommandRun, Repository, Task, TaskResult
from rabisite.machine import commands, lending, repositories, trials
from rabisite.machine.git import Git
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue

State = CommandRun.State

_VARIABLES = {"CI": "true"}  # Test runners would otherwise wait for changes.


@transaction.atomic
def claim(task: Task) -> CommandRun | None:
    """None if no check is due any more."""
    session = catalogue.find(task.session_id)
    checks = verdicts.of(task, session, timezone.now())
    result = checks.result
    if not (result and result.tree) or result.is_behind(session) or checks.verdict != Verdict.DUE:
        return None
    is_the_owners = mending.is_in_the_owners_hands(task, result)
    TaskResult.objects.filter(pk=result.pk).update(is_check_wanted=False)
    task.announce()
    return CommandRun.objects.create(
        task=task,
        kind=CommandRun.Kind.CHECK,
        command=checks.command,
        minutes=Repository.objects.get(key=task.repository_key).minutes,
        turn=result.turn,
        onto=result.onto,
        work_tree=result.work_tree,
        tree=result.tree,
        tries=mending.tries_so_far(task, checks.run),
        is_for_the_agent=not is_the_owners,
        hold=CommandRun.BY_THE_OWNER if is_the_owners else "",
    )


async def carry_out(run: CommandRun) -> None:
    branch = await db.read(Branch.of, run.task)
    repository = await db.read(Repository.objects.get, key=run.task.repository_key)
    with translation.override(run.task.language):
        try:
            state = await _run(run, branch, repository)
        except ValidationError as error:  # That is no fault of the agent's.
            await db.write(run.change, output=error.messages[0], is_for_the_agent=False)
            state = State.FAILED
    await db.write(_record_end, run, state, repository)
    await _clear_up(run)


async def end_cut_off(run: CommandRun) -> None:
    """Its process of the site has died. A check that was cut off twice running may be what kills the site."""
    await in_thread(commands.end_leftovers, run.mark)
    await _clear_up(run)
    earlier = await db.read(run.task.command_runs.filter(kind=CommandRun.Kind.CHECK, pk__lt=run.pk).last)
    is_again = earlier and (earlier.state, earlier.tree, earlier.turn) == (State.CUT_OFF, run.tree, run.turn)
    state = State.STOPPED if is_again or run.must_stop else State.CUT_OFF
    await db.write(running.record_end, run, state, is_for_the_agent=False)


def give_up(run: CommandRun) -> None:
    """Its tree is no longer the task's. The one who follows it then ends its processes."""
    run.change(Q(state=State.RUNNING), state=State.CUT_OFF, ended_at=timezone.now(), is_for_the_agent=False)


async def _run(run: CommandRun, branch: Branch | None, repository: Repository) -> State:
    if branch is None:
        top = repositories.top_of(run.task.folder) or Path(run.task.folder)
        return await running.follow(run, run.command, top, _VARIABLES)
    folder = run.scratch
    with wording.as_a_refusal():
        await in_thread(trials.make, branch.place, run.tree, run.onto, folder)
    await setting_up.copy_files(repository, branch, folder)
    if repository.setup_command:
        await db.write(run.change, is_in_setup=True)
        state = await running.follow(run, repository.setup_command, folder)
        if state != State.PASSED:
            return state
        await db.write(run.change, is_in_setup=False)
    elif branch.place.worktree.exists():
        with wording.as_a_refusal():
            await in_thread(lending.lend_packages, Git(branch.place.worktree), folder)
    return await running.follow(run, run.command, folder, _VARIABLES)


@transaction.atomic
def _record_end(run: CommandRun, state: State, repository: Repository) -> None:
    goes_back = run.is_for_the_agent and state in CommandRun.FAILURES and run.tries < repository.mendings
    goes_back = goes_back and mending.would_be_welcome(run.task)
    # The agent knows these files by the paths of its own worktree.
    if branch := Branch.of(run.task):
        run.output = run.output.replace(str(run.scratch), branch.worktree)
    running.record_end(run, state, is_for_the_agent=goes_back, output=run.output)


async def _clear_up(run: CommandRun) -> None:
    if branch := await db.read(Branch.of, run.task):
        with contextlib.suppress(OSError):  # A virus scanner may hold a file. The next start of the site tries again.
            await in_thread(trials.clear_up, Path(branch.checkout), run.scratch)
