"""Writing turns and spans. Each function first brings the record up to date, so a second call changes nothing."""

import asyncio
import contextlib
import time
import weakref
from dataclasses import dataclass
from datetime import datetime, timedelta

from django.db import IntegrityError, transaction
from django.db.models import Max
from django.utils import timezone

from rabisite.machine import repositories
from rabisite.runtime import db, live, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import catalogue, topics
from rabisite.sessions.changes import snapshots
from rabisite.sessions.changes.stores import NoChanges
from rabisite.sessions.models import Session, Span, Turn
from rabisite.sessions.turns import steps
from rabisite.sessions.turns.steps import SpanStep

Doubt, Obstacle = Span.Doubt, Span.Obstacle

# An agent is held for a snapshot no longer than this. The snapshot then goes on, and is marked as late.
WAIT_SECONDS = 2

_PROMPTLY = timedelta(seconds=10)

_locks: "weakref.WeakValueDictionary[str, asyncio.Lock]" = weakref.WeakValueDictionary()
_at_stops: dict[str, "Snapshot"] = {}


@dataclass(frozen=True)
class TurnStart:
    title: str = ""
    cwd: str = ""  # where the agent is now, if it says so
    doubt: str = ""


@dataclass(frozen=True)
class Snapshot:
    at: datetime
    tree: str = ""
    obstacle: str = ""
    is_late: bool = False


async def begin(session_id: str, folder: str, start: TurnStart) -> None:
    """The agent is about to work. A prompt in the middle of a turn starts no other."""
    await _hold_for(tasks.spawn(update(session_id, start)), folder)


async def check(session_id: str, folder: str) -> None:
    """The session's turn may have ended, or its plan moved to another step."""
    await _hold_for(tasks.spawn(update(session_id)), folder)


async def _hold_for(updating: "asyncio.Task[None]", folder: str) -> None:
    """Outside git there is no snapshot to wait for."""
    if repositories.top_of(folder):
        await tasks.wait_briefly(updating, WAIT_SECONDS)


async def note_stop(session_id: str) -> None:
    """The agent is about to stop, and reports the turn's end only later. The user's next edit must not count."""

    async def take() -> None:
        _session, span, _step = await db.read(_standing, session_id)
        if span:
            _at_stops[session_id] = await _snapshot(span.folder, span.obstacle, time.monotonic())

    await tasks.wait_briefly(tasks.spawn(take()), WAIT_SECONDS)


async def update(session_id: str, start: TurnStart | None = None, *, must_split: bool = False) -> None:
    """With `must_split`, an open span ends here even on the same step, so that later changes can be told apart."""
    asked_at = time.monotonic()
    async with _locks.setdefault(session_id, asyncio.Lock()):
        session, span, step = await db.read(_standing, session_id)
        if span and (session is None or _has_ended(span.turn, session)):
            last = _taken_at_its_stop(span, session) or await _snapshot(span.folder, span.obstacle, asked_at)
            await db.write(_end_turn, span, session, last)
            session, span, step = await db.read(_standing, session_id)
        if span and (must_split or not step.is_that_of(span)):
            await db.write(_change_step, span, step, await _snapshot(span.folder, span.obstacle, asked_at))
        elif start and session and session.is_in_turn and not span:
            folder, obstacle = await in_thread(_folder_of, session, start.cwd)
            await db.write(_begin_turn, session, start, step, folder, await _snapshot(folder, obstacle, asked_at))


def _standing(session_id: str) -> tuple[Session | None, Span | None, SpanStep]:
    session = catalogue.find(session_id)
    span = (
        Span.objects.filter(turn__session_id=session_id, turn__ended_at=None, ended_at=None)
        .select_related("turn")
        .first()
    )
    if session is None:
        return None, span, SpanStep()
    return session, span, steps.of(session, span)


def _has_ended(turn: Turn, session: Session) -> bool:
    return not session.is_in_turn or session.ended_seq != turn.after_seq


