"""A session's state, as one function of the last state, an event and the clock. Pure."""

from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.sessions import events
from rabisite.sessions.allowances import SCOPE_LIMIT
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import LIMITED, Limit
from rabisite.sessions.sightings import Activity, Sighting, TurnEnd
from rabisite.sessions.values import moment

# A hook comes a little before or after the agent's files show the same.
# For this long, the hook is believed.
GRACE = timedelta(seconds=2)
LAST_WORDS_LIMIT = 4000

# A transcript notes the end of a turn up to this long after the hook did.
_HOOKS_TAKE = timedelta(seconds=5)
# A hook and a transcript that put the end of a turn this close mean the same turn.
_SAME_END = timedelta(seconds=30)
# The provider's clock may be a little behind this one.
_AFTER_A_RESET = timedelta(seconds=5)
# When one limit follows another, this pause doubles each time, whatever reset the agent names.
_FIRST_PAUSE, _DOUBLINGS = timedelta(minutes=1), 6


class State(models.TextChoices):
    IDLE = "idle", _("Your turn")
    BUSY = "busy", _("Working")
    WAITING = "waiting", _("Blocked on you")
    ENDED = "ended", _("Ended")
    ARCHIVED = "archived", _("Archived")
    UNKNOWN = "unknown", _("State unknown")


IN_TURN = (State.BUSY, State.WAITING)


@dataclass(frozen=True)
class Status:
    """The columns of a session that only `after` decides. `Session` explains them."""

    reported: str = State.IDLE
    state_at: datetime | None = None
    asked_at: datetime | None = None
    updated_at: datetime | None = None
    spoke_at: datetime | None = None
    is_blank: bool = True
    seq: int = -1
    turns: int = 0
    ending: str = ""
    ending_code: str = ""
    ended_at: datetime | None = None
    ended_seq: int | None = None
    last_words: str = ""
    resets_at: datetime | None = None
    limit_scope: str = ""
    is_resumed_by_agent: bool = False
    limits_in_a_row: int = 0
    goes_on_at: datetime | None = None

    @property
    def is_in_turn(self) -> bool:
        return self.reported in IN_TURN


def after(status: Status, event: events.Event, now: datetime, *, is_held: bool = False) -> Status:
    """`is_held` says that a request stays open through this event."""
    heard = replace(status, updated_at=now)
    match event:
        case events.Found() if status.updated_at is None:  # It counts as ended until its process is seen.
            return replace(heard, reported=State.ENDED)
        case events.Found():  # Only its tools have called, so any sighting knows better.
            return replace(status, state_at=None)
        case events.Opened() if status.reported in (State.ENDED, State.UNKNOWN):
            return _entered(heard, State.IDLE, now)
        case events.TurnBegan():
            began = replace(heard, is_blank=False, seq=status.seq + 1)
            return _entered(began, State.BUSY, now, is_held)
        # A turn that completed may be one whose start was missed.
        case TurnEnded() if status.is_in_turn or event.ending == "completed":
            return _entered(_ended(heard, event, now), State.IDLE, now, is_held)
        case events.FoundIdle() if status.reported == State.BUSY:
            return _entered(_ended(heard, TurnEnded("aborted"), now), State.IDLE, now, is_held)
        case events.CalledTool():
            return replace(heard, is_blank=False)
        case events.Spoke():
            return replace(heard, spoke_at=now)
        case events.Asked():
            return _entered(replace(heard, is_blank=False, spoke_at=now), State.WAITING, now)
        case events.WentOn() if status.reported == State.WAITING and not is_held:
            return _entered(status, State.BUSY, now)
        case events.Closed() if status.is_in_turn:
            return _entered(_ended(status, TurnEnded("aborted"), now), State.ENDED, now)
        case events.Closed():
            return _entered(status, State.ENDED, now)
        case events.Lost() if status.is_in_turn:
            return replace(status, reported=State.UNKNOWN)
        case events.WentOn() | events.Lost():
            return status
        case _ if isinstance(event, events.Waiting):
            return _while_waiting(status, event, now)
        case Sighting():
            return _as_seen(status, event, now)
        case events.Report():
            return _as_reported(event)
    return heard


def last_words_of(text: str) -> str:
    """The end is kept, because that is where an agent asks."""
    text = text.strip()
    if len(text) <= LAST_WORDS_LIMIT:
        return text
    return "…" + text[-LAST_WORDS_LIMIT:]


def _entered(status: Status, state: str, now: datetime, is_held: bool = False) -> Status:
    status = replace(status, goes_on_at=None)
    if state == State.ENDED:  # Only the process that met the limit would have gone on.
        status = replace(status, is_resumed_by_agent=False)
    if is_held or state == State.WAITING:
        return replace(status, reported=State.WAITING, state_at=now, asked_at=status.asked_at or now)
    return replace(status, reported=state, state_at=now, asked_at=None)


def _ended(status: Status, end: TurnEnded, at: datetime) -> Status:
    if end.ending == "completed":
        status = replace(status, turns=status.turns + 1, spoke_at=at)
    return replace(
        _with_limit(status, end.limit if end.ending == LIMITED else None),
        goes_on_at=None,
        is_blank=False,
        seq=status.seq + 1,
        ending=end.ending,
        ending_code=end.code[:100],
        ended_at=at,
        ended_seq=status.seq + 1,
        last_words=last_words_of(end.last_words),
    )


