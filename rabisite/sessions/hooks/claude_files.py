"""Seeing a Claude Code session in its own folder. No format here is promised, so what is not understood is skipped."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import psutil
from msgspec import Meta

from rabisite import manager
from rabisite.access.policy import MIB
from rabisite.clients import processes
from rabisite.manager import wire
from rabisite.sessions import catalogue, todos
from rabisite.sessions.hooks import permissions, prompts, transcript_bytes, transcript_lines
from rabisite.sessions.hooks.sightings import Activity, CallEnd, Sighting, TranscriptFacts, TurnEnd
from rabisite.sessions.hooks.transcript_lines import content_of, text_at
from rabisite.sessions.models import Session

Json = dict[str, Any]

_REACH = MIB // 2
_FILE_LIMIT = 256 * 1024
_CLOCK_SLACK_SECONDS = 60
# "shell" is idle with a command running in the background.
_ACTIVITIES = {"idle": Activity.IDLE, "shell": Activity.IDLE, "busy": Activity.BUSY, "waiting": Activity.WAITING}
_OWN_DIALOG = "dialog open"  # such as /config


class Terminal(wire.Wire, frozen=True):
    """A file in `sessions/`, which is what `claude agents` lists. Reading it spares starting that every second."""

    pid: Annotated[int, Meta(ge=1, le=2**31 - 1)]
    session_id: wire.Id
    started_at: catalogue.Milliseconds = 0
    status: str = ""
    status_updated_at: catalogue.Milliseconds = 0
    waiting_for: str = ""
    name: str = ""
    name_source: str = ""


def home_of(transcript: str) -> Path | None:
    folders = Path(transcript).parents
    return folders[2] if len(folders) > 2 and folders[1].name == "projects" else None


def transcripts_in(home: Path) -> Iterator[tuple[str, Path]]:
    """Each with its session's id."""
    return ((each.stem, each) for each in home.glob("projects/*/*.jsonl"))


def terminals_in(home: Path) -> list[Terminal]:
    """A killed agent leaves its file behind."""
    listed = (manager.salvage(_json_in(file), Terminal) for file in home.glob("sessions/*.json"))
    return [each for each in listed if each and _process_of(each)]


def sight(session: Session, facts: TranscriptFacts, terminals: list[Terminal]) -> Sighting:
    home = home_of(session.transcript)
    seen = Sighting(facts, todos=_tasks(home, session) if home else None)
    own = [each for each in terminals if each.session_id == session.session_id]
    if own:
        terminal = max(own, key=lambda each: each.status_updated_at)
        seen.process = _process_of(terminal)
        seen.name = terminal.name if terminal.name_source == "user" else ""
        seen.is_named_by_user = bool(seen.name)
        seen.since = catalogue.moment(terminal.status_updated_at)
        seen.activity = _ACTIVITIES.get(terminal.status)
        if terminal.waiting_for == _OWN_DIALOG and seen.activity == Activity.WAITING:
            seen.activity = None if session.is_in_turn else Activity.IDLE
    elif _has_left(session, terminals, home):
        seen.activity = Activity.GONE
    elif session.is_in_turn and (end := facts.turn_end) and end.kind != "completed" and _is_news(end, session):
        seen.activity, seen.since = Activity.IDLE, end.at  # An older Claude Code lists no terminals.
    return seen


def read(path: str) -> TranscriptFacts:
    facts = TranscriptFacts()
    _read_beginning(path, facts)
    results: dict[str, Json] = {}
    is_settled = False
    for record in transcript_bytes.last_records(path, _REACH):
        facts.branch = facts.branch or text_at(record, "gitBranch")
        _note_name(record, facts)
        if record.get("isSidechain") or record.get("type") not in ("user", "assistant") or record.get("isMeta"):
            continue
        _note_calls(record, results, facts)
        if not is_settled and not _is_local_command(record):
            is_settled, facts.turn_end = True, _turn_end(record)
            if facts.turn_end and record["type"] == "assistant":
                facts.last_words = "\n".join(transcript_lines.texts_in(content_of(record)))
    return facts


