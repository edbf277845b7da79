"""Leaving a session and coming back to it."""

from datetime import datetime

from django.db import transaction

from plans.cache import details
from rabisite.runtime import db, live, tasks
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session
from recap import changes, digests, presence, sidecars, topics
from recap.models import Absence

_READ_SECONDS = 2


@transaction.atomic
def begin(session_id: str, since: datetime) -> None:
    values = {"since": since, "plans": changes.standing(session_id)}
    Absence.objects.update_or_create(session_id=session_id, defaults=values)
    live.publish_on_commit([topics.card(session_id)])


async def end(session_id: str) -> None:
    absence = await db.write(_take, session_id)
    if absence and (session := await db.read(catalogue.find, session_id)):
        await _put_on_the_card(absence, session)


async def note_changes(session: Session) -> None:
    """For a recap that is written while the user is still away."""
    if absence := await db.read(Absence.objects.filter(session_id=session.session_id).first):
        await _put_on_the_card(absence, session)


def forget_old(now: datetime) -> None:
    known = catalogue.rows().values("session_id")
    Absence.objects.filter(since__lt=now - presence.REMEMBERED).exclude(session_id__in=known).delete()


def _take(session_id: str) -> Absence | None:
    absence = Absence.objects.filter(session_id=session_id).first()
    Absence.objects.filter(session_id=session_id).delete()
    live.publish(topics.card(session_id))
    return absence


async def _put_on_the_card(absence: Absence, session: Session) -> None:
    """Keep the earlier list if nothing has happened, so that a brief switch of window does not clear it."""
    if session.is_in_turn and not session.waits_since:
        return
    rows = await db.read(lambda: list(changes.plans_of(session.session_id)))
    changed = [row for row in rows if row.updated_at and row.updated_at > absence.since]
    for reading in [details.refresh(row.key) for row in changed if row.is_outdated]:
        await tasks.wait_briefly(reading, _READ_SECONDS)
    found = await db.read(changes.since, absence, session)
    # An approval that was already waiting is listed, but does not by itself bring up a card.
    if not found or not (changed or any(each["kind"] != "approval" for each in found)):
        return
    if not await db.read(sidecars.current, session):
        await digests.prepare(session)
    await db.write(sidecars.update, session, changes=found)
