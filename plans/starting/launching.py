"""One start of a task: claim it, make its worktree and its session, write the receipt, and send the prompt."""

import asyncio
import contextlib
import secrets
from datetime import datetime, timedelta
from pathlib import Path

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from plans.advance import receipts
from plans.branches import making
from plans.cache import details, directory
from plans.checks import setting_up
from plans.models import Brake, CommandRun, FormerBinding, Receipt, Repository, Task, Trigger
from plans.starting import holds, planning
from plans.starting.terms import Terms
from plans.writing import service
from rabisite import manager
from rabisite.manager import Api, ManagerError, key_of, wire
from rabisite.runtime import db, leases, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, drivers, messages
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message
from rabisite.sessions.runs import upkeep

State = Task.State

_CLAIM_LASTS = timedelta(minutes=3)
_STARTS_LIMIT = 3  # of a task whose prompt is lost each time


@transaction.atomic
def claim(task: Task, *, is_by_hand: bool) -> bool:
    """A person may start a task past every limit."""
    Brake.lock()  # Locking this row makes concurrent claims run one after another.
    now = timezone.now()
    if not is_by_hand and holds.by_limits(task, now):
        return False
    as_seen = Q(state__in=Task.WAITING if is_by_hand else [State.QUEUED], attempt=task.attempt)
    claimed = {"holder": leases.PROCESS, "claimed_at": now, "is_by_hand": is_by_hand, "attempt": task.attempt + 1}
    if not task.change(as_seen, state=State.STARTING, hold="", problem="", receipt_id="", **claimed):
        return False
    earlier_setups = task.command_runs.filter(kind=CommandRun.Kind.SETUP)
    if not is_by_hand:
        earlier_setups = earlier_setups.exclude(state=CommandRun.State.CUT_OFF)  # `_may_try_again` counts those.
    earlier_setups.delete()
    return True


async def launch(task: Task) -> None:
    """Afterwards the claimed task has started or is being set up, or its `problem` says why not."""
    is_setting_up = asyncio.Event()
    starting = tasks.spawn(_start(task, is_setting_up))
    await tasks.race(asyncio.shield(starting), is_setting_up.wait())


@transaction.atomic
def fail(task: Task, problem: str) -> None:
    """No agent has its prompt."""
    if task.change(Q(attempt=task.attempt), state=State.FAILED, problem=problem):
        upkeep.end_session(task.session_id)


@transaction.atomic
def recover(now: datetime) -> None:
    """Settle the starts that died with their process, and those whose prompt turns out never to have arrived."""
    cut_off = Task.objects.filter(state=State.STARTING).exclude(holder=leases.PROCESS)
    for task in cut_off if leases.is_alone() else cut_off.filter(claimed_at__lt=now - _CLAIM_LASTS):
        with translation.override(task.language):
            _settle_cut_off(task, "" if _may_try_again(task) else _("rabisite stopped while it started this task."))
    lost = Receipt.objects.filter(message__state=Message.State.REFUSED).values("receipt_id")
    for task in Task.objects.filter(state=State.STARTED, receipt_id__in=lost):
        session = catalogue.find(task.session_id)
        # A limit or a restart came before the agent had kept the prompt, so the task has to begin again.
        if session and session.will_go_on and task.attempt < _STARTS_LIMIT:
            task.change(state=State.QUEUED)
            upkeep.end_session(task.session_id)
            continue
        with translation.override(task.language):
            fail(task, str(AgentError(Fault.LOST)))


def _may_try_again(task: Task) -> bool:
    """Whoever saw its set-up begin has walked away. A set-up that was cut off twice may be what kills the site."""
    setups = task.command_runs.filter(kind=CommandRun.Kind.SETUP)
    if setups.filter(Q(state=CommandRun.State.CUT_OFF) | Q(must_stop=True)).exists():
        return False
    return setups.exists() or not task.is_by_hand


def _settle_cut_off(task: Task, problem: str) -> None:
    """A prompt that may have left is never sent again. Without one, the queue can try anew."""
    if Receipt.objects.filter(receipt_id=task.receipt_id).exists():
        task.change(state=State.STARTED)
    elif problem:
        fail(task, problem)
    else:
        task.change(state=State.QUEUED)
        upkeep.end_session(task.session_id)


async def _start(task: Task, is_setting_up: asyncio.Event) -> None:
    with translation.override(task.language):
        try:
            await tasks.race(_launch(task, is_setting_up), _keep_claim(task))
        except ValidationError as error:
            await db.write(fail, task, error.messages[0])
        except (AgentError, ManagerError) as error:
            await db.write(fail, task, str(error))
        except Exception as error:
            await db.write(_settle_cut_off, task, type(error).__name__)
            raise