def _with_limit(status: Status, limit: Limit | None) -> Status:
    if limit is None:
        return replace(status, resets_at=None, limit_scope="", is_resumed_by_agent=False, limits_in_a_row=0)
    return replace(
        status,
        resets_at=limit.until,
        limit_scope=limit.scope[:SCOPE_LIMIT],
        is_resumed_by_agent=limit.goes_on_by_itself,
        limits_in_a_row=status.limits_in_a_row + 1,
    )


def _while_waiting(status: Status, event: events.Waiting, now: datetime) -> Status:
    """An agent that goes on by itself keeps its own time, and the site must not go on beside it."""
    if status.reported != State.IDLE or status.is_resumed_by_agent:
        return status
    match event:
        case events.AwaitsReset() if status.resets_at:
            return replace(status, goes_on_at=_time_to_go_on(status, status.resets_at, now))
        case events.AwaitsRestart():
            return replace(status, goes_on_at=min(event.since, now))
        case events.StaysPut():
            return replace(status, goes_on_at=None)
        case events.LimitLifted() if status.resets_at and status.resets_at > now:
            return replace(status, resets_at=now, goes_on_at=status.goes_on_at and _time_to_go_on(status, now, now))
        case events.CouldNotGoOn() if status.goes_on_at:
            return _ended(status, TurnEnded("error", event.reason, status.last_words), now)
    return status


def _time_to_go_on(status: Status, resets_at: datetime, now: datetime) -> datetime:
    at = max(resets_at, now) + _AFTER_A_RESET
    if status.limits_in_a_row < 2 or status.ended_at is None:
        return at
    pause: timedelta = _FIRST_PAUSE * 2 ** min(status.limits_in_a_row - 2, _DOUBLINGS)
    return max(at, status.ended_at + pause)


def _as_reported(report: events.Report) -> Status:
    state = State.IDLE
    if report.archived:
        state = State.ARCHIVED
    elif report.asked_at:
        state = State.WAITING
    elif report.running:
        state = State.BUSY
    ending = report.ending or events.Ending("")
    return Status(
        reported=state,
        asked_at=moment(report.asked_at),
        updated_at=moment(report.updated_at),
        is_blank=report.blank,
        seq=report.seq,
        turns=report.turns,
        ending=ending.kind[:30],
        ending_code=ending.code[:100],
        ended_at=moment(ending.at),
        ended_seq=ending.seq,
        last_words=last_words_of(report.last_words),
    )


def _as_seen(status: Status, seen: Sighting, now: datetime) -> Status:
    """Esc, a kill and a site that was down all leave no hook."""
    state = _state_seen(status, seen, now)
    if state not in IN_TURN or seen.facts.proposed_plan:
        status = _with_unreported_end(status, seen, now)
    if state == status.reported:
        return status
    # Only activity is news. A session that has ended stays where its last words put it.
    if state != State.ENDED:
        status = _updated(status, min(seen.since or now, now))
    if state == State.BUSY:
        status = replace(status, is_blank=False)
    return _entered(status, state, now)


def _state_seen(status: Status, seen: Sighting, now: datetime) -> str:
    if seen.activity is None or not _is_believed(seen, status.state_at, now):
        return status.reported
    if seen.activity == Activity.GONE:
        return State.ENDED
    if seen.activity != Activity.IN_TURN:
        return State(seen.activity)
    if status.reported == State.WAITING:
        return State.WAITING
    return State.BUSY


def _is_believed(seen: Sighting, reported_at: datetime | None, now: datetime) -> bool:
    if reported_at is None or seen.is_certain or abs(now - reported_at) >= GRACE:
        return True
    return seen.since is not None and seen.since > reported_at


def _with_unreported_end(status: Status, seen: Sighting, now: datetime) -> Status:
    facts, end = seen.facts, seen.facts.turn_end
    if end and end.at and _is_a_new_end(status, end.at, facts.turn_began_at):
        at = min(end.at, now)
        return _updated(_ended(status, TurnEnded(end.kind, end.code, facts.last_words, end.limit), at), at)
    if end and _shows_a_limit(status, end):
        return replace(_with_limit(status, end.limit), ending=LIMITED, ending_code=end.code[:100])
    if status.is_in_turn and not facts.proposed_plan:
        return _ended(status, TurnEnded("aborted"), now)
    if end and end.limit and end.limit.until == status.resets_at:
        return _with_agents_intent(status, end.limit)
    return status


def _with_agents_intent(status: Status, limit: Limit) -> Status:
    """At its keyboard, a person can cancel the agent's own wait for the reset, or begin one."""
    if limit.goes_on_by_itself:
        return replace(status, is_resumed_by_agent=True, goes_on_at=None)
    return replace(status, is_resumed_by_agent=False)


def _shows_a_limit(status: Status, end: TurnEnd) -> bool:
    """A hook can say only that the turn has failed. The transcript may still end with the turn before that."""
    if status.is_in_turn or status.ending != "error" or end.kind != LIMITED:
        return False
    return end.at is not None and status.ended_at is not None and abs(end.at - status.ended_at) <= _SAME_END


def _is_a_new_end(status: Status, at: datetime, began_at: datetime | None) -> bool:
    if status.ended_at is None or at > status.ended_at + _HOOKS_TAKE:
        return True
    began_since = began_at is not None and began_at > status.ended_at
    return at > status.ended_at and (status.reported == State.BUSY or began_since)


def _updated(status: Status, at: datetime) -> Status:
    return replace(status, updated_at=max(at, status.updated_at or at))
