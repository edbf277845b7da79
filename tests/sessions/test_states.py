"""The one function that decides a session's state. No database is there."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.sessions import events, states
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.sightings import Activity, Sighting, TranscriptFacts, TurnEnd
from rabisite.sessions.states import Status

NOW = datetime(2026, 1, 1, tzinfo=UTC)
ASKED, COMPLETED = events.Asked(AgentAsk("permission")), events.TurnEnded("completed")
HOOKS = [events.Heard(), events.Opened(), events.TurnBegan(), COMPLETED, events.TurnEnded("error"), ASKED]
HOOKS += [events.FoundIdle(), events.CalledTool(), events.Worked(), events.Spoke(), events.WentOn(), events.Closed()]
SIGHTINGS = [Sighting(TranscriptFacts(), activity) for activity in (None, *Activity)]


def after_all(happened):
    status = Status()
    for minute, event in enumerate(happened):
        status = states.after(status, event, NOW + timedelta(minutes=minute))
    return status


@pytest.mark.parametrize(
    ("happened", "state", "ending"),
    [
        ([events.TurnBegan(), events.Opened()], "busy", ""),  # A compaction opens the session again.
        ([events.TurnBegan(), ASKED, events.WentOn()], "busy", ""),
        ([events.TurnBegan(), COMPLETED, events.WentOn()], "idle", "completed"),
        ([events.TurnBegan(), events.FoundIdle()], "idle", "aborted"),
        ([events.TurnBegan(), ASKED, events.FoundIdle()], "waiting", ""),
        ([events.TurnBegan(), COMPLETED, events.TurnEnded("error")], "idle", "completed"),
        ([events.TurnBegan(), events.Closed()], "ended", "aborted"),
        ([events.TurnBegan(), events.Lost()], "unknown", ""),
        ([events.Found()], "ended", ""),
    ],
)
def test_it_follows_the_events(happened, state, ending):
    status = after_all(happened)
    assert status.reported == state
    assert status.ending == ending


def test_a_subagents_request_holds_the_session_through_the_end_of_the_turn():
    status = states.after(after_all([events.TurnBegan(), ASKED]), COMPLETED, NOW, is_held=True)
    assert status.reported == "waiting"
    assert status.turns == 1


@given(st.lists(st.sampled_from(HOOKS + SIGHTINGS), max_size=12), st.sampled_from(HOOKS + SIGHTINGS))
def test_no_turn_is_left_without_an_end_and_only_work_reads_as_working(earlier, event):
    before, status = after_all(earlier), after_all([*earlier, event])
    if before.is_in_turn and not status.is_in_turn:
        assert status.ended_seq != before.ended_seq
    if status.reported == "busy" and not before.is_in_turn:
        assert isinstance(event, events.TurnBegan) or event.activity in (Activity.BUSY, Activity.IN_TURN)
    assert (status.asked_at is not None) == (status.reported == "waiting")
    assert status.seq >= before.seq


@given(st.lists(st.sampled_from(HOOKS), max_size=6), st.sampled_from([None, *Activity]), st.booleans())
def test_the_same_sighting_changes_nothing_the_second_time(earlier, activity, has_end):
    later = NOW + timedelta(hours=1)
    seen = Sighting(TranscriptFacts(turn_end=TurnEnd("completed", later) if has_end else None), activity)
    once = states.after(after_all(earlier), seen, later)
    assert states.after(once, seen, later + timedelta(minutes=1)) == once


@given(
    st.sampled_from(["idle", "busy", "waiting", "ended"]),
    st.sampled_from([None, *Activity]),
    st.integers(0, 10),
    st.none() | st.integers(0, 10),
)
def test_a_fresh_hook_beats_an_older_sighting_and_no_wrong_state_outlasts_the_grace(reported, activity, hook_age, age):
    since = None if age is None else NOW - timedelta(seconds=age)
    before = Status(reported, state_at=NOW - timedelta(seconds=hook_age))
    state = states.after(before, Sighting(TranscriptFacts(), activity, since), NOW).reported
    right = {"gone": ["ended"], "in turn": ["busy", "waiting"], None: [reported]}.get(activity, [activity])
    if hook_age >= states.GRACE.total_seconds():
        assert state in right
    elif age is None or age >= hook_age:
        assert state == reported
