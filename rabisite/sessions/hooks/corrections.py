"""Correcting a session's row by what was seen of it. Esc, a kill and a site that was down all leave no hook."""

from datetime import datetime, timedelta
from typing import Any

from django.db import transaction

from rabisite.manager import wire
from rabisite.runtime import live
from rabisite.sessions import catalogue, requests, topics
from rabisite.sessions.hooks import reports, sightings
from rabisite.sessions.hooks.sightings import Sighting, TranscriptFacts
from rabisite.sessions.models import Request, Session

State = Session.State

_TITLE_LIMIT = 500
_HOOKS_TAKE = timedelta(seconds=5)  # between a stop's hook and the transcript's own note of it


@transaction.atomic
def apply(as_seen: Session, seen: Sighting, now: datetime) -> None:
    row = Session.objects.select_related("host").filter(pk=as_seen.pk).first()
    if row is None or row.state_at != as_seen.state_at:  # A hook came meanwhile, and knows better.
        return
    changes = _details(row, seen)
    _close_finished_calls(row, seen.facts)
    state = sightings.state_after(row.reported, row.state_at, seen, now)
    if state not in (State.BUSY, State.WAITING) or seen.facts.proposed_plan:
        changes |= _ending(row, state, seen, now)
    if state != row.reported:
        # Only activity counts as news. A session that has ended stays where its last words put it.
        if state != State.ENDED:
            changes["updated_at"] = max(filter(None, [row.updated_at, min(seen.since or now, now)]))
        if state == State.BUSY:
            changes["is_blank"] = False
        reports.set_state(row, state, **changes)
    elif changes.keys() - {"transcript_size"}:
        reports.change(row, **changes)
    elif changes:
        Session.objects.filter(pk=row.pk).update(**changes)
        live.publish_on_commit([topics.transcript(row.session_id)])
    if state != State.WAITING:
        requests.close(Request.objects.waiting_in(row.session_id), Request.State.ELSEWHERE)
    elif seen.asked is not None:
        requests.keep_only(row.session_id, seen.asked, seen.channel, now)


def _details(row: Session, seen: Sighting) -> dict[str, Any]:
    facts = seen.facts
    found: dict[str, Any] = {"transcript_size": facts.size}
    if name := " ".join((seen.name or facts.name)[:_TITLE_LIMIT].split()):
        is_given = (seen.is_named_by_user or facts.is_named_by_user) and not facts.forked_from  # `/branch` names one.
        found |= {"stored_title": name, "is_named": is_given}
    elif facts.first_prompt and (not row.stored_title or row.stored_title.startswith("<")):
        # Format 1 took a preamble for a title.
        found["stored_title"] = facts.first_prompt
    if seen.process:
        found["process"] = seen.process
    if (listed := seen.todos if seen.todos is not None else facts.todos) is not None:
        found["stored_todos"] = listed
    if facts.forked_from and not row.forked_from and len(facts.forked_from) <= wire.ID_LIMIT:
        found["forked_from"] = facts.forked_from
        origin = catalogue.find(facts.forked_from)
        if origin and not row.stored_todos:
            found.setdefault("stored_todos", origin.stored_todos)
    return {name: value for name, value in found.items() if getattr(row, name) != value}


def _ending(row: Session, state: str, seen: Sighting, now: datetime) -> dict[str, Any]:
    """The end of a turn that no hook has reported."""
    end = seen.facts.turn_end
    if end and end.at and _is_a_new_end(row, end.at, seen.facts.turn_began_at):
        at = min(end.at, now)
        fields = reports.turn_ended(row, end.kind, at, end.code, seen.facts.last_words)
        return fields | {"updated_at": max(at, row.updated_at or at)}
    if row.is_in_turn and state not in (State.BUSY, State.WAITING) and not seen.facts.proposed_plan:
        return reports.turn_ended(row, "aborted", now)
    return {}


def _is_a_new_end(row: Session, at: datetime, began_at: datetime | None) -> bool:
    """The transcript notes an end a little after its hook, and that is not another turn."""
    if row.ended_at is None or at > row.ended_at + _HOOKS_TAKE:
        return True
    return at > row.ended_at and (row.reported == State.BUSY or bool(began_at and began_at > row.ended_at))


def _close_finished_calls(row: Session, facts: TranscriptFacts) -> None:
    """The transcript says that a request is over, and whether the terminal overtook an answer from here."""
    states = (Request.State.OPEN, Request.State.ANSWERED)
    keys = {each.key for each in facts.call_ends}
    for request in Request.objects.filter(session_id=row.session_id, call_key__in=keys, state__in=states):
        asked_at = request.asked_at or request.changed_at
        ends = [each for each in facts.call_ends if each.key == request.call_key and each.at > asked_at]
        if not ends:
            continue
        is_overtaken = min(ends, key=lambda each: each.at).was_decided_in_terminal and not request.is_open
        same = Request.objects.filter(pk=request.pk, state=request.state)
        if request.is_open or is_overtaken:
            requests.move(same, Request.State.ELSEWHERE, needs_notice=is_overtaken)
