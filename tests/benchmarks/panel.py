"""The panel's speed. Usage: python -m tests.benchmarks.panel [RABI_ORIGIN [PERSONA]]

With a real Manager's origin, its persona is filled up to 1,600 plans. Without one, a stand-in takes its
place, and the comparison with the plugin's path says little.
"""

import contextlib
import socket
import subprocess
import sys

from tests.benchmarks.measure import Client, Report, filled, medians, running, title_of
from tests.support.agent import Agent
from tests.support.waiting import until

PLANS = 1600


@contextlib.contextmanager
def empty_site():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [sys.executable, "-m", "daphne", "-v0", "-p", str(port), "tests.benchmarks.empty_site:application"]

    def listens():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command) as process:
        try:
            until(listens)
            yield Client(f"http://127.0.0.1:{port}")
        finally:
            process.terminate()


def fill(origin, persona):
    with Agent(origin, persona) as agent:
        for number in range(agent.page(query="bench-", limit=1)["total"], PLANS):
            agent.create(f"s{number}", id=f"bench-{number}", title=title_of(number))


def plugin_path(manager, persona, session):
    """What the reference plugin does for a panel that it has not cached."""
    manager.json("/meta")
    manager.json(f"/api/codex-hook/sessions/{session}")
    cursor, found = "", []
    while cursor is not None:
        page = manager.json(f"/api/roles/{persona}/plans?view=current&detail=summary&limit=200&cursor={cursor}")["data"]
        found += [item for item in page["items"] if (item.get("taskBinding") or {}).get("sessionId") == session]
        cursor = page["nextCursor"] or None
    manager.json("/api/gateways?summary=1")
    assert len(found) == 1


def resolve(client, session):
    assert client.json(f"/rabiroute/plan-panel?sessionId={session}")["data"]["reason"] == "bound"


def against_the_plugin(report, origin, persona):
    with running(origin) as site, empty_site() as floor:
        manager, client = Client(origin), Client(site.origin)
        times = medians(
            30,
            plugin=lambda n: plugin_path(manager, persona, f"s{n * 7}"),
            site=lambda n: resolve(client, f"s{n * 7}"),
            floor=lambda n: floor.get("/"),
        )
    report.figure("The plugin's uncached path, 1,600 plans", times["plugin"], "ms")
    report.figure("/rabiroute/plan-panel, 1,600 plans", times["site"], "ms")
    report.figure("An empty async view", times["floor"], "ms")
    report.target("plan-panel, times faster than the plugin", times["plugin"] / times["site"], at_least=20)
    report.target("plan-panel, times the empty view", times["site"] / times["floor"], at_most=3)


def against_its_own_size(report):
    with contextlib.ExitStack() as stack:
        jobs = {}
        for count in (200, 20_000):
            site = stack.enter_context(running(stack.enter_context(filled(count)).origin))
            client, sessions = Client(site.origin), [f"s{n * count // 100}" for n in range(100)]
            for session in sessions:
                site.drawn(session)

            def draw(n, client=client, sessions=sessions):
                assert b"Step 4" in client.get(f"/panel/?sessionId={sessions[n % 100]}")

            jobs[f"plan-panel {count}"] = lambda n, client=client, sessions=sessions: resolve(client, sessions[n % 100])
            jobs[f"/panel/ {count}"] = draw
        times = medians(100, **jobs)
    for route in ("plan-panel", "/panel/"):
        report.figure(f"{route}, 200 plans", times[f"{route} 200"], "ms")
        report.figure(f"{route}, 20,000 plans", times[f"{route} 20000"], "ms")
        report.target(f"{route}, 20,000 against 200", times[f"{route} 20000"] / times[f"{route} 200"], at_most=1.3)


def main(origin=None, persona="Mika"):
    report = Report()
    if origin:
        fill(origin, persona)
        against_the_plugin(report, origin, persona)
    else:
        with filled(PLANS) as rabi:
            against_the_plugin(report, rabi.origin, persona)
    against_its_own_size(report)
    return report.missed


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
