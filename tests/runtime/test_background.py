import asyncio
import contextlib
import threading
from datetime import UTC, datetime

import pytest

from rabisite.runtime import leases, live, tasks

NOW = datetime(2026, 1, 1, tzinfo=UTC)


@pytest.mark.django_db
def test_a_lease_has_one_holder_until_it_runs_out():
    assert [leases.hold("job", holder, NOW) for holder in "aba"] == [True, False, True]
    assert [leases.hold("job", holder, NOW + leases.PERIOD) for holder in "ba"] == [True, False]


async def test_a_slow_subscriber_loses_no_notice_from_any_thread():
    live.start()
    with live.Subscription(("plan",)) as every, live.Subscription(("plan", "7")) as one:
        threads = [threading.Thread(target=live.publish, args=[("plan", str(n % 500))]) for n in range(1000)]
        for thread in threads:
            thread.start()
        heard = set()
        while len(heard) < 500:
            heard.update(await asyncio.wait_for(every.take(), 20))
        assert await one.take() == [("plan", "7")]


async def test_background_work_wakes_after_the_pages_with_all_that_came_meanwhile():
    live.start()
    first, second = ("plan", "1"), ("plan", "2")
    with live.AfterPages(("plan",)) as background, live.Subscription(("plan",)) as page:
        waking = asyncio.create_task(background.take(20))
        live.fan_out([first])
        await asyncio.sleep(0)  # An ordinary subscriber would take the notice here.
        assert (await page.take(20), waking.done()) == ([first], False)
        live.fan_out([first, second])
        assert await waking == [first, second]
        assert await background.take(0) == []


async def test_a_race_ends_even_if_a_loser_swallows_its_cancellation():
    async def stubborn():
        with contextlib.suppress(asyncio.CancelledError):
            await asyncio.Event().wait()
        await asyncio.Event().wait()

    loser = asyncio.create_task(stubborn())
    await asyncio.wait_for(tasks.race(loser, asyncio.sleep(0.01)), 20)
    assert loser.cancelled()


async def test_shared_work_runs_once_and_outlives_a_waiter():
    shared, runs, release = tasks.Shared(), [], asyncio.Event()

    async def work():
        runs.append(await release.wait())

    await tasks.wait_briefly(shared.run("key", work), 0.01)
    second = shared.run("key", work)
    release.set()
    await second
    assert runs == [True]
