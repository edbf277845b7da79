"""Sending a failed check back to the task's agent, once, and under the limits of rules."""

import contextlib
import re
from datetime import datetime

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from plans.advance import receipts
from plans.branches import claims, deciding, reviewing
from plans.cache import details
from plans.lookup import asking
from plans.models import Brake, Branch, CommandRun, Receipt, Task, TaskResult, Trigger
from plans.starting import holds
from rabisite.machine import worktrees
from rabisite.machine.git import GitError
from rabisite.machine.obstacles import Blocked
from rabisite.manager import key_of
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, controls, messages
from rabisite.sessions.errors import Fault
from rabisite.sessions.models import Message, Session

_LINES_TOLD, _LETTERS_TOLD = 100, 6000
_ENDS_IN_A_QUESTION = re.compile(r"[?？][^\n]{0,200}\Z")
_IS_DUE = Q(is_for_the_agent=True)


def tries_so_far(task: Task, last: CommandRun | None) -> int:
    """A check that passes, and a reply of the owner's, begin the count again."""
    if last is None or last.has_passed:
        return 0
    replies = Message.objects.filter(session_id=task.session_id, kind=Message.Kind.REPLY)
    if replies.filter(started_at__gt=last.started_at).exists():
        return 0
    return last.tries + bool(last.sent_at)


def is_in_the_owners_hands(task: Task, result: TaskResult) -> bool:
    """Whoever asks for a check or edits the work is there to read a failure. A move of the target leaves that so."""
    if result.is_check_wanted:
        return True
    last = task.command_runs.filter(kind=CommandRun.Kind.CHECK, turn=result.turn).defer("output").last()
    if last is None:
        return False
    if last.work_tree != result.work_tree:  # The agent would write over an edit that may be half done.
        return True
    return not last.has_passed and (last.must_stop or last.hold == CommandRun.BY_THE_OWNER)


def would_be_welcome(task: Task) -> bool:
    """Not while the agent waits for the user, who would otherwise never see its question."""
    session, row = catalogue.find(task.session_id), details.find(task.key)
    if not (session and row and session.can_be_woken and session.state == Session.State.IDLE):
        return False
    is_put_away = session.archived_at and not session.has_ended_since(session.archived_at)
    if is_put_away or session.ending != "completed" or asking.blocked_among(task.source, [session], timezone.now()):
        return False
    if holds.is_complete(row.summary):
        return True
    return not (row.summary.is_set_aside or _ENDS_IN_A_QUESTION.search(session.last_words))


def cancel(run: CommandRun) -> None:
    run.change(_IS_DUE, is_for_the_agent=False)


def keep_from_the_agent(run: CommandRun) -> None:
    run.change(Q(sent_at=None), is_for_the_agent=False, hold=CommandRun.BY_THE_OWNER)


async def send_when_free(run: CommandRun) -> None:
    if not await db.read(would_be_welcome, run.task):
        await db.write(cancel, run)
        return
    if hold := await db.read(holds.by_limits, run.task, timezone.now()):
        if (hold.code, hold.subject) != (run.hold, run.hold_subject):
            await db.write(run.change, _IS_DUE, hold=hold.code, hold_subject=hold.subject)
        return
    if await db.read(_is_taken, run.task) or not await _is_of_the_present_work(run):
        return
    try:
        prompt = await _prepare(run)
    except ValidationError:  # The owner has just begun something with its branch.
        return
    message = await db.write(_claim, run, prompt, timezone.now())
    if message is None:
        return
    await messages.send_prompt(message)
    if message.is_void:  # The agent does not have it.
        is_passing = message.fault in (Fault.BUSY, Fault.ASLEEP, Fault.AWAY)
        await db.write(run.change, sent_at=None, is_for_the_agent=is_passing)


async def send_by_hand(run: CommandRun) -> None:
    """As the owner's reply, so past every limit."""
    session = await db.read(catalogue.find, run.task.session_id)
    if session is None:
        raise ValidationError(_("Its session is gone."))
    await db.write(cancel, run)
    await db.write(_reply, run, session, await _prepare(run))


