"""The task that notes who left and came back, removes outdated recaps, and starts those that are due."""

import asyncio
import contextlib
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from django.utils import timezone

from rabisite.runtime import db, leases, live, options, tasks
from rabisite.sessions import catalogue
from rabisite.sessions import topics as of_hosts
from rabisite.sessions.models import Session
from rabisite.sessions.turns import recording
from recap import absences, config, generation, presence, sidecars, topics
from recap.errors import RecapError, RecapFault
from recap.models import Absence, Sidecar

_TICK = timedelta(seconds=30)
_GATHER_SECONDS = 0.1
# Pages could not report while the site, the host or the machine was down. They get this long to do so.
_GRACE = timedelta(seconds=20)
_LONG_AWAY = timedelta(minutes=30)
# On the way to another session, or in a reload, one page says goodbye before the next says hello.
_BETWEEN_PAGES = timedelta(seconds=2)
_TIDY_EVERY = timedelta(minutes=10)
_AFTER_RATE_LIMIT = timedelta(minutes=1)


@dataclass
class PresenceChanges:
    left: dict[str, datetime] = field(default_factory=dict)
    returned: list[str] = field(default_factory=list)
    # These began before the bridge was installed, so their last turn is not known.
    unread: list[str] = field(default_factory=list)
    due: list[Session] = field(default_factory=list)  # The latest first.
    times: list[datetime] = field(default_factory=list)  # When something changes by the clock alone.


def due_at(session: Session, sidecar: Sidecar | None) -> datetime | None:
    """When a session that is away gets its recap, if it does."""
    is_ready = session.is_at_rest and session.ending == "completed"
    if not (config.ENABLED.get() and is_ready and session.ended_at and session.turns >= config.MIN_TURNS.get()):
        return None
    if sidecar and sidecar.is_being_written:
        return sidecar.writing_until
    if sidecar and sidecar.is_current_in(session) and (sidecar.text or sidecar.fault):
        return None if sidecar.text else sidecar.retry_at
    return session.ended_at + timedelta(milliseconds=config.IDLE.get())


def agenda(now: datetime, trusted_from: datetime) -> PresenceChanges:
    """A lease that has run out counts as away only from `trusted_from`."""
    found, opened = PresenceChanges(), presence.of()
    if not opened:
        return found
    absent = set(Absence.objects.values_list("session_id", flat=True))
    kept = Sidecar.objects.in_bulk(opened, field_name="session_id")
    # Someone who moves between sessions still remembers them, and would leave a trail of recaps behind.
    is_anyone_here = any(each.lease_ends and max(each.lease_ends, trusted_from) > now for each in opened.values())
    last_report_at = max(each.seen_at for each in opened.values())
    for session_id, session in catalogue.among(opened.keys()).items():
        where = opened[session_id]
        if session.turns and session.ended_seq is None:
            found.unread.append(session_id)
        if not where.is_away(now) and session_id in absent:
            found.returned.append(session_id)
        if where.lease_ends and (ends := max(where.lease_ends, trusted_from)) > now:
            found.times.append(ends)
            continue
        if session_id not in absent:
            found.left[session_id] = where.seen_at
        at = due_at(session, kept.get(session_id)) if where.has_left else None
        if at and is_anyone_here:
            at = max(at, where.seen_at + _LONG_AWAY)
        elif at:
            at = max(at, last_report_at + _BETWEEN_PAGES)
        if at and at > now:
            found.times.append(at)
        elif at:
            found.due.append(session)
    found.due.sort(key=lambda each: each.ended_at or now, reverse=True)
    return found


class Schedule:
    def __init__(self, now: datetime) -> None:
        self.trusted_from = now + _GRACE
        self.paused_until = self.tidy_at = self.wakes_at = now
        self.read: set[str] = set()

    def note_gap(self, now: datetime, *, host_changed: bool) -> None:
        # A jump in the clock means that the machine has slept.
        if host_changed or now > self.wakes_at + _GRACE:
            self.trusted_from = now + _GRACE

    async def step(self, now: datetime) -> None:
        if not now < self.tidy_at <= now + _TIDY_EVERY:
            self.tidy_at, self.read = now + _TIDY_EVERY, set()
            for tidy in (presence.forget_old, absences.forget_old, sidecars.remove_orphans):
                await db.write(tidy, now)
        if await db.read(lambda: sidecars.outdated().exists()):
            await db.write(sidecars.remove_outdated)
        found = await db.read(agenda, now, self.trusted_from)
        for session_id, since in found.left.items():
            await db.write(absences.begin, session_id, since)
            tasks.spawn(recording.update(session_id, must_split=True))
        for session_id in found.returned:
            tasks.spawn(absences.end(session_id))
        for session_id in set(found.unread) - self.read:
            self.read.add(session_id)
            tasks.spawn(_read(session_id))
        self._start(found.due if now >= self.paused_until else [])
        self.wakes_at = min(each for each in (*found.times, self.paused_until, now + _TICK) if each > now)

    def _start(self, due: list[Session]) -> None:
        """Start only as many as can run now, so that none is still queued when its user returns."""
        waiting = [each for each in due if each.session_id not in generation.running]
        for session in waiting[: max(0, generation.AT_ONCE - len(generation.running))]:
            generation.start(session, is_automatic=True).add_done_callback(self._note_end)

    def _note_end(self, task: "asyncio.Task[RecapError | None]") -> None:
        if not task.cancelled() and (failure := task.result()) and failure.fault == RecapFault.RATE_LIMIT:
            self.paused_until = timezone.now() + _AFTER_RATE_LIMIT


async def run() -> None:
    # With one process, any remaining claim belongs to a run that crashed.
    if leases.is_alone() and not generation.running:
        await db.write(Sidecar.objects.exclude(writing_until=None).update, writing_until=None)
    heard_of = (topics.PRESENCE, topics.ANY_CARD, of_hosts.ANY_SESSION, of_hosts.HOSTS, options.CHANGED)
    with live.AfterPages(*heard_of) as changes:
        schedule, received = Schedule(timezone.now()), []
        while True:
            now = timezone.now()
            schedule.note_gap(now, host_changed=of_hosts.HOSTS in received)
            await schedule.step(now)
            await asyncio.sleep(_GATHER_SECONDS)
            received = await changes.take(min(schedule.wakes_at - timezone.now(), _TICK).total_seconds())


async def _read(session_id: str) -> None:
    with contextlib.suppress(RecapError):
        await generation.look_up(session_id)
