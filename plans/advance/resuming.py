"""The job that has sessions go on after a usage limit, and tasks after a restart of the site. Each does so once."""

import asyncio
import contextlib
from datetime import datetime, timedelta

from django.db import transaction
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from plans import topics
from plans.advance import receipts, resume_holds, settling
from plans.cache import details, freshness
from plans.models import Brake, Receipt, Task, Trigger
from rabisite.runtime import db, live, preferences, tasks
from rabisite.sessions import catalogue, events, going_on, inbox, message_cards, messages, sessions, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Session
from rabisite.sessions.topics import GOING_ON

_GATHER_SECONDS = 0.25
_LOOK_SECONDS = 5  # No notice comes when quiet hours end.
_LONGEST_SECONDS = 30  # A timer stands still while the machine sleeps.

# After these the agent does not have the message, and may take it soon.
_PASSING = (Fault.ASLEEP, Fault.BUSY, Fault.AWAY, Fault.TOO_LATE, Fault.LOST)
_ATTEMPTS = 5
_PAUSE = timedelta(seconds=5)  # for each attempt so far
_BEGINNING_TAKES = timedelta(minutes=5)


async def run() -> None:
    with (
        live.Subscription(GOING_ON, topics.HOSTS) as own,
        live.Subscription(GOING_ON, topics.HOSTS, topics.ANY_SESSION, topics.RECEIPTS) as everything,
    ):
        while True:
            next_at = await run_once()
            if next_at is None:
                await own.take()
            elif (seconds := (next_at - timezone.now()).total_seconds()) > 0:
                await own.take(min(seconds, _LONGEST_SECONDS))
            else:
                await asyncio.sleep(_GATHER_SECONDS)
                await everything.take(_LOOK_SECONDS)


async def run_once() -> datetime | None:
    """Send for those that are due. Returns the earliest time among those that still wait."""
    due = going_on.waiting().filter(goes_on_at__lte=timezone.now())
    for session in await db.read(list, due):
        with contextlib.suppress(AgentError):  # It has gone meanwhile.
            await _attend(session)
    return await db.read(going_on.waiting().order_by("goes_on_at").values_list("goes_on_at", flat=True).first)


def is_a_task(session_id: str) -> bool:
    return resume_holds.task_of(session_id) is not None


async def _attend(session: Session) -> None:
    session_id = session.session_id
    await inbox.follow(session_id)  # The model may never have got the prompt of the last turn.
    if not await db.read(_is_hopeful, session, timezone.now()):
        await db.write(_give_up, session)
        return
    await settling.run_once(session_id)
    if not await db.read(_is_ready, session, timezone.now()):
        return
    await sessions.fresh(session_id)  # After sleep the row may be behind.
    await tasks.finish(_send(session_id))


async def _send(session_id: str) -> None:
    if message := await db.write(claim, session_id):
        await messages.send_prompt(message)


@transaction.atomic
def claim(session_id: str) -> Message | None:
    """The message's id is what prevents a second one. Only the caller may send it."""
    Brake.lock()  # Locking this row makes concurrent claims run one after another.
    session, now = catalogue.find(session_id), timezone.now()
    if session is None or not _is_ready(session, now):
        return None
    message_id, task = going_on.message_id_of(session), resume_holds.task_of(session_id)
    if task is None:
        with translation.override(preferences.language_in(session.stored_title)):
            return messages.claim_prompt(message_id, session_id, _prompt_for(session), message_cards.FOR_THE_USER)
    row = details.find(task.key)
    status = row.status if row else ""
    trigger = Trigger.RESET if session.has_stopped_at_a_limit else Trigger.RESTART
    with translation.override(task.language):
        receipt = receipts.draft_for_task(task, message_id, Receipt.Kind.RESUME, trigger, status, _prompt_for(session))
    return receipts.open_with_message(receipt, task.title)


def _prompt_for(session: Session) -> str:
    if session.has_stopped_at_a_limit:
        return _("The usage limit is over. Go on from where you were. If you had not begun, begin now.")
    return _(
        "You were interrupted by a restart, which also ended the commands that you were running. "
        "Go on from where you were. If you had not begun, begin now."
    )


def _is_ready(session: Session, now: datetime) -> bool:
    if session.goes_on_at is None or session.goes_on_at > now or going_on.has_left(session):
        return False
    refused = going_on.message_of(session)
    if refused and abs(now - refused.started_at) < _PAUSE * refused.attempt:
        return False
    return not (_is_unsettled(session) or resume_holds.of(session, now))


def _is_unsettled(session: Session) -> bool:
    """Whether what was sent before has yet to find its place. The user's own words go first."""
    if Receipt.objects.filter(session_id=session.session_id, is_open=True).exists():
        return True
    sending = Message.objects.filter(session_id=session.session_id, state=Message.State.SENDING)
    if sending.exists() or inbox.has_queued(session.session_id, freshness.read().source):
        return True
    task = resume_holds.task_of(session.session_id)
    if task is None:
        return False
    # Such a task is queued again, since "go on" would mean nothing to a model that lacks its text.
    start = Receipt.objects.filter(receipt_id=task.receipt_id, message__state=Message.State.REFUSED)
    return task.state != Task.State.STARTED or start.exists()


def _is_hopeful(session: Session, now: datetime) -> bool:
    return not (_is_out_of_date(session, now) or _failure_of(session, now))


def _is_out_of_date(session: Session, now: datetime) -> bool:
    if session.goes_on_at and now - session.goes_on_at > going_on.LAPSES_AFTER:
        return True
    task = resume_holds.task_of(session.session_id)
    row = details.find(task.key) if task else None
    binding = row.summary.task_binding if row else None
    return bool(binding and binding.session_id != session.session_id)  # Its plan has got another session.


def _failure_of(session: Session, now: datetime) -> AgentError | None:
    message = going_on.message_of(session)
    if message is None:
        return None
    if not going_on.has_left(session):
        may_pass = message.fault in _PASSING and message.attempt < _ATTEMPTS
        return None if may_pass else message.error
    if now - message.started_at > _BEGINNING_TAKES:
        return AgentError(Fault(message.fault or Fault.TIMEOUT), message.detail)
    return None


@transaction.atomic
def _give_up(session: Session) -> None:
    """It then waits for a person."""
    session.reload()
    now = timezone.now()
    if error := _failure_of(session, now):
        writer.apply(session, events.CouldNotGoOn(str(error)))
    elif _is_out_of_date(session, now):
        writer.apply(session, events.StaysPut())
