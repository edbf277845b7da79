"""A task's page and its merge, in a repository of 50,000 files: `python -m tests.benchmarks.merging`."""

import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

from tests.benchmarks.measure import Report
from tests.benchmarks.snapshots import EDITS, large_checkout, milliseconds
from tests.support.served import ServedSite
from tests.support.tasks import StandInAgent, TaskDesk

ROUNDS = 5


def main(site, folder, report):
    checkout, agent = large_checkout(folder), StandInAgent(folder)
    site.set("tasks", acp_agents=f"Stand-in: {agent.command()}")
    desk = TaskDesk(site, checkout.path)
    task = desk.new("Change a few\ndo: finish", worktree="on")
    desk.wait_for(task, "finished")
    worktree = checkout.at(Path(agent.notes("prompt")[0]["cwd"]))
    times = defaultdict(list)
    for turn in range(ROUNDS):
        for number in range(EDITS):
            worktree.write(f"part{number}/module{number}/file{number}.py", f"value = 'turn {turn}'\n")
        time.sleep(1.1)
        times["git status"].append(milliseconds(checkout.git, "status"))
        times["The review"].append(milliseconds(desk.page, task))
        times["Merge, until the next page"].append(milliseconds(desk.submit, task, "#merge", desk.page(task)))
        assert checkout.read("part0/module0/file0.py") == f"value = 'turn {turn}'\n"
    for name, each in times.items():
        report.figure(name, statistics.median(each), "ms")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        site = ServedSite(Path(name, "data"))
        try:
            main(site, Path(name), Report())
        finally:
            site.stop()
