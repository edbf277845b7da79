"""A task that comes before the site has read its Manager."""

import asyncio

from plans.cache import directory
from tests.support.tasks import TaskDesk
from tests.support.waiting import until


def test_it_is_queued_and_starts(start_site, agent, checkout, monkeypatch):
    refresh, may_read = directory.refresh, asyncio.Event()

    async def refresh_late(**options):
        if options:  # Only the background job passes any. It waits until the task's own read.
            await may_read.wait()
        may_read.set()
        return await refresh(**options)

    monkeypatch.setattr(directory, "refresh", refresh_late)
    desk = TaskDesk(start_site(acp_agents=agent.command()), checkout.path)
    desk.new("At once", when="queue")
    assert len(until(lambda: agent.heard("At once"))) == 1
