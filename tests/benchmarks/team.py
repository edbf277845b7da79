"""Two processes on PostgreSQL and Redis. Usage: python -m tests.benchmarks.team [panels] [takeover] [memory]"""

import asyncio
import contextlib
import resource
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import psutil

from tests.benchmarks.load import open_panels, showing
from tests.benchmarks.measure import Report, filled
from tests.support.advancing import World
from tests.support.bridge import Bridge
from tests.support.standin import StandIn
from tests.support.team import Team, servers
from tests.support.waiting import quiet, until

LEASE_SECONDS = 30


@contextlib.contextmanager
def running(rabi, **variables):
    with tempfile.TemporaryDirectory() as folder, servers() as both, Team(Path(folder, "data"), *both) as team:
        for site in team.start("--manager-url", rabi.origin, **variables):
            site.wait_until_fresh(150)
        yield team
        assert not team.logged(), [site.log() for site in team.sites]


@contextlib.asynccontextmanager
async def panels_on_both(team, sessions):
    async with open_panels(team.sites[0], sessions[::2]) as ones, open_panels(team.sites[1], sessions[1::2]) as others:
        yield ones + others


async def left_without(opened, text):
    """How many do not show it once no panel has been told anything for 20 s."""
    fetches, quiet_since = 0, time.monotonic()
    while (lacking := sum(text not in each.text for each in opened)) and time.monotonic() - quiet_since < 20:
        await asyncio.sleep(0.2)
        if fetches != (fetches := sum(each.fetches for each in opened)):
            quiet_since = time.monotonic()
    return lacking


async def panels(report):
    for what, plans, turns in (("one plan that changes 3 times", 1, 3), ("1,000 plans that all change", 1000, 1)):
        with filled(1000) as rabi, running(rabi) as team:
            async with panels_on_both(team, [f"s{number % plans}" for number in range(1000)]) as opened:
                lost, slowest = 0, 0
                for turn in range(turns):
                    started = time.monotonic()
                    for number in range(plans):
                        rabi.change(f"p{number}", nextAction=f"Turn {turn}")
                    lost += await left_without(opened, f"Turn {turn}")
                    slowest = max(slowest, time.monotonic() - started)
        report.target(f"1,000 panels on {what}: lost", lost, at_most=0)
        report.figure("The last panel had it after", slowest, "s")
        report.figure("Fetches of each panel, the first included", sum(each.fetches for each in opened) / 1000)


async def takeover(report):
    """The holder is killed while it sends, just after it has renewed its lease."""
    with StandIn() as rabi, running(rabi, advance_max_turns=100) as team:
        holder, other = team.sites
        world = World(other, rabi, Bridge(other, other.new_token("host")))
        for number in range(40):
            world.plan(f"p{number}")
        rabi.put("watched", "s")
        renewed = team.sql("SELECT expires_at FROM runtime_lease")
        until(lambda: team.sql("SELECT expires_at FROM runtime_lease") != renewed)
        world.rules.save({world.running: {}}, enabled=True)
        until(lambda: len(world.sent()) >= 5)
        holder.stop(kill=True)
        killed_at, before = time.monotonic(), len(world.sent())
        until(lambda: len(rabi.seen("GET", "/api/events")) == 2, 120)
        rabi.change("watched", title="Resumed")
        until(lambda: "Resumed" in other.panel("s").text())
        resumed = time.monotonic() - killed_at
        with contextlib.suppress(AssertionError):
            until(lambda: len(world.sent()) >= 40, 180)
        quiet(lambda: len(world.sent()), 10)
        counts = Counter(each["sessionId"] for each in world.sent())
        world.host.close()
    report.target("Lease periods until events resume", resumed / LEASE_SECONDS, at_most=2)
    report.figure("Of 40 prompts, sent before the kill", before)
    report.target("Sent twice", counts.total() - len(counts), at_most=0)
    report.target("Never sent", 40 - len(counts), at_most=0)


async def memory(report):
    """Each round is 100 changes of 100 of 2,000 plans, one of which the open panels show."""
    with filled(2000) as rabi, running(rabi) as team:
        sizes = {}
        async with panels_on_both(team, ["s0"] * 10) as opened:
            for turn in range(1, 1001):
                for number in [*(1 + (turn * 99 + each) % 1999 for each in range(99)), 0]:
                    rabi.change(f"p{number}", nextAction=f"Turn {turn}.")
                await showing(opened, f"Turn {turn}.")
                rabi.history.clear()
                rabi.requests.clear()
                if turn in (100, 1000):
                    sizes[turn] = [psutil.Process(site.process.pid).memory_info().rss / 1e6 for site in team.sites]
    for name, early, late in zip(("the lease holder", "the other"), sizes[100], sizes[1000], strict=True):
        report.figure(f"Resident after 10,000 events, {name}", early, "MB")
        report.target("After 100,000, against that", late / early, at_most=1.1)


async def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    report = Report()
    for each in (panels, takeover, memory):
        if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
            await each(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
