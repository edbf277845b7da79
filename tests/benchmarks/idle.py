"""The idle site's CPU, with 100 open sessions and with none: `python -m tests.benchmarks.idle`."""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from rabisite.clients import site_access
from tests.benchmarks.measure import Report
from tests.support.clients import Claude
from tests.support.commands import run_command
from tests.support.environment import environment
from tests.support.hooked import Hooked, call_hook
from tests.support.served import ServedSite
from tests.support.waiting import until

SESSIONS, PROJECTS = 100, 20
SETTLING_SECONDS = site_access.WAIT_SECONDS + 1  # A listener's first wait is a short one.
SECONDS = 60  # Every job whose cost grows with the sessions has its turn in this time.


class Terminal(Hooked):
    """Claude Code's files and hooks after one turn. Its process is a real listener."""

    def __init__(self, site, home, number):
        cwd = home / f"project{number % PROJECTS}"
        folder = home / ".claude" / "projects" / cwd.name
        self.list_folder = home / ".claude" / "sessions"
        for each in (cwd, folder, self.list_folder):
            each.mkdir(parents=True, exist_ok=True)
        super().__init__(site, folder, cwd)

    def open(self):
        command = [sys.executable, "-m", "rabisite", "listen", "--session", self.id]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        listener = subprocess.Popen(command, env=environment(self.site.folder), **pipes)
        self.started.append(listener)
        now = time.time() * 1000
        listed = {"pid": listener.pid, "sessionId": self.id, "status": "idle"}
        listed |= {"startedAt": now, "statusUpdatedAt": now}
        (self.list_folder / f"{listener.pid}.json").write_text(json.dumps(listed), encoding="utf-8")

    def take_a_turn(self):
        self.write("user", "Go on.", cwd=self.cwd)
        self.spend()
        call_hook(self.site, json.dumps(self.payload("Stop")).encode(), "claude")


def connected_site(stack, folder):
    """With Claude Code connected, so that both sites watch a config folder."""
    folder.mkdir()
    site, client = ServedSite(folder / "data"), Claude(folder / "home")
    stack.callback(site.stop)
    stack.callback(client.stop)
    client.connect(site.folder)
    return site


def states_in(site):
    return [each["state"] for each in json.loads(run_command(site.folder, "sessions", "--json").stdout)]


def cpu_seconds(site):
    process = psutil.Process(site.process.pid)
    return sum(process.cpu_times()[:4])


def measure(top, out):
    with contextlib.ExitStack() as stack:
        sites = {count: connected_site(stack, top / str(count)) for count in (0, SESSIONS)}
        full = sites[SESSIONS]
        terminals = [Terminal(full, top / str(SESSIONS) / "home", number) for number in range(SESSIONS)]
        for terminal in terminals:
            stack.callback(terminal.close)
            terminal.open()
        until(lambda: len(psutil.Process(full.process.pid).net_connections()) > SESSIONS)
        settled_at = time.monotonic() + SETTLING_SECONDS
        for terminal in terminals:
            terminal.take_a_turn()
        time.sleep(max(5, settled_at - time.monotonic()))
        before = {count: cpu_seconds(site) for count, site in sites.items()}
        time.sleep(SECONDS)
        used = {count: cpu_seconds(site) - before[count] for count, site in sites.items()}
        assert states_in(full) == ["your_turn"] * SESSIONS
        assert not full.errors(), full.log()
    for count, seconds in used.items():
        out.figure(f"CPU with {count} open sessions", seconds / SECONDS * 1000, "ms a second")
    out.target(f"{SESSIONS} against none", used[SESSIONS] / used[0], at_most=2)


if __name__ == "__main__":
    out = Report()
    with tempfile.TemporaryDirectory() as top:
        measure(Path(top), out)
    sys.exit(out.missed)
