"""Costs that must not grow with watchers, plans or history.

Usage: python -m tests.benchmarks.drawing [further] [crowd] [step] [sizes] [long]
The release cfbfd7f is taken from git, and measured in the same run.
"""

import asyncio
import contextlib
import functools
import json
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import uuid
from pathlib import Path

import psutil

from tests.benchmarks.load import open_panels, showing
from tests.benchmarks.measure import Client, Report, filled, medians, title_of
from tests.support.environment import environment
from tests.support.paths import ROOT
from tests.support.served import ServedSite
from tests.support.waiting import quiet, until

RELEASE = "cfbfd7f"
FRAGMENT = {"HX-Request": "true"}
SEED = """
import json, sys, django
django.setup()
from django.db import transaction
from rabisite.builtin import store
from rabisite.builtin.models import Event, Plan
with transaction.atomic():
    persona = store.ensure_persona("default")
    for document in json.load(sys.stdin):
        store.write(Plan(persona=persona), document)
    Event.objects.all().delete()
"""


def released(folder):
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True, check=True).stdout
    (folder / "released").mkdir()
    subprocess.run(["tar", "-x"], cwd=folder / "released", input=archive, check=True)
    return folder / "released"


@contextlib.contextmanager
def serving(data, *flags, root=ROOT):
    site = ServedSite(data, *flags, root=root, is_an_older_release=root != ROOT)
    try:
        yield site
    finally:
        site.stop()
    assert root != ROOT or not site.errors(), site.log()


def cpu_seconds(site):
    return sum(psutil.Process(site.process.pid).cpu_times()[:2])


def cpu_ms(site, job, times):
    before = cpu_seconds(site)
    for _ in range(times):
        job()
    return (cpu_seconds(site) - before) / times * 1000


def plan_of(number, **more):
    steps = [{"id": f"step-{each}", "title": f"Step {each}", "detail": "Some *text*."} for each in range(1, 9)]
    binding = {"sessionId": f"s{number}", "agentType": "codex", "workspace": "/srv/shop"}
    named = {"id": f"p{number}", "title": title_of(number), "keywords": [f"tag{number % 20}"]}
    return named | {"status": "execution", "steps": steps, "currentStepId": "step-1", "taskBinding": binding} | more


def seeded(data, documents, root=ROOT):
    """A data folder whose built-in Manager has these plans, and whose cache is empty."""
    env = environment(data) | {"PYTHONPATH": str(root), "DJANGO_SETTINGS_MODULE": "rabisite.settings"}
    subprocess.run([sys.executable, "-m", "rabisite", "login"], cwd=root, env=env, check=True, capture_output=True)
    subprocess.run([sys.executable, "-c", SEED], cwd=root, env=env, check=True, input=json.dumps(documents).encode())
    return data


def wait_until_listed(site):
    until(lambda: time.sleep(0.1) or not site.resolve("s0")["stale"], 600)


async def further(report, folder, old):
    with filled(1000) as rabi, serving(folder / "further", "--manager-url", rabi.origin) as site:
        site.wait_until_fresh(150)
        client, ratios = Client(site.origin), []
        for turn in range(5):
            rabi.change("p0", nextAction=f"Turn {turn}")
            until(lambda turn=turn: f"Turn {turn}".encode() in client.get("/panel/?sessionId=s0", **FRAGMENT))
            panel = cpu_ms(
                site, lambda: client.get("/panel/?sessionId=s0", **FRAGMENT, **{"Accept-Encoding": "gzip"}), 500
            )
            lookup = cpu_ms(site, lambda: client.get("/rabiroute/plan-panel?sessionId=s0"), 500)
            ratios.append((panel / lookup, panel, lookup))
    ratio, panel, lookup = sorted(ratios)[2]
    report.figure("CPU for each further panel", panel, "ms")
    report.figure("CPU for plan-panel", lookup, "ms")
    report.target("The first against the second", ratio, at_most=2)


async def crowd(report, folder, old):
    for what, plans, factor in (("one plan", 1, 10), ("1,000 plans that all change", 1000, 4)):
        took = {}
        for name, root in (("now", ROOT), (RELEASE, old)):
            data = folder / f"crowd-{plans}-{name}"
            with filled(1000) as rabi, serving(data, "--manager-url", rabi.origin, root=root) as site:
                site.wait_until_fresh(150)
                async with open_panels(site, [f"s{number % plans}" for number in range(1000)]) as opened:
                    await asyncio.to_thread(quiet, lambda: sum(each.fetches for each in opened), 2)
                    started, spent = time.monotonic(), cpu_seconds(site)
                    for number in range(plans):
                        rabi.change(f"p{number}", nextAction="Changed")
                    await showing(opened, "Changed", 600)
                    took[name] = time.monotonic() - started
                    report.figure(f"1,000 panels on {what}, {name}: until the last has it", took[name], "s")
                    report.figure("  the site's CPU meanwhile", cpu_seconds(site) - spent, "s")
        report.target("  times sooner", took[RELEASE] / took["now"], at_least=factor)