async def _keep_claim(task: Task) -> None:
    """A set-up can take hours. Another process of the site must not take that start for dead."""
    ours = Task.objects.filter(pk=task.pk, state=State.STARTING, attempt=task.attempt)
    while True:
        await asyncio.sleep(_CLAIM_LASTS.total_seconds() / 3)
        await db.write(ours.update, claimed_at=timezone.now())


async def _launch(task: Task, is_setting_up: asyncio.Event) -> None:
    api = await manager.open_api(task.source, to_write=True)
    driver = await db.read(drivers.offering, task.agent)
    if task.has_plan:
        _require_startable(task, (await api.plan(task.role_id, task.plan_id)).plan)
    if not await in_thread(Path(task.folder).is_dir):
        raise AgentError(Fault.NO_FOLDER, task.folder)
    branch, unmerged = await making.make(task) if task.wants_worktree else (None, [])
    cwd = await in_thread(making.folder_in, branch) if branch else task.folder
    if branch:
        repository = await db.read(Repository.of, task.folder)
        copied = await setting_up.copy_files(repository, branch, branch.place.worktree)
        if repository.setup_command:
            if task.is_by_hand:  # They learn that the agent is signed out before they walk away.
                await driver.menu(task.agent, cwd)
            await planning.write(api, task)
            run = await db.write(setting_up.begin, task, repository, copied)
            is_setting_up.set()
            await setting_up.carry_out(run, branch)
            api = await manager.open_api(task.source, to_write=True)  # It may have restarted meanwhile.
    session_id = await driver.create(task.agent, cwd, task.title, task.choices)
    await planning.write(api, task)
    plan = await _bind(api, task, session_id, cwd)
    message = await db.write(_claim_prompt, task, plan, planning.prompt_for(task, plan, branch, unmerged))
    await messages.send_prompt(message)
    if message.is_void:
        raise message.error
    await db.write(task.change, state=State.STARTED)


def _require_startable(task: Task, plan: wire.Plan) -> None:
    if plan.task_binding and plan.task_binding.session_id != task.session_id:
        raise ValidationError(holds.HoldKind.TAKEN.label)
    if plan.is_set_aside or holds.is_complete(plan):
        raise ValidationError(_("The plan is paused or finished. Reopen it first."))
    if Terms.of(plan).key != task.agreed_key:
        raise ValidationError(_("Its plan has changed since you last saw it. Read it, and then start it."))


async def _bind(api: Api, task: Task, session_id: str, cwd: str) -> wire.Plan:
    fresh = await api.plan(task.role_id, task.plan_id)
    _require_startable(task, fresh.plan)
    session = await db.read(catalogue.find, session_id)
    author = await service.author_for(api, task.role_id)
    binding = author.binding(session.host.kind if session else task.agent, session_id, cwd)
    if fresh.plan.task_binding:
        await db.write(FormerBinding.keep, task.source, fresh.plan.task_binding)
    await db.write(task.change, session_id=session_id)
    written = await service.update(api, task.role_id, fresh, {"taskBinding": binding | {"sessionTitle": task.title}})
    if written.outcome.state != "done":
        raise planning.unwritten(written.outcome.problem)
    with contextlib.suppress(ManagerError):  # The plan's own binding is enough for its tools and its panel.
        await api.bind_session(session_id, task.role_id, key_of(session_id, task.role_id))
        await details.read(api, task.key)
    await directory.refresh()
    return fresh.plan  # The Manager's answer may hold a later edit, which nobody has agreed to.


@transaction.atomic
def _claim_prompt(task: Task, plan: wire.Plan, prompt: str) -> Message:
    trigger = Trigger.MANUAL if task.is_by_hand else Trigger.QUEUE
    receipt_id = f"start-{secrets.token_hex(10)}"
    receipt = receipts.draft_for_task(task, receipt_id, Receipt.Kind.START, trigger, plan.status_key, prompt)
    # Another process of the site may have taken this start for dead, and begun it again.
    still_ours = Q(state=State.STARTING, attempt=task.attempt, receipt_id="")
    if not task.change(still_ours, receipt_id=receipt.receipt_id):
        raise AgentError(Fault.TOO_LATE)
    message = receipts.open_with_message(receipt, plan.name)
    assert message  # Its id is new.
    return message
