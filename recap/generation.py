"""Running generations: one for a session, a few in all, and none beyond the turn that it is about."""

import asyncio
import logging
from datetime import timedelta

from django.utils import timezone

from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, sessions, transcripts
from rabisite.sessions import errors as of_hosts
from rabisite.sessions import topics as host_topics
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Session
from recap import absences, config, digests, presence, sidecars, topics, wording, writing
from recap.errors import RecapError, RecapFault
from recap.window import Window

AT_ONCE = 3

logger = logging.getLogger(__name__)

_READING_TAKES = timedelta(minutes=2)  # The longest time for reading the conversation, queueing included.
_SPARE_ROOM = 2  # The host cuts texts before thinking and white space are removed, so ask for more.


Run = asyncio.Task[RecapError | None]

running: dict[str, Run] = {}  # in this process
_slots = asyncio.Semaphore(AT_ONCE)


async def ask(session_id: str, *, may_join: bool = True) -> Run:
    """Start one for a person, whatever the automatic rules say."""
    session = await look_up(session_id)
    if session.is_in_turn:
        raise RecapError(RecapFault.TURN_OPEN)
    if session_id in running and not may_join:
        raise RecapError(RecapFault.UNDER_WAY)
    await db.write(sidecars.update, session, is_asked=True)
    return running.get(session_id) or start(session)


def start(session: Session, *, is_automatic: bool = False) -> Run:
    """Start a generation, which finishes even if its caller leaves. The task returns the failure, if any."""
    run = running[session.session_id] = tasks.spawn(_run(session, is_automatic=is_automatic))
    return run


async def look_up(session_id: str) -> Session:
    """As the host has it now, or else as it was last reported."""
    try:
        return await sessions.fresh(session_id)
    except AgentError as error:
        stored = await db.read(catalogue.find, session_id)
        if stored is None or error.fault == of_hosts.Fault.NOT_FOUND:
            raise RecapError(RecapFault.UNKNOWN) from None
        return stored


async def _run(session: Session, *, is_automatic: bool) -> RecapError | None:
    try:
        longest = timedelta(milliseconds=2 * config.TIMEOUT.get()) + _READING_TAKES
        if not await db.write(sidecars.claim, session, timezone.now() + longest):
            return RecapError(RecapFault.UNDER_WAY)
        try:
            failure = await _attempt(session, is_automatic=is_automatic)
            if failure and failure.fault != RecapFault.MOVED_ON:
                await db.write(sidecars.fail, session, failure, timezone.now())
            await absences.note_changes(session)
        finally:
            await db.write(sidecars.release, session)
    finally:
        del running[session.session_id]
        live.publish(topics.card(session.session_id))
    return failure


async def _attempt(session: Session, *, is_automatic: bool) -> RecapError | None:
    try:
        await tasks.race(_generate(session), _watch(session, is_automatic=is_automatic))
    except RecapError as failure:
        return failure
    except AgentError as error:
        return RecapError(RecapFault.HOST, str(error))
    except Exception:  # Recorded too, or it would be tried again at once.
        logger.exception("A recap failed.")
        return RecapError(RecapFault.REFUSED, "rabisite failed; its log says why.")
    return None


async def _watch(session: Session, *, is_automatic: bool) -> None:
    """Ends the generation once nobody needs it."""
    with live.Subscription(host_topics.session(session.session_id), topics.PRESENCE) as changes:
        while not await db.read(sidecars.has_moved_on, session):
            if is_automatic and await db.read(_is_back_and_has_not_asked, session):
                break
            await changes.take()
    raise RecapError(RecapFault.MOVED_ON)


def _is_back_and_has_not_asked(session: Session) -> bool:
    sidecar = sidecars.current(session)
    return presence.is_present(session.session_id, timezone.now()) and not (sidecar and sidecar.is_asked)


async def _generate(session: Session) -> None:
    async with _slots:
        room = _SPARE_ROOM * config.INPUT.get()
        excerpt = await transcripts.excerpt(session.session_id, config.MESSAGES.get(), room)
        window = await in_thread(Window.of, excerpt)
        if window.is_empty:
            raise RecapError(RecapFault.EMPTY)
        await db.write(sidecars.update, session, **await in_thread(digests.quotes, excerpt))
        question = await db.read(lambda: wording.question(window, digests.plan_line(session.session_id)))
        text = await writing.write(session, excerpt.route, question)
    await look_up(session.session_id)  # The host gathers its reports for a moment.
    if not await db.write(sidecars.succeed, session, text, timezone.now()):
        raise RecapError(RecapFault.MOVED_ON)