def _taken_at_its_stop(span: Span, session: Session | None) -> Snapshot | None:
    """A turn may go on after a stop, and then end in another way."""
    snapshot = _at_stops.pop(span.turn.session_id, None)
    if not (snapshot and session and session.ending == "completed" and session.ended_at):
        return None
    if span.started_at < snapshot.at and session.ended_at - snapshot.at < _PROMPTLY:
        return snapshot
    return None


def _folder_of(session: Session, cwd: str) -> tuple[str, str]:
    """The agent may have gone into a worktree of its repository."""
    if not session.works_here:
        return session.cwd, Obstacle.ELSEWHERE
    if not cwd or repositories.of(cwd).repository != session.repository:
        cwd = session.cwd
    if top := repositories.top_of(cwd):
        return str(top), ""
    return session.cwd, Obstacle.NO_REPOSITORY


async def _snapshot(folder: str, obstacle: str, asked_at: float) -> Snapshot:
    at = timezone.now()
    if obstacle:
        return Snapshot(at, obstacle=obstacle)
    try:
        tree = await in_thread(snapshots.take, folder)
    except NoChanges as error:
        return Snapshot(at, obstacle=error.obstacle)
    return Snapshot(at, tree, is_late=time.monotonic() - asked_at > WAIT_SECONDS)


def _begin_turn(session: Session, start: TurnStart, step: SpanStep, folder: str, snapshot: Snapshot) -> None:
    earlier = Turn.objects.filter(session_id=session.session_id)
    before, doubt = snapshot.tree, ""
    if snapshot.is_late or start.doubt == Doubt.LATE:
        doubt = Doubt.LATE
    if start.doubt == Doubt.BACKGROUND:  # What changed since the last turn is the work that now reports back.
        last = Span.objects.filter(turn__in=earlier, folder=folder).order_by("pk").last()
        if last and last.after and before and last.after != before:
            before, doubt = last.after, Doubt.BACKGROUND
    with contextlib.suppress(IntegrityError), transaction.atomic():  # Another process may have been first.
        turn = Turn.objects.create(
            session_id=session.session_id,
            number=(earlier.aggregate(last=Max("number"))["last"] or 0) + 1,
            title=start.title,
            is_unprompted=start.doubt == Doubt.BACKGROUND,
            after_seq=session.ended_seq,
            started_at=snapshot.at,
        )
        _open_span(turn, step, folder, snapshot, before=before, doubt=doubt)


@transaction.atomic
def _change_step(span: Span, step: SpanStep, snapshot: Snapshot) -> None:
    if _close_span(span, snapshot, is_late=snapshot.is_late):
        _open_span(span.turn, step, span.folder, snapshot, before=snapshot.tree, doubt="")
        if step.plan_id:  # The turn in which a plan is written belongs to it from its start.
            span.turn.spans.filter(plan_id="").update(**step.plan._asdict())


@transaction.atomic
def _end_turn(span: Span, session: Session | None, snapshot: Snapshot) -> None:
    ending, ended_at = "", snapshot.at
    if session and session.ended_at and session.ended_seq != span.turn.after_seq:
        ending, ended_at = session.ending, session.ended_at
    if _close_span(span, snapshot, is_late=snapshot.is_late or snapshot.at - ended_at > _PROMPTLY):
        Turn.objects.filter(pk=span.turn_id).update(ended_at=snapshot.at, ending=ending)
        live.publish_on_commit([topics.turns(span.turn.session_id)])


def _open_span(turn: Turn, step: SpanStep, folder: str, snapshot: Snapshot, *, before: str, doubt: str) -> None:
    files = {"folder": folder, "before": before, "obstacle": snapshot.obstacle, "doubt": doubt}
    Span.objects.create(turn=turn, started_at=snapshot.at, **step._asdict(), **files)
    live.publish_on_commit([topics.turns(turn.session_id)])


def _close_span(span: Span, snapshot: Snapshot, *, is_late: bool) -> bool:
    doubt = Doubt.LATE if is_late else span.doubt
    still_open = Span.objects.filter(pk=span.pk, ended_at=None)
    return bool(still_open.update(ended_at=snapshot.at, after=snapshot.tree, obstacle=snapshot.obstacle, doubt=doubt))