def _read_beginning(path: str, facts: TranscriptFacts) -> None:
    own_id = Path(path).stem
    for record in transcript_bytes.first_records(path):
        facts.cwd = facts.cwd or text_at(record, "cwd")
        facts.is_subagent = facts.is_subagent or (bool(record.get("isSidechain")) and not facts.first_prompt)
        # `/branch` marks the rows that it copies. `--fork-session` only leaves the old id in some.
        origin = text_at(record.get("forkedFrom"), "sessionId") or text_at(record, "session_id")
        if origin not in ("", own_id):
            facts.forked_from = facts.forked_from or origin
        facts.first_prompt = facts.first_prompt or transcript_lines.title_in(record)
        if record.get("type") == "assistant" and facts.first_prompt:
            return


def _note_name(record: Json, facts: TranscriptFacts) -> None:
    if record.get("type") == "custom-title" and not facts.is_named_by_user:
        facts.name, facts.is_named_by_user = text_at(record, "customTitle"), True
    elif record.get("type") == "ai-title":
        facts.name = facts.name or text_at(record, "aiTitle")


def _note_calls(record: Json, results: dict[str, Json], facts: TranscriptFacts) -> None:
    """The file is read backwards, so a result comes before its call."""
    for block in transcript_lines.blocks_in(content_of(record)):
        given = block["input"] if isinstance(block.get("input"), dict) else {}
        if block.get("type") == "tool_result":
            results[text_at(block, "tool_use_id")] = record
        elif (result := results.get(text_at(block, "id"))) and (at := transcript_lines.time_of(result)):
            by_user = text_at(result.get("permissionDecision"), "source").startswith("user")
            facts.call_ends.append(CallEnd(permissions.call_key(text_at(block, "name"), given), at, by_user))
        if block.get("name") == "TodoWrite" and facts.todos is None:
            facts.todos = todos.from_items(given.get("todos"))


def _turn_end(record: Json) -> TurnEnd | None:
    at, content = transcript_lines.time_of(record), content_of(record)
    if record["type"] == "user":
        is_interrupted = any(each.startswith(prompts.INTERRUPTION) for each in transcript_lines.texts_in(content))
        return TurnEnd("aborted", at) if is_interrupted else None
    if record.get("isApiErrorMessage"):
        return TurnEnd("error", at, text_at(record, "error"))
    has_call = any(each.get("type") == "tool_use" for each in transcript_lines.blocks_in(content))
    return None if has_call else TurnEnd("completed", at)


def _is_local_command(record: Json) -> bool:
    return any(
        each.startswith(("<local-command-", "<command-")) for each in transcript_lines.texts_in(content_of(record))
    )


def _has_left(session: Session, terminals: list[Terminal], home: Path | None) -> bool:
    if not session.process:  # If a hook has reported it all the same, its process is hidden from the site.
        return home is not None and session.state_at is None
    # After /clear or /resume, the same process has another session.
    has_moved_on = any(each.pid == session.process["pid"] for each in terminals)
    return has_moved_on or processes.find(session.process) is None


def _is_news(end: TurnEnd, session: Session) -> bool:
    return end.at is not None and (session.state_at is None or end.at > session.state_at)


def _process_of(terminal: Terminal) -> processes.Known | None:
    with contextlib.suppress(*processes.UNSEEN):
        process = psutil.Process(terminal.pid)
        is_reused = process.create_time() > terminal.started_at / 1000 + _CLOCK_SLACK_SECONDS
        if process.status() != psutil.STATUS_ZOMBIE and not is_reused:
            return processes.describe(process)
    return None


def _tasks(home: Path, session: Session) -> todos.Stored | None:
    folder = home / "tasks" / Path(session.transcript).stem
    if not folder.is_dir():
        return None
    files = sorted(folder.glob("*.json"), key=lambda each: (len(each.stem), each.stem))
    items = [_json_in(each) for each in files]
    if None in items:  # One is being written.
        return None
    # Claude Code empties the folder once all are done.
    return todos.from_items(items) or [each | {"status": todos.DONE} for each in session.stored_todos]


def _json_in(file: Path) -> Any:
    with contextlib.suppress(OSError, manager.ManagerError):
        if file.is_file() and file.stat().st_size <= _FILE_LIMIT:
            return manager.parse_json(file.read_bytes())
    return None
