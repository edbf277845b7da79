"""What the two ends of Codex's transcript say of a session. What is not understood is skipped."""

import contextlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from rabisite.agents.codex import history, rollouts
from rabisite.agents.codex.tool_calls import CALLS, RESULTS, arguments_of
from rabisite.agents.codex.transcripts import TRANSCRIPTS
from rabisite.agents.shared import transcript_bytes, transcript_file
from rabisite.agents.shared.prompts import title_in
from rabisite.agents.shared.records import object_at, text_at, time_of
from rabisite.agents.shared.transcript_bytes import MIB, Transcript
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.errors import AgentError
from rabisite.sessions.sightings import TranscriptFacts, TurnEnd

_REACH = MIB // 2


@dataclass
class CodexFacts(TranscriptFacts):
    has_turn: bool = False
    open_calls: dict[str, Json] = field(default_factory=dict)  # that have no result yet, by id


def of(transcript: str) -> CodexFacts:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(facts := transcript_file.facts_of(rollouts.present_place(Path(transcript)), read), CodexFacts):
            return facts
    return CodexFacts()


def names_in(home: Path) -> dict[str, str]:
    """By session."""
    index = home / "session_index.jsonl"
    with contextlib.suppress(OSError, AgentError):
        return _names(index, index.stat().st_size)
    return {}


@lru_cache(maxsize=4)
def _names(index: Path, size: int) -> dict[str, str]:
    with transcript_bytes.opened(str(index)) as lines:
        records = list(lines.last_records(MIB))
    return {text_at(each, "id"): text_at(each, "thread_name") for each in reversed(records)}  # A later line wins.


def read(path: str) -> CodexFacts:
    facts = CodexFacts()
    with history.opened(path) as whole:
        latest = Transcript(whole.parts[-1:])
        _read_beginning(latest, whole, facts)
        _read_end(latest, facts)
    return facts


def _read_end(transcript: Transcript, facts: CodexFacts) -> None:
    finished: set[str] = set()
    is_in_last_turn = True
    for record in transcript.last_records(_REACH):
        payload = object_at(record, "payload")
        kind = text_at(payload, "type")
        if payload.get("name") == "update_plan" and facts.todos is None:
            facts.todos = todos.from_items(arguments_of(payload).get("plan"))
        if not is_in_last_turn:
            continue
        facts.has_turn = facts.has_turn or kind in ("task_started", "task_complete", "turn_aborted", *CALLS)
        if kind == "task_started":
            is_in_last_turn, facts.turn_began_at = False, time_of(record)
        elif kind in ("task_complete", "turn_aborted") and facts.turn_end is None:
            _note_end(record, facts)
        elif kind in RESULTS:
            finished.add(text_at(payload, "call_id"))
        elif kind in CALLS and facts.turn_end is None and text_at(payload, "call_id") not in finished:
            facts.open_calls[text_at(payload, "call_id")] = payload
        elif kind == "item_completed" and text_at(payload.get("item"), "type") == "Plan":
            facts.proposed_plan = facts.proposed_plan or text_at(payload["item"], "text")


def _note_end(record: Json, facts: TranscriptFacts) -> None:
    payload, at = object_at(record, "payload"), time_of(record)
    if payload["type"] == "turn_aborted":
        facts.turn_end = TurnEnd("aborted", at)
    elif error := payload.get("error"):
        facts.turn_end = TurnEnd("error", at, text_at(error, "codex_error_info"))
        facts.last_words = text_at(error, "message")
    else:
        facts.turn_end = TurnEnd("completed", at)
        facts.last_words = text_at(payload, "last_agent_message")


def _read_beginning(latest: Transcript, whole: Transcript, facts: TranscriptFacts) -> None:
    match next(latest.first_records(), None):
        case {"type": "session_meta", "payload": dict(payload)}:
            facts.cwd, facts.forked_from = text_at(payload, "cwd"), text_at(payload, "forked_from_id")
            facts.branch = text_at(payload.get("git"), "branch")
            facts.is_subagent = isinstance(payload.get("source"), dict)
    # A fork is named after its own first prompt. After a rewind, the first prompt may be in an older file.
    records = (latest if facts.forked_from else whole).first_records()
    titles = (title_in(TRANSCRIPTS.said_in(each)) for each in records)
    facts.first_prompt = next(filter(None, titles), "")
