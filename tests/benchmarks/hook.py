"""What `rabisite hook` costs a turn: `python -m tests.benchmarks.hook`."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.measure import Report, medians
from tests.support.agent import Agent
from tests.support.hooked import Hooked
from tests.support.served import ServedSite

EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")


def job(command, payload=None):
    content = json.dumps(payload).encode()
    return lambda number: subprocess.run(command, input=content, capture_output=True, check=True)


def session(site, folder, megabytes):
    its = Hooked(site, folder, folder)
    its.write("assistant", "A reply. " * 100)
    line = its.transcript.read_bytes()
    its.transcript.write_bytes(line * (1 + megabytes * 10**6 // len(line)))
    its.hook("SessionStart")
    with Agent(site.origin, "default") as agent:
        agent.create(taskBinding={"sessionId": its.id})
    site.drawn(its.id)
    return its


def main(site, folder, report):
    small, large = session(site, folder, 0), session(site, folder, 100)
    command = [Path(sys.executable).with_name("rabisite"), "hook", "--agent", "claude", "--data-dir", site.folder]
    for event in EVENTS:
        jobs = {"small": job(command, small.payload(event)), "large": job(command, large.payload(event))}
        times = medians(12, bare=job([sys.executable, "-c", "pass"]), **jobs)
        report.figure("python -c pass", times["bare"], "ms")
        report.figure(event, times["small"], "ms")
        report.target("Against python -c pass", times["small"] / times["bare"], at_most=4)
        report.target("With a 100 MB transcript, against a short one", times["large"] / times["small"], at_most=1.1)


if __name__ == "__main__":
    report = Report()
    with tempfile.TemporaryDirectory() as folder:
        site = ServedSite(Path(folder, "data"))
        try:
            main(site, Path(folder), report)
        finally:
            site.stop()
    sys.exit(report.missed)
