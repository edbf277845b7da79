"""What the owner does to a session: answer its request, reply to it, stop it, or put it away."""

import contextlib
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone, translation
from django.utils.translation import gettext as _

from rabisite.access.models import Act
from rabisite.manager import key_of, wire
from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions import (
    answers,
    attachments,
    catalogue,
    drivers,
    edited_files,
    going_on,
    messages,
    requests,
    sessions,
    states,
    topics,
    typed_commands,
)
from rabisite.sessions.asks import ALLOW, AgentAnswer
from rabisite.sessions.attachments import Upload
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.runs import handover
from rabisite.sessions.steering import SlashCommand

State = Request.State

REPLY_LIMIT = 8000  # characters; one hook can carry that many

_LEAVING_SECONDS = 2


@dataclass(frozen=True)
class Typed:
    """What the owner put into the reply box."""

    text: str
    uploads: Sequence[Upload] = ()
    is_urgent: bool = False


async def answer(request: Request, given: AgentAnswer, who: str) -> None:
    """Give the agent this answer, unless another came first. Raises an `AgentError` that says why not."""
    await tasks.finish(_answer(request, given, who))


async def _answer(request: Request, given: AgentAnswer, who: str) -> None:
    session = await sessions.fresh(request.session_id)  # The terminal may have answered a moment ago.
    await db.read(edited_files.check_unchanged, session, request.agent_ask, given)
    await db.write(_claim, request, given)
    ours = Request.objects.filter(pk=request.pk, state=State.SENDING)
    try:
        await drivers.of(session).answer(session, request)
    except AgentError as error:
        # If it did arrive after all, the agent's next report closes the request.
        state = State.ELSEWHERE if error.fault == Fault.ANSWERED else State.OPEN
        await db.write(requests.move, ours, state, reply="", verdict="")
        raise
    await db.write(requests.move, ours, State.ANSWERED)
    subject = f"{request.session_id} / {request.kind} {request.agent_ask.tool}".strip()
    await db.write(Act.objects.create, who=who, kind=Act.Kind.ANSWER, subject=subject, detail=given.verdict)


@transaction.atomic
def _claim(request: Request, given: AgentAnswer) -> None:
    """Of several answers, the one that changes the row counts."""
    request.refresh_from_db()
    is_possible = request.can_be_allowed_here if given.verdict == ALLOW else request.can_be_answered_here
    if request.is_open and not is_possible:
        raise AgentError(Fault.UNANSWERABLE)
    still_open = Request.objects.filter(pk=request.pk, state=State.OPEN)
    if not requests.move(still_open, State.SENDING, reply=wire.dump(given), verdict=given.verdict):
        raise AgentError(Fault.ANSWERED)
    request.refresh_from_db()


def takes_replies(session: Session) -> bool:
    is_open = session.state not in (Session.State.ENDED, Session.State.ARCHIVED, Session.State.UNKNOWN)
    return (is_open and session.agent.reports_state) or handover.can_resume(session)


async def commands_of(session: Session) -> Sequence[SlashCommand]:
    """No hook can run one, so a session that cannot be woken has none."""
    if session.can_be_woken or await db.read(handover.can_resume, session):
        return await drivers.of(session).slash_commands(session)
    return ()


async def send(session: Session, typed: Typed, nonce: str) -> Message:
    """A reply or a command. Whatever cannot work is refused before anything is kept."""
    await db.read(_check_not_over, session)
    if command := await _command_in(typed.text, session):
        if typed.uploads:
            raise ValidationError(_("A command takes no files. Remove them, or send them first."))
        return await db.write(reply, session, command, nonce, command=command)
    text = typed_commands.as_prose(typed.text) or _("See what is attached.")
    files = {}
    if typed.uploads:
        nonce = key_of(nonce, [(each.name, hashlib.sha256(each.content).hexdigest()) for each in typed.uploads])
        files = await in_thread(_store_files, session, _reply_id(session, text, nonce), typed.uploads)
    return await db.write(reply, session, text, nonce, is_urgent=typed.is_urgent, **files)


