"""Start times and cron lines, as people type them, and through changes of the clocks."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from django.core.exceptions import ValidationError
from hypothesis import given, seed, settings
from hypothesis import strategies as st

from plans.starting import schedules

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 27, 12, tzinfo=UTC)  # Berlin's clocks go forward that night.


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        (" ０\u3000３  ＊ ＊ ＊\r\n", "Every day at 03:00"),
        ("'30 8 * * MON-FRI'", "Monday to Friday at 08:30"),
        ("0 9 * * 7", "Every Sunday at 09:00"),
        ("@Monthly", "Day 1 of every month at 00:00"),
        ("5 * * * *", "Every hour at :05"),
        ("*/15 * * * *", "Every 15 minutes"),
        ("0 9，17 * * *", "Repeats: 0 9,17 * * *"),
        ("0 9 * * 1#2", "Repeats: 0 9 * * 1#2"),
    ],
)
def test_it_words_a_line(typed, words):
    assert schedules.read(typed, BERLIN, NOW).words == words


@pytest.mark.parametrize(
    ("typed", "cause"), [("daily", "five fields"), ("* * * * * *", "five fields"), ("0 25 * * *", "Bad hour")]
)
def test_it_refuses_a_line_with_the_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        schedules.read(typed, BERLIN, NOW)


@seed(33)
@settings(max_examples=150, deadline=None)
@given(st.lists(st.text("0159*/-,#lw²٣ ", min_size=1, max_size=3) | st.just("*"), min_size=5, max_size=5))
def test_any_line_is_refused_or_has_words_and_a_next_time(fields):
    try:
        schedule = schedules.read(" ".join(fields), BERLIN, NOW)
    except ValidationError:
        return
    assert schedule.words
    assert schedule.after(NOW) > NOW


@seed(33)
@settings(max_examples=40, deadline=None)
@given(st.sampled_from([NOW, datetime(2027, 10, 30, 12, tzinfo=UTC)]), st.integers(0, 4), st.integers(0, 150))
def test_a_daily_line_is_due_once_a_day_when_the_clocks_change(moment, hour, minutes_late):
    schedule, days = schedules.read(f"30 {hour} * * *", BERLIN, moment), []
    for _day in range(3):
        due = schedule.after(moment)
        days.append(due.astimezone(BERLIN).toordinal())
        moment = due + timedelta(minutes=minutes_late)
    assert days == [days[0], days[0] + 1, days[0] + 2]


@pytest.mark.parametrize(
    ("typed", "moment"),
    [
        ("１５：００", "2027-03-27T14:00Z"),
        ("9:00", "2027-03-28T07:00Z"),
        (" 2027/4/1  8:05", "2027-04-01T06:05Z"),
        ("2027-04-01t08:05+08:00", "2027-04-01T00:05Z"),
    ],
)
def test_it_reads_a_time(typed, moment):
    assert schedules.moment_in(typed, BERLIN, NOW) == datetime.fromisoformat(moment)


@pytest.mark.parametrize(
    ("typed", "cause"),
    [("25:00", "not a time"), ("soon", "not a time"), ("2027-03-27 12:00", "passed"), ("9999-01-01", "ten years")],
)
def test_it_refuses_a_time_with_the_cause(typed, cause):
    with pytest.raises(ValidationError, match=cause):
        schedules.moment_in(typed, BERLIN, NOW)
