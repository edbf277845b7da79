"""What the bridge costs a turn, and what catching up costs: `python -m tests.benchmarks.bridge`."""

import contextlib
import json
import sqlite3
import statistics
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor

from websockets.sync.client import connect

from tests.benchmarks.measure import Report, hosts
from tests.support.history import long_sessions

TURNS = 60


@contextlib.contextmanager
def turn_timer(dsh):
    """Times a turn from its prompt to the host's own word that the session is idle."""
    headers = {"Cookie": "; ".join(f"{name}={value}" for name, value in dsh.http.cookies.items())}
    with connect(
        dsh.origin.replace("http", "ws") + "/api/remote.mux", proxy=None, additional_headers=headers
    ) as events:
        events.send(json.dumps({"type": "open", "streamId": "1", "endpoint": "$events", "payload": {"args": {}}}))

        def timed(its):
            started = time.perf_counter()
            dsh.prompt(its, f"Request {uuid.uuid4()}")
            while f'["{its}",false]' not in events.recv(60):
                pass
            return (time.perf_counter() - started) * 1000

        yield timed


def turns(report):
    with hosts() as bare, hosts() as bridged, contextlib.ExitStack() as stack:
        bare.dsh.start()
        bridged.start(quick=False)
        sessions = [each.dsh.session("Timed") for each in (bare, bridged)]
        bridged.plan(sessions[1])
        timers = [stack.enter_context(turn_timer(each.dsh)) for each in (bare, bridged)]
        times = [[], []]
        for number in range(-10, TURNS):
            for side in (0, 1) if number % 2 else (1, 0):
                times[side].append(timers[side](sessions[side]))
                time.sleep(0.4)  # What one side does after its turn must not slow the other's.
        without, with_bridge = (statistics.median(each[10:]) for each in times)
    report.figure("A turn without the bridge", without, "ms")
    report.figure("A turn with the bridge, and a bound plan", with_bridge, "ms")
    report.target("With against without", with_bridge / without, at_most=1.1)


def catching_up(events, missed):
    """Milliseconds from the bridge's greeting until `missed` sessions' new titles are in the catalogue."""
    with hosts() as pair:
        pair.start_site(quick=False)
        pair.install()
        its = long_sessions(pair.dsh, events) + [pair.dsh.session() for _ in range(99)]
        times = []
        for number in range(5):
            pair.dsh.wait_for("connected")
            pair.site.stop()
            for each in its[:missed]:
                pair.dsh.call("session/rename", sessionId=each, title=f"Round {number}")
            # The bridge can catch up before the site has said that it is ready, so the watching begins first.
            with ThreadPoolExecutor(1) as watcher:
                watched = watcher.submit(_until_stored, pair.data, f"Round {number}", missed)
                pair.start_site(quick=False)
                times.append(watched.result())
    return statistics.median(times)


def _until_stored(folder, title, count):
    def wait(sql, *values):
        deadline = time.monotonic() + 60
        while not database.execute(sql, values).fetchone()[0]:
            assert time.monotonic() < deadline
            time.sleep(0.0005)
        return time.perf_counter()

    with contextlib.closing(sqlite3.connect(folder / "rabisite.sqlite3")) as database:
        (earlier,) = database.execute("SELECT COALESCE(connected_until, '') FROM host_host").fetchone()
        greeted = wait("SELECT connected_until > ? FROM host_host", earlier)
        return (wait("SELECT COUNT(*) = ? FROM host_session WHERE stored_title = ?", count, title) - greeted) * 1000


if __name__ == "__main__":
    report = Report()
    turns(report)
    small, large, more = catching_up(1000, 1), catching_up(100_000, 1), catching_up(1000, 100)
    report.figure("Catching up on 1 session of 1,000 events", small, "ms")
    report.figure("Catching up on 1 session of 100,000 events", large, "ms")
    report.figure("Catching up on 100 sessions", more, "ms")
    report.target("100,000 against 1,000 events", large / small, at_most=2)
    sys.exit(report.missed)
