"""When the site looks at a terminal. The agent's files are Claude Code's, and no hook reports what they say."""

import json
import subprocess
import sys
import time

import pytest
from django.utils import timezone

from rabisite.sessions import catalogue, hosts, local_agents
from rabisite.sessions.local.agent import Watched
from rabisite.sessions.models import Host
from tests.support.hooked import Hooked
from tests.support.waiting import let_pass


class Terminal(Hooked):
    def __init__(self, site, home, process):
        for name in ("projects/orchard", "sessions"):
            (home / name).mkdir(parents=True, exist_ok=True)
        super().__init__(site, home / "projects" / "orchard", home)
        self.process, self.listing = process, home / "sessions" / f"{process.pid}.json"

    def show(self, status, seconds_ago=0):
        listed = {"pid": self.process.pid, "sessionId": self.id, "startedAt": time.time() * 1000}
        listed |= {"status": status, "statusUpdatedAt": (time.time() - seconds_ago) * 1000}
        self.listing.write_text(json.dumps(listed), encoding="utf-8")

    def state_after(self, seconds):
        let_pass(seconds)
        return self.site.call(catalogue.find, self.id).reported


@pytest.fixture
def claude():
    return next(each for each in local_agents.every() if each.key == "claude")


@pytest.fixture
def terminal(start_site, tmp_path, claude):
    site, home = start_site(), tmp_path / "claude"
    host = site.call(lambda: hosts.of(claude, hosts.this_machine(), home))
    site.call(Host.objects.filter(pk=host.pk).update, is_installed=True)
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        terminal = Terminal(site, home, process)
        terminal.show("busy")
        terminal.hook("UserPromptSubmit", prompt="Go.")
        assert terminal.state_after(4) == "busy"
        yield terminal
        process.kill()


def test_it_is_left_alone_until_its_files_change_or_it_is_killed(terminal, claude, monkeypatch):
    looks, sight = [], claude.sight
    monkeypatch.setattr(claude, "sight", lambda sessions: looks.append(sessions) or sight(sessions))
    assert terminal.state_after(25) == "busy"
    assert looks == []
    terminal.show("waiting")
    assert terminal.state_after(1.2) == "waiting"
    let_pass(4)
    terminal.process.kill()
    terminal.process.wait()
    assert terminal.state_after(0.6) == "ended"


def test_it_is_looked_at_again_once_a_hook_is_no_longer_believed(terminal):
    terminal.show("idle", seconds_ago=1)
    terminal.hook("UserPromptSubmit", prompt="Go on.")
    assert terminal.state_after(1.5) == "busy"
    assert terminal.state_after(1.5) == "idle"


def test_an_ended_session_is_found_in_its_agents_list(terminal):
    terminal.listing.unlink()
    terminal.hook("SessionEnd")
    assert terminal.state_after(4) == "ended"
    terminal.show("idle")
    assert terminal.state_after(2) == "idle"


def test_a_change_without_any_sign_shows_within_a_minute(terminal, claude, monkeypatch):
    monkeypatch.setattr(claude, "watched", lambda session: Watched())
    terminal.hook("UserPromptSubmit", prompt="Go on.")
    let_pass(4)
    terminal.show("idle")
    assert terminal.state_after(10) == "busy"
    assert terminal.state_after(50) == "idle"


def test_its_running_call_is_seen_in_its_transcript_and_ends_with_its_process(terminal):
    call = {"type": "tool_use", "id": "a", "name": "Bash", "input": {"command": "tail -f log"}}
    row = {"type": "assistant", "message": {"content": [call]}, "timestamp": timezone.now().isoformat()}
    terminal.transcript.write_text(json.dumps(row) + "\n", encoding="utf-8")
    let_pass(3)
    [running] = terminal.site.call(catalogue.find, terminal.id).doing.calls
    assert running.subject == "tail -f log"
    terminal.process.kill()
    terminal.process.wait()
    let_pass(1)
    assert terminal.site.call(catalogue.find, terminal.id).stored_doing == {}
