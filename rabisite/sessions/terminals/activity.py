"""Keeping up with what the terminals on this machine are doing."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace

from django.utils import timezone

from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import doing, writer
from rabisite.sessions.doing import Doing
from rabisite.sessions.local import observing
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Session
from rabisite.sessions.sightings import Activity, Sighting

_GAP_SECONDS = 0.9  # between two writes for one session. The watcher looks on for longer than this after a change.


class Follower:
    def __init__(self) -> None:
        self._written_at: dict[str, float] = {}

    async def follow(self, sessions: Sequence[Session], sightings: Mapping[str, Sighting]) -> None:
        recent = time.monotonic() - _GAP_SECONDS
        self._written_at = {key: at for key, at in self._written_at.items() if at > recent}
        due = [each for each in sessions if _can_be_seen(each) and each.session_id not in self._written_at]
        if not due:
            return
        for session, found in await in_thread(_changes_of, due, sightings):
            await db.write(writer.note_doing, session, found)
            self._written_at[session.session_id] = time.monotonic()


def _can_be_seen(session: Session) -> bool:
    return bool(session.where.process) and session.reported != Session.State.ENDED


def _changes_of(sessions: list[Session], sightings: Mapping[str, Sighting]) -> list[tuple[Session, Doing]]:
    changes = []
    for session in sessions:
        sighting = sightings.get(session.session_id)
        if sighting is None or not isinstance(session.agent, LocalAgent):
            continue
        seen = observing.recorded(session.agent, session.local)
        if sighting.activity == Activity.BUSY:  # The user may have answered while the site was down.
            seen = replace(seen, resumed_at=sighting.since)
        old = doing.load(session.stored_doing)
        new = observing.completed(session.agent, seen, old, session.local, timezone.now())
        if new != old:
            changes.append((session, new))
    return changes