def call_tool(site, headers, tool, **arguments):
    body = {"name": tool, "arguments": arguments, "sessionId": "s", "callId": uuid.uuid4().hex, "cwd": "/w"}
    assert not site.http.post("/agent/tool", json=body, headers=headers).json().get("mistake")


async def step(report, folder, old):
    async with contextlib.AsyncExitStack() as stack:
        versions, times = {}, {"now": [], RELEASE: []}
        for name, root in (("now", ROOT), (RELEASE, old)):
            site = stack.enter_context(serving(folder / f"step-{name}", root=root))
            call = functools.partial(call_tool, site, site.agent_headers())
            call("create_plan", title="A plan", goal="A goal", steps=[f"Step {each}" for each in range(1, 21)])
            until(lambda site=site: "Step 4" in site.panel("s").text())
            versions[name] = call, await stack.enter_async_context(open_panels(site, ["s"], history=""))
        for number in range(1, 20):
            # They take turns, so that a slow minute of the machine falls on both.
            for name, (call, opened) in versions.items():
                await asyncio.sleep(1.5)
                started = time.monotonic()
                calling = asyncio.create_task(asyncio.to_thread(call, "update_step", step=number, status="done"))
                await showing(opened, f">{number}/20<", pause=0.002)
                times[name].append((time.monotonic() - started) * 1000)
                await calling
    took = {name: statistics.median(each) for name, each in times.items()}
    for name, milliseconds in took.items():
        report.figure(f"From update_step to the open panel, {name}", milliseconds, "ms")
    report.target("  times sooner", took[RELEASE] / took["now"], at_least=3)


async def sizes(report, folder, old):
    large = seeded(folder / "large-old", [plan_of(each) for each in range(20_000)], old)
    shutil.copytree(large, folder / "20000")
    seeded(folder / "20000", [])  # It is migrated before the clock starts.
    took = {}
    for name, data, root in ((RELEASE, large, old), ("now", folder / "20000", ROOT)):
        started = time.monotonic()
        with serving(data, root=root) as site:
            wait_until_listed(site)
            took[name] = time.monotonic() - started
        report.figure(f"From the start until 20,000 built-in plans are listed, {name}", took[name], "s")
    report.target("  times sooner", took[RELEASE] / took["now"], at_least=10)
    with contextlib.ExitStack() as stack:
        clients = {}
        for count in (200, 2000, 20_000):
            data = folder / str(count)
            site = stack.enter_context(
                serving(data if data.exists() else seeded(data, list(map(plan_of, range(count)))))
            )
            wait_until_listed(site)
            clients[str(count)] = Client(site.origin)
        for what, path in (
            ("The built-in list, limit=20", "/api/roles/default/plans?limit=20"),
            ("The home page", "/?passive=1"),
        ):
            found = medians(
                8, **{count: lambda _, each=each, path=path: each.get(path) for count, each in clients.items()}
            )
            for count, milliseconds in found.items():
                report.figure(f"{what}, {count} plans", milliseconds, "ms")
            report.target("  the slowest against the quickest", max(found.values()) / min(found.values()), at_most=1.5)


async def long(report, folder, old):
    text = "A paragraph with *stress*, `code` and a [link](https://example.org).\n\n" * 55
    steps = [{"id": f"step-{each}", "title": f"Step {each}", "detail": f"{each}. {text}"} for each in range(1, 101)]
    with serving(seeded(folder / "long", [plan_of(0), plan_of(1), plan_of(2, steps=steps)])) as site:
        wait_until_listed(site)
        for number in range(1000):
            etag = site.http.get("/api/roles/default/plans/p1").headers["ETag"]
            body = {"kind": "guidance", "author": "user", "text": f"Comment {number}, with *some* words."}
            headers = {"If-Match": etag, "Idempotency-Key": f"c{number}"}
            site.http.post("/api/roles/default/plans/p1/feedback", json=body, headers=headers).raise_for_status()
        until(lambda: "Comment 999" in site.panel("s1").text())
        quiet(lambda: round(cpu_seconds(site)), 3)
        client = Client(site.origin)
        # Whole pages, which are never kept, so each is a whole drawing.
        found = medians(
            8, **{each: lambda _, each=each: client.get(f"/panel/?sessionId={each}") for each in ("s0", "s1", "s2")}
        )
    report.figure("A plain panel", found["s0"], "ms")
    for what, name in (("With 1,000 comments", "s1"), ("With 100 long steps", "s2")):
        report.figure(what, found[name], "ms")
        report.target("  against a plain one", found[name] / found["s0"], at_most=3)


async def main():
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        old = released(Path(folder))
        for each in (further, crowd, step, sizes, long):
            if each.__name__ in sys.argv[1:] or not sys.argv[1:]:
                await each(report, Path(folder), old)
    return report.missed


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
