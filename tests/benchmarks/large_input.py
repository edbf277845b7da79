"""Input that is accepted must not freeze the site: each case runs on a fresh site, under a cap on its memory."""

import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from tests.benchmarks.measure import Report
from tests.support.agent import Agent
from tests.support.served import ServedSite
from tests.support.waiting import until

CAP = 1024**3
SPARSE = "|a" * 250 + "\n" + "|-" * 250 + "\n" + "b\n" * 250


def sparse_tables(site, agent):
    agent.create("s", steps=[{"title": "Step", "detail": SPARSE}] * 60, currentStepId="")
    return lambda: site.drawn("s")


def long_history(site, agent):
    plan_id = agent.create("s", steps=[{"title": "Step", "detail": "x" * 7700}] * 60, currentStepId="")
    for number in range(400):
        agent.patch(plan_id, nextAction=f"Next {number}")
    return lambda: agent.read(plan_id, "/history") and until(lambda: site.panel("s", history=1).all("#history li"))


def wide_json(site, agent):
    body = b'{"title": "Wide", "keywords": [' + b"[0]," * 2_250_000 + b"0]}"

    def send():
        assert agent.http.post(agent.plans, content=body, headers={"Idempotency-Key": "wide"}).status_code == 413

    return send


def thirty_writers(site, agent):
    def write(unused):
        with Agent(site.origin, agent.persona) as writer:
            for _ in range(7):
                writer.create()

    return lambda: list(ThreadPoolExecutor(30).map(write, range(30)))


def measure(report, case):
    with tempfile.TemporaryDirectory() as folder:
        site = ServedSite(Path(folder, "data"))
        process, is_over, waits, sizes = psutil.Process(site.process.pid), threading.Event(), [], []
        process.rlimit(psutil.RLIMIT_DATA, (CAP, CAP))

        def look_at_another_page():
            while not is_over.wait(0.05):
                started = time.perf_counter()
                site.statuses()
                waits.append(time.perf_counter() - started)
                sizes.append(process.memory_info().rss / 1e6)

        with Agent(site.origin) as agent, ThreadPoolExecutor() as pool:
            work = case(site, agent)
            looking, started = pool.submit(look_at_another_page), time.perf_counter()
            try:
                work()
                seconds = time.perf_counter() - started
                until(lambda: waits)
            finally:
                is_over.set()
                looking.result()
                site.stop()
        assert not site.errors(), site.log()
    name = case.__name__.replace("_", " ")
    report.figure(f"{name}: time", seconds, "s")
    report.target(f"{name}: another caller's longest wait (s)", max(waits), at_most=2)
    report.target(f"{name}: most resident memory (MB)", max(sizes), at_most=300)


if __name__ == "__main__":
    report = Report()
    for each in (sparse_tables, long_history, wide_json, thirty_writers):
        measure(report, each)
    sys.exit(report.missed)
