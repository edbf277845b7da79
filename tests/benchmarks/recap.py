"""What a long session costs a recap, and what a heartbeat costs: `python -m tests.benchmarks.recap`."""

import contextlib
import sqlite3
import statistics
import sys
import time

import psutil

from tests.benchmarks.measure import Report, hosts
from tests.support.history import long_sessions
from tests.support.reaching import AS_ADMIN

ROUNDS, HEARTBEATS = 30, 200
API = "/api/dsh-session-recap"


def post(pair, its, **query):
    pair.site.http.post(API, params={"sessionId": its} | query, headers={"Origin": pair.site.origin}).raise_for_status()


def window_time(pair, its):
    """Milliseconds from asking until the window reaches the model."""
    arrivals = []
    pair.model.aside = lambda asked: arrivals.append(time.perf_counter()) or "The work goes on."
    started = time.perf_counter()
    post(pair, its, action="generate")
    return (arrivals[0] - started) * 1000


def resident(process):
    return psutil.Process(process.pid).memory_info().rss / 2**20


def windows(events):
    with hosts() as pair:
        pair.start_site(quick=False)
        pair.install()
        [its] = long_sessions(pair.dsh, events)
        pair.dsh.wait_for("connected")
        pair.site.set("recap-model", recap_endpoint=pair.model.origin)
        times = [window_time(pair, its) for _ in range(ROUNDS)]
        found = {"time": statistics.median(times), "site": resident(pair.site.process)}
        found["host"] = pair.dsh.http.post(
            "/api/heap", json={"url": pair.site.origin + API, "sessionId": its, "signIn": AS_ADMIN}
        ).json()
        pair.dsh.stop()
        pair.dsh.start().wait_for("connected")
        return found | {"cold": window_time(pair, its)}


def heartbeats(report):
    with hosts() as pair:
        its = pair.start(quick=False).dsh.session("Watched")
        pair.site.set("recap", recap_min_turns=1, recap_idle_ms=1000)
        with contextlib.closing(sqlite3.connect(pair.data / "rabisite.sqlite3")) as database:
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            database.execute("CREATE TABLE writes (name)")
            # Leases and the bridge's own heartbeat are written by the clock.
            for table in (each for each in tables if each.startswith(("recap_", "plans_", "host_session"))):
                for verb in ("INSERT", "UPDATE", "DELETE") * ("index" not in table and "search" not in table):
                    action = f"INSERT INTO writes VALUES ('{table}')"
                    database.execute(f"CREATE TRIGGER {verb}_{table} AFTER {verb} ON {table} BEGIN {action}; END")
            time.sleep(2)
            database.executescript("DELETE FROM writes")
            calls = len(pair.model.asides)
            for seq in range(HEARTBEATS):
                post(pair, its, presence="active", clientId="a", seq=seq)
            [(writes,)] = database.execute("SELECT COUNT(*) FROM writes")
        report.target("Rows written for a heartbeat", writes / HEARTBEATS, at_most=1)
        report.target("Model calls for all heartbeats", len(pair.model.asides) - calls, at_most=0)


if __name__ == "__main__":
    report = Report()
    small, large = windows(1000), windows(100_000)
    for key, what, unit in (
        ("time", "Time to the window", "ms"),
        ("site", "rabisite's resident memory", "MB"),
        ("host", "The host's heap growth for one recap", "KB"),
    ):
        report.figure(f"{what}, 1,000 events", small[key], unit)
        report.figure(f"{what}, 100,000 events", large[key], unit)
        report.target("100,000 against 1,000 events", large[key] / small[key], at_most=2)
    report.figure("Time to the window of a session that the host has not loaded, 1,000 events", small["cold"], "ms")
    report.figure("The same, 100,000 events", large["cold"], "ms")
    heartbeats(report)
    sys.exit(report.missed)
