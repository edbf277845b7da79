"""Usage windows and a session's limit, as pure functions."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
import time_machine
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from rabisite.sessions import allowances, events, limit_words, states
from rabisite.sessions.allowances import Allowance, Refusal
from rabisite.sessions.gauges import Gauges, Limit, Window
from rabisite.sessions.sightings import Activity, Sighting, TranscriptFacts, TurnEnd
from rabisite.sessions.states import Status

NOW = datetime(2027, 1, 4, 12, tzinfo=UTC)
MINUTE, HOUR = timedelta(minutes=1), timedelta(hours=1)
RESET = NOW + 3 * HOUR
LIMITED = events.TurnEnded("limited", limit=Limit(RESET))


def read(allowance, percent, at=NOW, resets_at=RESET):
    return allowance.with_gauges(Gauges(at, (Window(300, percent, resets_at),)), NOW + HOUR)


def after_all(*happened):
    status = Status()
    for event in happened:
        status = states.after(status, event, NOW)
    return status


@given(st.permutations(range(6)))
def test_the_latest_reading_stands_in_whatever_order_they_come(order):
    allowance = Allowance()
    for number in order:
        allowance = allowances.load(allowances.dump(read(allowance, 10 * number, NOW + number * MINUTE)))
    assert [each.percent for each in allowance.readings] == [50]


def test_a_window_is_unknown_after_its_reset():
    [reading] = read(Allowance(), 62.4).readings
    assert reading.percent_at(RESET - MINUTE) == 62
    assert reading.percent_at(RESET) is None


def test_the_same_figure_is_not_stored_again_and_a_missing_one_keeps_the_last():
    first = read(Allowance(), 62.1)
    assert read(first, 62.9, NOW + MINUTE, RESET + timedelta(seconds=1)) == first
    assert read(first, None, NOW + MINUTE) == first
    assert read(first, None, NOW + MINUTE, RESET + HOUR).readings[0].percent is None


@pytest.mark.parametrize(("told", "kept"), [(0.29 * 100, 29), (99.9, 99), (140, 100), (float("nan"), None), (0, 0)])
def test_a_share_is_rounded_down(told, kept):
    assert allowances.whole_percent(told) == kept


@pytest.mark.parametrize(
    ("before", "percent", "at", "resets_at", "is_lifted"),
    [
        (100, 3, NOW + 2 * MINUTE, RESET, True),
        (42, 3, NOW + 2 * MINUTE, RESET + 2 * HOUR, True),
        (42, 43, NOW + 2 * MINUTE, RESET, False),
        (100, 3, NOW + MINUTE / 2, RESET, False),
        (100, 100, NOW + 2 * MINUTE, RESET + 2 * HOUR, False),
    ],
)
def test_only_a_later_reading_of_a_window_that_has_begun_anew_ends_a_limit(before, percent, at, resets_at, is_lifted):
    limited = read(Allowance(), before).with_refusal(Refusal("", RESET, NOW + MINUTE))
    assert (read(limited, percent, at, resets_at).limited_until("", NOW) is None) == is_lifted


def test_a_limit_on_one_model_holds_no_other_and_outlasts_their_success():
    limited = Allowance().with_refusal(Refusal("Opus", RESET, NOW)).with_success(NOW + MINUTE)
    assert limited.limited_until("claude-opus-5", NOW) == RESET
    assert limited.limited_until("sonnet", NOW) is None
    assert limited.limited_until("", NOW) is None


@pytest.mark.parametrize(("seconds_before", "ending"), [(1, "limited"), (600, "error")])
def test_the_transcript_corrects_a_hooks_error_only_for_the_same_turn(seconds_before, ending):
    failed = after_all(events.TurnBegan(), events.TurnEnded("error", "rate_limit"))
    end = TurnEnd("limited", NOW - timedelta(seconds=seconds_before), limit=Limit(RESET))
    status = states.after(failed, Sighting(TranscriptFacts(turn_end=end), Activity.IDLE), NOW + MINUTE)
    assert status.ending == ending
    assert status.ended_seq == failed.ended_seq


def test_the_agents_own_wait_can_begin_and_be_cancelled_after_the_turn():
    def seeing(goes_on_by_itself):
        end = TurnEnd("limited", NOW, limit=Limit(RESET, goes_on_by_itself))
        return Sighting(TranscriptFacts(turn_end=end))

    begun = after_all(events.TurnBegan(), LIMITED, events.AwaitsReset(), seeing(True))
    assert begun.is_resumed_by_agent
    assert begun.goes_on_at is None
    assert not states.after(begun, seeing(False), NOW).is_resumed_by_agent


def test_limits_whose_reset_has_already_passed_are_tried_ever_more_slowly():
    again = (events.TurnBegan(), events.TurnEnded("limited", limit=Limit(NOW - HOUR)), events.AwaitsReset())
    pauses = [(after_all(*again * times).goes_on_at - NOW).total_seconds() for times in (1, 2, 3, 4, 20)]
    assert pauses == [5, 60, 120, 240, 3840]


EVENTS = [events.TurnBegan(), LIMITED, events.TurnEnded("limited", limit=Limit(RESET, goes_on_by_itself=True))]
EVENTS += [events.TurnEnded("completed"), events.Closed(), events.Opened(), events.CouldNotGoOn("No program.")]
EVENTS += [events.AwaitsReset(), events.StaysPut(), events.LimitLifted()]


@given(st.lists(st.sampled_from(EVENTS), max_size=10))
def test_the_site_goes_on_only_after_the_reset_of_the_last_turn_and_never_beside_the_agent(happened):
    status = after_all(events.TurnBegan(), LIMITED, events.AwaitsReset(), *happened)
    if status.goes_on_at:
        assert (status.reported, status.ending) == ("idle", "limited")
        assert status.goes_on_at > status.resets_at
        assert not status.is_resumed_by_agent


@pytest.mark.parametrize(
    ("hours", "zone", "words"),
    [
        (3, "Asia/Shanghai", "23:00"),
        (5, "Asia/Shanghai", "Tue 01:00"),
        (7 * 24, "Europe/Berlin", "Jan 11 13:00"),
        (3, None, "15:00 UTC"),
    ],
)
def test_a_time_is_the_readers_and_names_another_day(hours, zone, words):
    with time_machine.travel(NOW), timezone.override(zone and ZoneInfo(zone)):
        assert limit_words.clock(NOW + hours * HOUR) == words
