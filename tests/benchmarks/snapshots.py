"""What a snapshot adds to a hook, in a repository of 50,000 files: `python -m tests.benchmarks.snapshots`."""

import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.measure import Report
from tests.support.checkout import Checkout
from tests.support.hooked import Hooked
from tests.support.served import ServedSite

FILES, TURNS, EDITS = 50_000, 15, 5


def milliseconds(job, *arguments):
    started = time.perf_counter()
    job(*arguments)
    return (time.perf_counter() - started) * 1000


def large_checkout(folder):
    checkout = Checkout(folder / "large")
    checkout.git("config", "gc.auto", "0")  # It would pack in the background, while this measures.
    for number in range(FILES):
        checkout.write(f"part{number % 50}/module{number % 2000}/file{number}.py", f"value = {number}\n")
    checkout.commit()
    checkout.git("gc", "-q")
    time.sleep(2)  # git reads a file again that is as new as its index.
    checkout.git("status")
    return checkout


def main(site, folder, report):
    checkout = large_checkout(folder)
    (folder / "plain").mkdir()
    sessions = {"git": Hooked(site, folder, checkout.path), "plain": Hooked(site, folder, folder / "plain")}
    times = defaultdict(list)
    for each in sessions.values():
        each.hook("SessionStart")
    for turn in range(TURNS):
        for name, each in sessions.items():
            times["start", name].append(milliseconds(each.hook, "UserPromptSubmit"))
        for number in range(EDITS):
            checkout.write(f"part{number}/module{number}/file{number}.py", f"value = 'turn {turn}'\n")
        time.sleep(1.1)
        for name, each in sessions.items():
            times["stop", name].append(milliseconds(each.hook, "Stop"))
        times["status"].append(milliseconds(checkout.git, "status"))
    page = site.page("/changes/", as_owner=True, sessionId=sessions["git"].id)
    assert page.text("#sum") == f"Files: {EDITS} +{EDITS} −{EDITS}"
    status = statistics.median(times["status"])
    report.figure("git status", status, "ms")
    first = times["start", "git"][0] - statistics.median(times["start", "plain"])
    report.target("The repository's first snapshot, against git status", first / status, at_most=2)
    for edge in ("start", "stop"):
        added = statistics.median(times[edge, "git"]) - statistics.median(times[edge, "plain"])
        report.figure(f"Added at a turn's {edge}", added, "ms")
        report.target("Against git status", added / status, at_most=2)


if __name__ == "__main__":
    report = Report()
    with tempfile.TemporaryDirectory() as name:
        site = ServedSite(Path(name, "data"))
        try:
            main(site, Path(name), report)
        finally:
            site.stop()
    sys.exit(report.missed)
