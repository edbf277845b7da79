"""Seeing a Codex session in its own folder. No format here is promised, so what is not understood is skipped."""

import contextlib
import itertools
from functools import lru_cache
from pathlib import Path
from typing import Any

from rabisite.access.policy import MIB
from rabisite.sessions import todos
from rabisite.sessions.errors import AgentError
from rabisite.sessions.hooks import transcript_bytes, transcript_lines
from rabisite.sessions.hooks.sightings import TranscriptFacts, TurnEnd
from rabisite.sessions.hooks.transcript_lines import CODEXS_CALLS, CODEXS_RESULTS, arguments_of, text_at

Json = dict[str, Any]

_REACH = MIB // 2


def names_in(home: Path) -> dict[str, str]:
    """By session."""
    index = home / "session_index.jsonl"
    with contextlib.suppress(OSError, AgentError):
        return _names(index, index.stat().st_size)
    return {}


@lru_cache(maxsize=4)
def _names(index: Path, size: int) -> dict[str, str]:
    records = list(transcript_bytes.last_records(str(index), MIB))
    return {text_at(each, "id"): text_at(each, "thread_name") for each in reversed(records)}  # A later line wins.


def read(path: str) -> TranscriptFacts:
    facts = TranscriptFacts()
    _read_beginning(path, facts)
    finished: set[str] = set()
    is_in_last_turn = True
    for record in transcript_bytes.last_records(path, _REACH):
        payload = _payload(record)
        kind = text_at(payload, "type")
        if payload.get("name") == "update_plan" and facts.todos is None:
            facts.todos = todos.from_items(arguments_of(payload).get("plan"))
        if not is_in_last_turn:
            continue
        facts.has_turn = facts.has_turn or kind in ("task_started", "task_complete", "turn_aborted", *CODEXS_CALLS)
        if kind == "task_started":
            is_in_last_turn, facts.turn_began_at = False, transcript_lines.time_of(record)
        elif kind in ("task_complete", "turn_aborted") and facts.turn_end is None:
            _note_end(record, facts)
        elif kind in CODEXS_RESULTS:
            finished.add(text_at(payload, "call_id"))
        elif kind in CODEXS_CALLS and facts.turn_end is None and text_at(payload, "call_id") not in finished:
            facts.open_calls[text_at(payload, "call_id")] = payload
        elif kind == "item_completed" and text_at(payload.get("item"), "type") == "Plan":
            facts.proposed_plan = facts.proposed_plan or text_at(payload["item"], "text")
    return facts


def _note_end(record: Json, facts: TranscriptFacts) -> None:
    payload, at = _payload(record), transcript_lines.time_of(record)
    if payload["type"] == "turn_aborted":
        facts.turn_end = TurnEnd("aborted", at)
    elif error := payload.get("error"):
        facts.turn_end = TurnEnd("error", at, text_at(error, "codex_error_info"))
        facts.last_words = text_at(error, "message")
    else:
        facts.turn_end = TurnEnd("completed", at)
        facts.last_words = text_at(payload, "last_agent_message")


def _read_beginning(path: str, facts: TranscriptFacts) -> None:
    for record in itertools.islice(transcript_bytes.first_records(path), 1):
        if record.get("type") == "session_meta":
            payload = _payload(record)
            facts.cwd, facts.forked_from = text_at(payload, "cwd"), text_at(payload, "forked_from_id")
            facts.branch = text_at(payload.get("git"), "branch")
            facts.is_subagent = isinstance(payload.get("source"), dict)
    # A fork is named after its own first prompt. After a rewind, the first prompt may be in an older file.
    records = transcript_bytes.first_records(path, with_history=not facts.forked_from)
    facts.first_prompt = next(filter(None, map(transcript_lines.title_in, records)), "")


def _payload(record: Json) -> Json:
    return record["payload"] if isinstance(record.get("payload"), dict) else {}
