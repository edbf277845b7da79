"""Saving a task from its form, and starting it if that is wanted."""

import asyncio
import contextlib

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q
from django.utils import translation
from django.utils.translation import gettext as _

from plans import topics
from plans.branches import making
from plans.models import Brake, Branch, Repeat, Task
from plans.starting import choosing, forms, launching, menus, planning, repeating, trust
from plans.starting.forms import TaskForm
from rabisite import manager
from rabisite.runtime import db, live
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.errors import AgentError

State = Task.State

_PROGRAMS_WAIT_SECONDS = 14 * 60  # `rabisite start` gives up a minute later.


async def save(form: TaskForm, wanted: Task) -> Task | Repeat:
    """A `ValidationError` says why it could not start. A new task then leaves nothing behind."""
    with translation.override(wanted.language):  # It runs in a task of its own, which lacks the request's language.
        try:
            return await _save(form, wanted)
        except (AgentError, manager.ManagerError) as error:
            raise ValidationError(str(error)) from None


async def start(task: Task) -> None:
    """Now, whatever it waits for."""
    if not await db.write(launching.claim, task, is_by_hand=True):
        raise ValidationError(_("The task has changed meanwhile. Look at it again."))
    await launching.launch(task)
    if task.state == State.FAILED:
        raise ValidationError(task.problem)


async def after_its_setup(task: Task) -> Task:
    """For a program, which expects the session's id or the reason why there is none."""
    if task.state != State.STARTING:
        return task
    with contextlib.suppress(TimeoutError), live.Subscription(topics.TASKS) as notices:
        async with asyncio.timeout(_PROGRAMS_WAIT_SECONDS):
            while task.state == State.STARTING:
                await notices.take(1)
                task = await db.read(Task.objects.get, pk=task.pk)
    if task.state == State.FAILED:
        raise ValidationError(task.problem)
    return task


async def _save(form: TaskForm, wanted: Task) -> Task | Repeat:
    if not wanted.source:  # The site has not read its Manager yet, and would never find the task again.
        wanted.source = (await manager.open_api()).connection.source
    if form.cleaned_data["trust"]:
        await db.write(trust.remember, wanted.agent, wanted.repository_key)
    is_queued = not form.starts_now and form.cleaned_data["when"] != forms.LATER
    menu = await _menu_for(form, wanted, is_queued=is_queued)
    form.choices_part.settle(wanted, menu)
    if wanted.wants_worktree:  # The start needs them.
        await db.write(form.worktree_part.store_settings)
    saved: Task | Repeat
    if schedule := form.cleaned_data["repeat"]:
        saved = await db.write(repeating.store, form.stored_repeat, wanted, schedule, is_paused=not is_queued)
    else:
        saved = await _save_task(form, wanted, is_queued=is_queued)
    await db.write(choosing.remember, wanted, menu)
    return saved


async def _menu_for(form: TaskForm, wanted: Task, *, is_queued: bool) -> Menu:
    """A queued task always asks its agent afresh, since nobody may be there to see it fail later."""
    if form.choices_part.needs_no_menu and not is_queued:
        return Menu()
    try:
        return await menus.in_folder(wanted.agent, wanted.folder, afresh=is_queued)
    except AgentError:
        if form.cleaned_data["when"] == forms.LATER and wanted.choices == Choices():
            return Menu()  # The agent may be installed, or signed in, before then.
        raise


async def _save_task(form: TaskForm, wanted: Task, *, is_queued: bool) -> Task:
    task = await db.write(_store, wanted)
    if not task.is_waiting:
        if form.plan:
            raise ValidationError(_("This task has already started."))
        return task  # The form was posted twice.
    try:
        if form.starts_now:
            await start(task)
        else:
            await planning.write(await manager.open_api(task.source, to_write=True), task)
            await db.write(task.change, Q(state=State.KEPT), state=State.QUEUED if is_queued else State.KEPT)
    except (ValidationError, manager.ManagerError):
        if not task.has_plan and task.is_waiting:
            await _forget(task)
        raise
    return task


@transaction.atomic
def _store(wanted: Task) -> Task:
    Brake.lock()  # Two forms at once could otherwise close a circle between them.
    if forms.circle_through(wanted.key, wanted.awaited):
        raise ValidationError(_("The task has changed meanwhile. Look at it again."))
    task = Task.objects.at(wanted.key).first()
    if task is None:
        wanted.save()
        wanted.announce()
        return wanted
    chosen = wanted.order | {"after": wanted.after, "not_before": wanted.not_before}
    chosen["agreed_key"] = wanted.agreed_key or task.agreed_key  # A text that is posted again names no plan.
    # A higher attempt makes the queue drop the row that it may just have read.
    task.change(Q(state__in=Task.WAITING), state=State.KEPT, hold="", problem="", attempt=task.attempt + 1, **chosen)
    return task


async def _forget(task: Task) -> None:
    """No agent has had a prompt, so its worktree holds nothing."""
    if branch := await db.read(Branch.of, task):
        await making.unmake(branch)
    await db.write(Task.objects.filter(pk=task.pk).delete)
    await db.write(task.announce)