@transaction.atomic
def _reply(run: CommandRun, session: Session, text: str) -> None:
    """Once for each turn. Two presses can have different texts, and the site may just have sent it by itself."""
    is_unsent = Q(sent_at=None)
    if session.ended_at:
        is_unsent |= Q(sent_at__lt=session.ended_at)
    if not run.change(is_unsent, sent_at=timezone.now(), hold="", hold_subject=""):
        raise ValidationError(_("It has been sent to the agent already."))
    controls.reply(session, text, key_of(run.mark, session.ended_seq))


def _opening() -> str:
    return _("The checks of this repository fail on your work. Find the cause and mend it. Do not weaken a test.")


async def _prepare(run: CommandRun) -> str:
    """Returns what to tell the agent. A `ValidationError` says that its branch is busy."""
    output = await db.read(lambda: CommandRun.objects.values_list("output", flat=True).get(pk=run.pk))
    parts = [_opening()]
    if run.state == CommandRun.State.TOO_SLOW:
        parts.append(
            _("The command was stopped, because it took more than %(minutes)s min.") % {"minutes": run.minutes}
        )
    if branch := await db.read(Branch.of, run.task):
        parts.append(_("They ran in a fresh checkout, which has no ignored file of yours."))
        if run.tree != run.work_tree:
            parts.append(await _catch_up(branch, run))
    end = "\n".join(output.splitlines()[-_LINES_TOLD:])[-_LETTERS_TOLD:]
    fence = "`" * max([3, *(len(each) + 1 for each in re.findall("`+", end))])
    command = _("The check command is: %(command)s") % {"command": run.command}
    return "\n\n".join([" ".join(parts), command, _("The end of the output:"), f"{fence}\n{end}\n{fence}"])


async def _catch_up(branch: Branch, run: CommandRun) -> str:
    """The agent can repeat the failure only with what the target has gained, and its sandbox may not let it merge."""
    names = {"branch": branch.target}
    if not await db.read(reviewing.is_in_use, branch):
        async with claims.claimed(branch, Branch.Action.RESOLVE, deciding.settle):
            found = (await reviewing.read(branch)).review
            with contextlib.suppress(Blocked, GitError):
                if found.tree == run.tree:
                    await in_thread(worktrees.begin_merge, branch.place, found, branch.task.title)
                    return _("What %(branch)s has gained meanwhile is now in your worktree too.") % names
    return _("They ran on your work merged with %(branch)s, which has moved on.") % names


async def _is_of_the_present_work(run: CommandRun) -> bool:
    """The owner may have edited or deleted the worktree while the check ran."""
    branch = await db.read(Branch.of, run.task)
    try:
        return branch is None or (await reviewing.read(branch)).review.tree == run.tree
    except ValidationError:
        await db.write(cancel, run)
        return False


def _is_taken(task: Task) -> bool:
    """The last prompt's receipt closes a moment after its turn, and what the owner has written goes first."""
    has_mail = Message.objects.filter(session_id=task.session_id, state=Message.State.QUEUED).exists()
    return has_mail or Receipt.objects.filter(session_id=task.session_id, is_open=True).exists()


@transaction.atomic
def _claim(run: CommandRun, prompt: str, now: datetime) -> Message | None:
    Brake.lock()
    task, row = run.task, details.find(run.task.key)
    if row is None or holds.by_limits(task, now) or not CommandRun.objects.filter(_IS_DUE, pk=run.pk).exists():
        return None
    if Branch.objects.filter(task=task).exclude(action="").exists():
        return None
    receipt = receipts.draft_for_task(task, f"check-{run.mark}", Receipt.Kind.CHECK, Trigger.CHECK, row.status, prompt)
    try:
        message = receipts.open_with_message(receipt, row.summary.name)
    except IntegrityError:  # A rule has just taken the session.
        return None
    if message is None:  # It has been sent already.
        cancel(run)
        return None
    Receipt.objects.filter(pk=receipt.pk).update(prompt=_opening())  # Others read receipts, and may not see the output.
    run.change(sent_at=now, hold="", hold_subject="")
    return message
