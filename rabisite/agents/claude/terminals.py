"""Seeing Claude Code's terminals in its own folder. What is not understood is skipped."""

import contextlib
import time
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import psutil
from msgspec import Meta

from rabisite import manager
from rabisite.agents.claude.facts import home_of
from rabisite.agents.shared.records import object_in
from rabisite.clients import processes
from rabisite.manager import wire
from rabisite.runtime import cleaning
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.local.agent import Watched
from rabisite.sessions.local.process import is_an_outsider
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import Activity, Sighting, TranscriptFacts, TurnEnd
from rabisite.sessions.values import Milliseconds, moment

_FILE_LIMIT = 256 * 1024
_CLOCK_SLACK_SECONDS = 60
_WRITING_SECONDS = 0.25
# "shell" is idle with a command running in the background.
_ACTIVITIES = {"idle": Activity.IDLE, "shell": Activity.IDLE, "busy": Activity.BUSY, "waiting": Activity.WAITING}
_OWN_DIALOG = "dialog open"  # such as /config


class Terminal(wire.Wire, frozen=True):
    """A file in `sessions/`, which is what `claude agents` lists. Reading it spares starting that."""

    pid: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    session_id: wire.Id
    started_at: Milliseconds = 0
    status: str = ""
    status_updated_at: Milliseconds = 0
    waiting_for: str = ""
    name: str = ""
    name_source: str = ""
    cwd: str = ""  # It follows /cd and worktrees, but not the shell.
    version: str = ""
    entrypoint: str = ""


def listed_in(home: Path | None) -> list[Terminal]:
    """A killed agent leaves its file behind."""
    if home is None:
        return []
    listed = (manager.salvage(_json_in(file), Terminal) for file in home.glob("sessions/*.json"))
    return [each for each in listed if each and _process_of(each)]


def lists_in(home: Path) -> list[Path]:
    return [home / "sessions"]


def watched(session: LocalSession) -> Watched:
    home = home_of(session.transcript)
    pids = tuple(filter(None, [session.process.get("pid")]))
    if home is None:
        return Watched(pids=pids)
    listing = home / "sessions" / f"{session.process.get('pid')}.json"
    if not listing.exists():  # Any file there may turn out to be its own.
        listing = listing.parent
    transcript = Path(session.transcript)
    return Watched((transcript, listing, home / "tasks" / transcript.stem), pids)


def sight(session: LocalSession, facts: TranscriptFacts, terminals: list[Terminal]) -> Sighting:
    own = [each for each in terminals if each.session_id == session.session_id]
    seen = Sighting(_without_a_lost_wait(facts, own), todos=_tasks(session))
    if own:
        terminal = _foremost(own)
        seen.process, seen.since = _process_of(terminal), moment(terminal.status_updated_at)
        seen.activity, seen.cwd = _activity_of(terminal, session), cleaning.path(terminal.cwd)
        if _is_end_still_to_come(session, seen):
            seen.activity = None
        if terminal.name and terminal.name_source == "user":
            seen.name, seen.is_named_by_user = terminal.name, True
    elif _has_left(session, terminals):
        seen.activity = Activity.GONE
    elif facts.turn_end and _was_cut_short(session, facts.turn_end):  # An older Claude Code lists no terminals.
        seen.activity, seen.since = Activity.IDLE, facts.turn_end.at
    return seen


def _without_a_lost_wait(facts: TranscriptFacts, own: list[Terminal]) -> TranscriptFacts:
    """A terminal that was killed has not said that it no longer waits for the reset."""
    end = facts.turn_end
    if not (end and end.at and end.limit):
        return facts
    if any(each.started_at / 1000 <= end.at.timestamp() for each in own):
        return facts
    return replace(facts, turn_end=replace(end, limit=replace(end.limit, goes_on_by_itself=False)))


def _foremost(terminals: list[Terminal]) -> Terminal:
    """A process that the site runs gives way to one that a person has opened."""
    if len(terminals) == 1:
        return terminals[0]
    return max(terminals, key=lambda each: (is_an_outsider(each.pid), each.status_updated_at))


def _is_end_still_to_come(session: LocalSession, seen: Sighting) -> bool:
    """It is idle a moment before its transcript says how the turn ended. A failure would then read as Esc."""
    if seen.activity != Activity.IDLE or seen.facts.turn_end or not session.status.is_in_turn:
        return False
    return seen.since is not None and abs(time.time() - seen.since.timestamp()) < _WRITING_SECONDS


def _activity_of(terminal: Terminal, session: LocalSession) -> Activity | None:
    if (terminal.status, terminal.waiting_for) != ("waiting", _OWN_DIALOG):
        return _ACTIVITIES.get(terminal.status)
    if session.status.is_in_turn:
        return None
    return Activity.IDLE


def _has_left(session: LocalSession, terminals: list[Terminal]) -> bool:
    if not session.process:  # If a hook has reported it all the same, its process is hidden from the site.
        return home_of(session.transcript) is not None and session.status.state_at is None
    # After /clear or /resume, the same process has another session.
    has_moved_on = any(each.pid == session.process["pid"] for each in terminals)
    return has_moved_on or processes.find(session.process) is None


def _was_cut_short(session: LocalSession, end: TurnEnd) -> bool:
    status = session.status
    if not status.is_in_turn or end.kind == "completed" or end.at is None:
        return False
    return status.state_at is None or end.at > status.state_at


def _process_of(terminal: Terminal) -> processes.Known | None:
    with contextlib.suppress(*processes.UNSEEN):
        process = psutil.Process(terminal.pid)
        is_reused = process.create_time() > terminal.started_at / 1000 + _CLOCK_SLACK_SECONDS
        if process.status() != psutil.STATUS_ZOMBIE and not is_reused:
            return processes.describe(process)
    return None


def _tasks(session: LocalSession) -> todos.Stored | None:
    home = home_of(session.transcript)
    if home is None or not (folder := home / "tasks" / Path(session.transcript).stem).is_dir():
        return None
    files = sorted(folder.glob("*.json"), key=lambda each: (len(each.stem), each.stem))
    items = [_json_in(each) for each in files]
    if not all(items):  # One is being written.
        return None
    # Claude Code empties the folder once all are done.
    return todos.from_items(items) or [each | {"status": todos.DONE} for each in session.todos]


def _json_in(file: Path) -> Json:
    with contextlib.suppress(OSError):
        if file.is_file() and file.stat().st_size <= _FILE_LIMIT:
            return object_in(file.read_bytes())
    return {}
