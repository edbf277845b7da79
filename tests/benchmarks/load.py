"""Manager requests and memory with 200 open panels. Usage: python -m tests.benchmarks.load"""

import asyncio
import contextlib
import gzip
import html
import json
import re
import sys
import threading
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import psutil
from websockets.asyncio.client import connect

from tests.benchmarks.measure import Client, Report, filled, running
from tests.support.reaching import AS_ADMIN
from tests.support.standin import VERSIONS

PANELS = 200
# Asked on a timer while a page is open, whether or not anything changes.
TIMED = ("/meta", "/api/personas", "/api/codex-hook/sessions", "/plan-agents/status")


class Browsers:
    """Fetches with the thin client. httpx would spend more time on a kept fragment than the site does."""

    def __init__(self, origin, threads):
        self.origin, self.threads = origin, threads
        self.clients = defaultdict(lambda: Client(origin))

    async def get(self, path, headers):
        def fetch():
            body = self.clients[threading.get_ident()].get(path, **headers, **{"Accept-Encoding": "gzip"})
            return gzip.decompress(body).decode()

        return await asyncio.get_running_loop().run_in_executor(self.threads, fetch)


class Panel:
    """Does what a page's script does: watch, and fetch the fragment whenever told to."""

    def __init__(self, browsers, session, history):
        self.browsers = browsers
        self.url = f"/panel/?sessionId={session}&history={history}"
        self.text, self.fetches = "", 0

    async def run(self):
        await self.fetch()
        address = self.browsers.origin.replace("http", "ws") + "/ws/events/"
        async with connect(
            address, additional_headers=AS_ADMIN, proxy=None, ping_interval=None, open_timeout=120
        ) as socket:
            topics = re.search(r'id="watch" hidden data-watch="(.*?)"', self.text)[1]
            await socket.send(f'{{"watch": {html.unescape(topics)}}}')
            async for message in socket:
                if json.loads(message)["type"] != "alive":
                    await self.fetch(**{"HX-Request": "true"})

    async def fetch(self, **headers):
        self.text = await self.browsers.get(self.url, headers)
        self.fetches += 1


@contextlib.asynccontextmanager
async def open_panels(site, sessions, history="1"):
    # As many requests at once as a few browsers would make.
    with ThreadPoolExecutor(20) as threads:
        browsers = Browsers(site.origin, threads)
        panels = [Panel(browsers, session, history) for session in sessions]
        running_panels = [asyncio.create_task(panel.run()) for panel in panels]
        await showing(panels, "Step 4")
        yield panels
        assert not any(task.done() for task in running_panels)
        for task in running_panels:
            task.cancel()
        await asyncio.gather(*running_panels, return_exceptions=True)


async def showing(panels, text, seconds=300, pause=0.05):
    async with asyncio.timeout(seconds):
        while not all(text in panel.text for panel in panels):  # noqa: ASYNC110
            await asyncio.sleep(pause)


def caused(rabi):
    return len([each for each in rabi.requests if not each.path.endswith(TIMED)])


async def settled(rabi):
    before = None
    while before != (before := caused(rabi)):  # noqa: ASYNC110
        await asyncio.sleep(3)
    return before


async def one_change(report, version):
    with filled(20_000, version) as rabi, running(rabi.origin) as site:
        rabi.say("p0", {"id": "f", "text": "So that there is feedback to read."})
        async with open_panels(site, ["s0"] * PANELS) as panels:
            before = await settled(rabi)
            rabi.change("p0", nextAction="Changed")
            await showing(panels, "Changed")
            requests = await settled(rabi) - before
        report.target(f"{version}: requests for one change, 20,000 plans, 200 panels on it", requests, at_most=5)
        await asyncio.sleep(2)
        before = len(rabi.requests)
        await asyncio.sleep(70)
        report.target(f"{version}: requests in 70 s with no page open", len(rabi.requests) - before, at_most=0)


async def burst(report, version):
    with filled(1600, version) as rabi, running(rabi.origin):
        scan = len(rabi.plan_reads())
        for number in range(1000):
            rabi.change(f"p{number}", title="Burst")
            await asyncio.sleep(0.003)
        await settled(rabi)
        what = f"{version}: requests for 1,000 changes in 4 s, against a scan of 1,600"
        report.target(what, len(rabi.plan_reads()) - scan, at_most=scan)


async def memory(report):
    with filled(20_000) as rabi:
        started = time.monotonic()
        with running(rabi.origin) as site:
            report.figure("A first start with a scan of 20,000 plans", time.monotonic() - started, "s")
            process, sizes = psutil.Process(site.process.pid), []
            async with open_panels(site, [f"s{number}" for number in range(PANELS)]) as panels:
                for turn in range(3):
                    for number in range(PANELS):
                        rabi.change(f"p{number}", nextAction=f"Turn {turn}")
                    await showing(panels, f"Turn {turn}")
                    await asyncio.to_thread(lambda: (site.statuses(), site.page("/")))
                    sizes.append(process.memory_info().rss / 1e6)
    report.target("Resident MB, 20,000 plans, 200 panels on changing plans", max(sizes), at_most=200)


async def main():
    report = Report()
    await memory(report)
    for version in VERSIONS:
        await burst(report, version)
        await one_change(report, version)
    return report.missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
