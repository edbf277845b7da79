"""Correcting a session's row by what was seen of it."""

from datetime import datetime

from django.db import transaction

from rabisite.manager import wire
from rabisite.runtime import cleaning
from rabisite.sessions import catalogue, metering, requests, states, titles, writer
from rabisite.sessions.models import Request, Session
from rabisite.sessions.sightings import Sighting, TranscriptFacts


def is_news(session: Session, seen: Sighting, now: datetime) -> bool:
    """Most looks find nothing new, and should not take the database's write lock."""
    status = states.after(session.status, seen, now)
    if (status.reported, status.resets_at) != (session.reported, session.resets_at):
        return True
    pairs = [
        (seen.process, session.where.process),
        (seen.todos, session.stored_todos),
        (seen.cwd or None, session.cwd),
        (seen.name or None, session.stored_title),
    ]
    return any(new is not None and new != old for new, old in pairs)


@transaction.atomic
def apply(as_seen: Session, seen: Sighting, now: datetime) -> None:
    session = Session.objects.filter(pk=as_seen.pk).first()
    if session is None or session.state_at != as_seen.state_at:  # A hook came meanwhile, and knows better.
        return
    _close_finished_calls(session, seen.facts)
    writer.apply_to_fresh(session, seen, now, _details(session, seen) | _place(session, seen, now))
    writer.locate(session, transcript_size=seen.facts.size, process=seen.process or session.where.process)
    if seen.facts.gauges:
        metering.record(session.session_id, seen.facts.gauges)
    if session.reported == Session.State.WAITING and seen.asked is not None:
        channel = requests.DIRECT if seen.can_be_answered else ""
        requests.keep_only(session.session_id, seen.asked, channel, now)


def _place(session: Session, seen: Sighting, now: datetime) -> writer.Columns:
    """A hook knows of a move before the transcript does. That counts only for a turn which no hook reported."""
    folder = seen.cwd
    if not folder and states.after(session.status, seen, now).seq != session.seq:
        folder = cleaning.path(seen.facts.cwd)
    if folder in ("", session.cwd):
        return {}
    return writer.place_of(folder)


def _details(session: Session, seen: Sighting) -> writer.Columns:
    facts = seen.facts
    found: writer.Columns = {}
    if name := titles.one_line(seen.name or facts.name):
        # An agent may name a fork as if the user had.
        is_given = (seen.is_named_by_user or facts.is_named_by_user) and not facts.forked_from
        found |= {"stored_title": name, "is_named": is_given}
    # Stored data of format 1 can have an editor's preamble for a title.
    elif facts.first_prompt and (not session.stored_title or session.stored_title.startswith("<")):
        found["stored_title"] = facts.first_prompt
    if facts.forked_from and not session.forked_from and len(facts.forked_from) <= wire.ID_LIMIT:
        found["forked_from"] = facts.forked_from
        origin = catalogue.find(facts.forked_from)
        if origin and not session.stored_todos:
            found["stored_todos"] = origin.stored_todos
    for listed in (facts.todos, seen.todos):
        if listed is not None:
            found["stored_todos"] = listed
    return found


def _close_finished_calls(session: Session, facts: TranscriptFacts) -> None:
    """The transcript says that a request is over, and whether the terminal overtook an answer from here."""
    own = Request.objects.filter(session_id=session.session_id, state__in=(Request.State.OPEN, Request.State.ANSWERED))
    for request in own.filter(call_key__in={each.key for each in facts.call_ends}):
        asked_at = request.asked_at or request.changed_at
        ends = [each for each in facts.call_ends if each.key == request.call_key and each.at > asked_at]
        if not ends:
            continue
        is_overtaken = min(ends, key=lambda each: each.at).was_decided_in_terminal and not request.is_open
        same = Request.objects.filter(pk=request.pk, state=request.state)
        if request.is_open or is_overtaken:
            requests.move(same, Request.State.ELSEWHERE, needs_notice=is_overtaken)
