"""The one writer of a session's row. Its state is whatever `states.after` says."""

import uuid
from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from functools import cache
from typing import Any

from django.db import transaction
from django.utils import timezone

from rabisite.machine import repositories
from rabisite.runtime import db, live, paths
from rabisite.sessions import allowances, doing, events, requests, states, titles, todos, topics
from rabisite.sessions.allowances import Allowance, Refusal
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.doing import Doing
from rabisite.sessions.events import Report
from rabisite.sessions.models import Host, Request, Session, Turn
from rabisite.sessions.states import State, Status

Columns = dict[str, Any]

_SEARCHED = {"stored_title", "stored_todos", "repository", "cwd", "branch"}
# These leave the session's requests alone.
_QUIET = (events.Heard, events.CalledTool, events.Worked, events.Spoke, events.Lost)
# A reply that the model had begun before a limit may end this long after it.
_REPLY_TAKES = timedelta(minutes=2)


@transaction.atomic
def apply(session: Session, event: events.Event, now: datetime | None = None, **details: Any) -> None:
    """Store what follows from an event, and any `details`. The session is read afresh, and changed in place."""
    if session.pk:
        session.reload()
    apply_to_fresh(session, event, now or timezone.now(), details)


def apply_to_fresh(session: Session, event: events.Event, now: datetime, details: Columns) -> None:
    """For a session that was read in this very transaction."""
    waiting = []
    if not isinstance(event, _QUIET):
        waiting = list(Request.objects.waiting_in(session.session_id))
    lasting = [each for each in waiting if _outlasts(each, event)]
    before = session.status
    status = states.after(before, event, now, is_held=bool(lasting))
    details = _doing_after(session, event, status, now) | details
    if isinstance(event, events.TurnBegan):
        Request.objects.filter(session_id=session.session_id, needs_notice=True).update(needs_notice=False)
        details = details | {"stored_title": session.stored_title or titles.of_session(event.text)}
    if isinstance(event, events.Worked | events.Spoke):  # These come with every line of a conversation.
        _save(session, vars(status) | details, unlisted={"updated_at", "spoke_at"})
    else:
        _save(session, vars(status) | details, may_wait=True)
    has_entered = (status.reported, status.state_at) != (before.reported, before.state_at)
    if status.reported != State.WAITING:
        _close(waiting, status)
    elif has_entered and lasting:
        _close([each for each in waiting if each not in lasting], status)
    if has_entered and not status.is_in_turn:
        _after_a_turn(session)
    if (status.ended_seq, status.ending) != (before.ended_seq, before.ending):
        _learn_from_its_end(session, before, event, now)
    if status.ended_seq == before.ended_seq and status.ending != before.ending:  # The transcript knew better.
        _correct_last_turn(session, before.ending)
    if status.goes_on_at != before.goes_on_at:
        live.publish_on_commit([topics.GOING_ON])


@transaction.atomic
def ask(session: Session, asked: events.Asked, **fields: Any) -> Request:
    now = timezone.now()
    apply(session, asked, now)
    fields |= {"call_key": asked.call_key, "is_a_subagents": asked.is_a_subagents}
    return requests.note(session.session_id, asked.name or uuid.uuid4().hex, asked.ask, now, **fields)


def describe(session: Session, **details: Any) -> None:
    """Change what is no part of its state, such as its title."""
    _save(session, details)


@transaction.atomic
def note_doing(as_seen: Session, found: Doing) -> None:
    """Store what it is doing, unless its state has changed since that was seen."""
    session = Session.objects.filter(pk=as_seen.pk, reported=as_seen.reported, state_at=as_seen.state_at).first()
    if session:
        _save(session, {"stored_doing": doing.dump(found)})


def note_context(session: Session, percent: int | None, at: datetime) -> None:
    """Only its own page shows that."""
    _save(session, {"context_percent": percent, "context_at": at}, unlisted={"context_percent", "context_at"})


