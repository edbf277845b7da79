from hypothesis import given
from hypothesis import strategies as st

from plans.cache.pacing import LONGEST_HOLD, LONGEST_PATIENCE, Backoff, Pacer


def rounds(times, *, found_changes=True):
    """When a follower would read, given events at these times."""
    pacer, started = Pacer(0.2), []
    for now in [*times, float("inf")]:
        if pacer.due is not None and pacer.due <= now:
            started.append(pacer.due)
            pacer.begin(started[-1])
            pacer.end(started[-1], found_changes=found_changes)
        pacer.note(now)
    return started


@given(st.lists(st.floats(0, 200), max_size=80).map(sorted), st.booleans())
def test_every_event_is_acted_on_within_a_bound(times, found_changes):
    started = rounds(times, found_changes=found_changes)
    for at in times:
        assert any(at <= each <= at + max(LONGEST_PATIENCE, LONGEST_HOLD) for each in started)


def test_a_lone_event_waits_only_for_the_delay():
    assert rounds([10, 20, 30, 40], found_changes=False) == [10.2, 20.2, 30.2, 40.2]


def test_a_minute_of_flood_takes_a_handful_of_rounds():
    assert len(rounds([number * 0.06 for number in range(1000)])) == 5


def test_backoff_doubles_up_to_its_limit():
    backoff, pauses = Backoff(longest=5), []
    for _ in range(5):
        backoff.fail(100)
        pauses.append(backoff.due() - 100)
    assert (pauses, backoff.due(at_most=2)) == ([1, 2, 4, 5, 5], 102)