async def _command_in(text: str, session: Session) -> str:
    if not typed_commands.may_be_one(text):
        return ""
    try:
        return typed_commands.command_in(text, await commands_of(session))
    except typed_commands.UnknownCommand as unknown:
        reason = _("This session cannot run %(command)s from here. To send it as text, put a backslash before it.")
        raise ValidationError(reason % {"command": unknown.word}) from None


def _store_files(session: Session, message_id: str, uploads: Sequence[Upload]) -> Json:
    if not session.host.is_here:
        attachments.check_for_another_machine(uploads)
    return attachments.store(message_id, uploads, is_here=session.host.is_here)


@transaction.atomic
def reply(session: Session, text: str, nonce: str, **fields: Any) -> Message:
    """It resumes an ended session. The same form with the same text is one message, however often it is posted."""
    handover.to_the_site(session.session_id)
    message_id = _reply_id(session, text, nonce)
    if not Message.objects.filter(message_id=message_id).exists():
        going_on.cancel(session.session_id)
    fields |= {"kind": Message.Kind.REPLY, "language": translation.get_language()}
    return messages.queue(message_id, session.session_id, text, {"type": "user"}, **fields)


def _reply_id(session: Session, text: str, nonce: str) -> str:
    return "reply-" + key_of(session.session_id, nonce, text)[:16]


@transaction.atomic
def send_again(message: Message) -> None:
    """Like a fresh reply, it resumes an ended session."""
    message.refresh_from_db()
    session = catalogue.find(message.session_id)
    if session and message.is_void:
        _check_not_over(session)
        handover.to_the_site(session.session_id)
        going_on.cancel(session.session_id)
    messages.send_again(message)


def _check_not_over(session: Session) -> None:
    if session.reported == Session.State.ENDED and not handover.can_resume(session):
        raise ValidationError(_("This session has ended, and cannot be resumed from here. Resume it in its agent."))


async def stop(session_id: str, turn: str) -> bool:
    """Stop the turn that the user saw, or its going on by itself. Returns whether there was either."""
    return await tasks.finish(_stop(session_id, turn))


async def _stop(session_id: str, turn: str) -> bool:
    session = await sessions.fresh(session_id)
    if await db.write(going_on.cancel, session_id):  # Also if the turn has met a limit since they saw it.
        return True
    if not session.is_in_turn or turn != turn_of(session):
        return False
    # This comes first, because the end of the turn is what the sender waits for.
    kept = await db.write(messages.keep_back, session_id)
    if kept:  # One that arrived just after the Stop would begin a turn.
        leaving = Message.objects.filter(pk__in=kept, state=Message.State.SENDING)
        await answers.is_gone_soon(leaving, topics.message(session_id), _LEAVING_SECONDS)
    try:
        await drivers.of(session).stop(session)
    except AgentError as error:
        if not error.is_uncertain:
            await db.write(messages.let_go, kept)
        raise
    with contextlib.suppress(AgentError):
        await sessions.fresh(session_id)
    return True


def turn_of(session: Session) -> str:
    return str(session.ended_seq or 0)


@transaction.atomic
def put_away(rows: QuerySet[Session]) -> None:
    """Take sessions off the list until they speak again, and a failure with them. The agent keeps them."""
    for session in rows.filter(goes_on_at__isnull=False):
        going_on.cancel(session.session_id)
    # A host's clock may differ from the site's, so the mark is the last time that the session itself gave.
    now = Value(timezone.now())
    last_heard = Greatest(Coalesce("ended_at", "updated_at", now), Coalesce("updated_at", "ended_at", now))
    rows.update(archived_at=last_heard, dismissed_at=last_heard)
    live.publish_on_commit([topics.HOSTS])


@transaction.atomic
def put_away_after(session_id: str, turn: str) -> bool:
    """Only if it has said nothing since the turn that the user saw. Returns whether that was so."""
    session = catalogue.find(session_id)
    if session is None or session.state in states.IN_TURN or turn != turn_of(session):
        return False
    put_away(Session.objects.filter(pk=session.pk))
    return True


def bring_back(session: Session) -> None:
    Session.objects.filter(pk=session.pk).update(archived_at=None, dismissed_at=None)
    live.publish_on_commit([topics.HOSTS])