def keep_allowance(host: Host, after: Allowance, now: datetime) -> None:
    """For a host that was read in this very transaction. A limit that ends early ends for its sessions too."""
    before = host.allowance
    if after == before:
        return
    _store(host, _assign(host, {"stored_allowance": allowances.dump(after)}))
    if allowances.is_news(before, after) or before.refusals != after.refusals:
        live.publish_on_commit([topics.ALLOWANCES])
    if before.refusals == after.refusals:
        return
    live.publish_on_commit([topics.HOSTS])  # The queue, the rules and every page look again.
    lifted = {each.scope for each in before.refusals} - {each.scope for each in after.refusals}
    for session in Session.objects.filter(host=host, reported=State.IDLE, limit_scope__in=lifted, resets_at__gt=now):
        apply_to_fresh(session, events.LimitLifted(), now, {})


def locate(session: Session, **fields: Any) -> None:
    """Change its `Whereabouts`."""
    where = session.where
    changed = _assign(where, fields)
    if changed or where._state.adding:
        _store(where, changed)
        _announce(session, is_listed=changed != {"transcript_size"})


def place_of(cwd: str, *, is_here: bool = True) -> Columns:
    """The columns that say where a session works."""
    checkout = repositories.Checkout(cwd)
    if is_here:
        checkout = repositories.of(cwd)
    return checkout.columns | {"cwd": cwd, "workspace": paths.workspace_identity(cwd)}


@transaction.atomic
def store(host: Host, reports: Collection[Report], asked: Mapping[str, Mapping[str, AgentAsk]] | None = None) -> None:
    """Store a host's own account of some sessions. `asked` has all that each of them waits for, by name."""
    now, place = timezone.now(), cache(place_of)
    known = Session.objects.in_bulk([each.id for each in reports], field_name="session_id")
    were_waiting = set(Request.objects.waiting().values_list("session_id", flat=True))
    added = []
    for report in {each.id: each for each in reports}.values():
        session = known.get(report.id)
        if session and not _may_speak_for(host, session):
            continue
        status = states.after(Status(), report, now)
        columns = vars(status) | _details_in(report) | place(report.cwd, is_here=host.is_here) | {"host": host}
        if session:
            _save(session, columns | _doing_after(session, report, status, now), unlisted={"seq"})
        else:
            added.append(Session(session_id=report.id, **columns))
            added[-1].search_text = added[-1].words_to_find()
        asks = (asked or {}).get(report.id, {})
        if asks or report.id in were_waiting:
            requests.keep_only(report.id, asks, requests.DIRECT, now)
    Session.objects.bulk_create(added)
    live.publish_on_commit(notice for each in added for notice in topics.all_of(each.session_id))


@transaction.atomic
def keep_only(host: Host, session_ids: Collection[str]) -> None:
    """Delete the sessions that are missing from a host's complete list."""
    gone = list(set(host.sessions.values_list("session_id", flat=True)) - set(session_ids))
    for batch in db.batches(gone):
        host.sessions.filter(session_id__in=batch).delete()
    live.publish_on_commit(map(topics.session, gone))
    if Host.objects.filter(pk=host.pk, listed=False).update(listed=True):
        live.publish_on_commit([topics.HOSTS])


def _may_speak_for(host: Host, session: Session) -> bool:
    """Any agent's token can connect. By naming a session of this machine, it would get that one's messages."""
    return host.is_here or not session.host.is_here or bool(session.host.target)


def _details_in(report: Report) -> Columns:
    return {
        "stored_title": titles.one_line(report.title),
        "is_named": report.named and not report.forked_from,  # A fork is named after its origin's title.
        "stored_todos": todos.from_items(report.todos),
        "forked_from": report.forked_from,
        "resource_seq": report.resource_seq,
    }


def _doing_after(session: Session, event: events.Event, status: Status, now: datetime) -> Columns:
    """What follows from a change of state at once. The rest is noted when it is seen."""
    is_prompted = isinstance(event, events.TurnBegan)
    if not session.stored_doing or (status.reported == session.reported and not is_prompted):
        return {}
    found = doing.load(session.stored_doing)
    if status.reported in (State.ENDED, State.UNKNOWN):
        found = Doing()
    elif is_prompted:
        found = doing.at_a_prompt(found, now)
    elif not status.is_in_turn:
        found = doing.between_turns(found)
    elif session.reported == State.WAITING:
        found = doing.resumed(found, now)
    return {"stored_doing": doing.dump(found)}


