from datetime import UTC, datetime, timedelta

from hypothesis import given, settings
from hypothesis import strategies as st

from plans.alerts import gathering

START = datetime(2026, 1, 1, tzinfo=UTC)
TICK = timedelta(seconds=0.2)


def batches_of(stream):
    """`stream` has the tick at which each piece of news comes, and whether it is a request."""
    arrivals, untold, batches = {}, dict(enumerate(stream)), []
    for tick in range(400):
        now, there = START + tick * TICK, [key for key, (at, _) in untold.items() if at <= tick]
        arrivals = gathering.arrivals_of(there, arrivals, now)
        due_at = gathering.due_at(arrivals, [key for key in there if untold[key][1]])
        if due_at and due_at <= now:
            batches.append((tick, [untold.pop(key) for key in there]))
    assert untold == {}
    return batches


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 250), st.booleans()), max_size=25))
def test_no_stream_of_news_holds_any_of_it_back_for_long(stream):
    for tick, told in batches_of(stream):
        for at, is_request in told:
            assert (tick - at) * TICK <= timedelta(seconds=2 if is_request else 20)


def test_what_comes_together_is_one_batch_and_a_request_takes_the_rest_along():
    assert [len(told) for _, told in batches_of([(0, False), (20, False), (40, False), (200, False)])] == [3, 1]
    assert batches_of([(0, False), (5, True)]) == [(8, [(0, False), (5, True)])]