def _outlasts(request: Request, event: events.Event) -> bool:
    """A subagent in the background goes on waiting for its answer, whatever the main turn does."""
    return request.is_a_subagents or isinstance(event, events.WentOn | events.Asked)


def _close(waiting: list[Request], status: Status) -> None:
    if not waiting:
        return
    rows = Request.objects.filter(pk__in=[each.pk for each in waiting])
    if status.reported == State.ENDED:
        requests.close(rows, Request.State.WITHDRAWN)
    else:
        requests.close(rows, Request.State.ELSEWHERE)


def _learn_from_its_end(session: Session, before: Status, event: events.Event, now: datetime) -> None:
    """How one turn ended says whether the agent's other sessions can work."""
    host, ended_at = session.host, session.ended_at or now
    if session.resets_at and session.resets_at > now:
        # A site that was down finds the ends of turns in any order.
        later = host.sessions.filter(ending="completed", ended_at__gt=ended_at + _REPLY_TAKES)
        if session.limit_scope or not later.exists():
            refusal = Refusal(session.limit_scope, session.resets_at, ended_at)
            keep_allowance(host, host.allowance.with_refusal(refusal), now)
    elif session.ending == "completed" and not (isinstance(event, events.TurnEnded) and event.may_lack_a_model):
        asked_at = ended_at - _REPLY_TAKES
        if before.is_in_turn and before.state_at:
            asked_at = max(asked_at, before.state_at)
        keep_allowance(host, host.allowance.with_success(asked_at), now)


def _correct_last_turn(session: Session, taken_for: str) -> None:
    turns = Turn.objects.filter(session_id=session.session_id, ending=taken_for)
    turns.filter(ended_at__gte=session.ended_at).update(ending=session.ending)


def _after_a_turn(session: Session) -> None:
    # A call that never ran must not take the end of a later one.
    Request.objects.filter(session_id=session.session_id, has_run=False).update(has_run=True)
    if session.reported == State.ENDED and session.where.listening_until:
        locate(session, listening_until=None)


def _save(session: Session, columns: Columns, unlisted: Collection[str] = (), *, may_wait: bool = False) -> None:
    """Lists are not told of a change in the `unlisted` columns. With `may_wait`, they are told of a new time later."""
    was_doing = session.stored_doing
    changed, is_new = _assign(session, columns), session.pk is None
    if changed & _SEARCHED:
        changed |= _assign(session, {"search_text": session.words_to_find()})
    if changed or is_new:
        _store(session, changed)
    if "stored_doing" in changed:
        changed.remove("stored_doing")
        _announce_doing(session, doing.load(was_doing))
    if may_wait and changed == {"updated_at"} and not is_new:  # Redrawing at once would hold up the hook.
        transaction.on_commit(lambda: live.publish_soon(*topics.all_of(session.session_id)))
    elif changed:
        _announce(session, is_listed=bool(changed.difference(unlisted)))


def _assign(row: Any, columns: Columns) -> set[str]:
    changed = {name for name, value in columns.items() if getattr(row, name) != value}
    for name in changed:
        setattr(row, name, columns[name])
    return changed


def _store(row: Any, changed: set[str]) -> None:
    if row._state.adding:
        row.save(force_insert=True)
    else:
        type(row).objects.filter(pk=row.pk).update(**{name: getattr(row, name) for name in changed})


def _announce_doing(session: Session, before: Doing) -> None:
    if doing.is_news(before, doing.load(session.stored_doing)):
        live.publish_on_commit([topics.activity(session.session_id)])


def _announce(session: Session, *, is_listed: bool) -> None:
    live.publish_on_commit([topics.transcript(session.session_id)])
    if is_listed:
        live.publish_on_commit([topics.session(session.session_id)])
