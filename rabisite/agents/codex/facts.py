"""What the two ends of Codex's transcript say of a session. What is not understood is skipped."""

import contextlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from rabisite.agents.codex import allowance, history, questions, rollouts, scripts
from rabisite.agents.codex.scripts import SCRIPT_TOOL
from rabisite.agents.codex.tool_calls import CALLS, RESULTS, arguments_of, result_in
from rabisite.agents.codex.transcripts import TRANSCRIPTS
from rabisite.agents.shared import transcript_bytes, transcript_file
from rabisite.agents.shared.prompts import title_in
from rabisite.agents.shared.records import blocks_in, object_at, text_at, text_of, time_of
from rabisite.agents.shared.transcript_bytes import MIB, Transcript
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.asks import AgentQuestion
from rabisite.sessions.errors import AgentError
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.sightings import TranscriptFacts, TurnEnd

NAMES = "session_index.jsonl"
# The kinds of items that show the model at work. The server and the transcript differ in their case.
WORK = ("commandexecution", "filechange", "mcptoolcall")

_REACH = MIB // 2
_TODO_TOOL = "update_plan"


@dataclass
class CodexFacts(TranscriptFacts):
    has_turn: bool = False
    has_subagents_at_work: bool = False
    questions: tuple[AgentQuestion, ...] = ()  # that were asked without holding up the turn, and are still open


def of(transcript: str) -> CodexFacts:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(facts := transcript_file.facts_of(rollouts.present_place(Path(transcript)), read), CodexFacts):
            return facts
    return CodexFacts()


def names_in(home: Path) -> dict[str, str]:
    """By session."""
    index = home / NAMES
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
    records = list(transcript.last_records(_REACH))
    payloads = [object_at(each, "payload") for each in records]
    facts.cwd = next(filter(None, map(_folder_in, records)), facts.cwd)
    facts.todos = _todos_in(payloads)
    _note_subagents(payloads, facts)
    used = allowance.after(records)
    facts.gauges = used.gauges()
    items = []  # of the last turn
    for record, payload in zip(records, payloads, strict=True):
        kind = text_at(payload, "type")
        facts.has_turn = facts.has_turn or kind in ("task_started", "task_complete", "turn_aborted", *CALLS)
        if kind == "task_started":
            facts.turn_began_at = time_of(record)
            break
        if kind in ("task_complete", "turn_aborted") and facts.turn_end is None:
            _note_end(record, facts, used)
        elif kind == "item_completed":
            items.append(object_at(payload, "item"))
    facts.proposed_plan = next((text_at(each, "text") for each in items if each.get("type") == "Plan"), "")
    facts.questions = _open_questions(items, facts.turn_end)
    # Neither a compaction nor a review ends with last words of its own.
    if any(each.get("type") in ("ContextCompaction", "ExitedReviewMode") for each in items):
        facts.last_words = facts.last_words or next(filter(None, map(_reply_in, payloads)), "")


def _folder_in(record: Json) -> str:
    match record:
        case {"type": "turn_context", "payload": {"cwd": str(cwd)}}:
            return cwd
        case {"payload": {"type": "thread_settings_applied", "thread_settings": {"cwd": str(cwd)}}}:  # also at a resume
            return cwd
    return ""


def _reply_in(payload: Json) -> str:
    item = object_at(payload, "item")
    if item.get("type") != "AgentMessage":
        return ""
    return "".join(text_at(each, "text") for each in blocks_in(item.get("content")))


def _todos_in(payloads: list[Json]) -> todos.Stored | None:
    """None if the latest list cannot be read here. The hook has brought it then."""
    failed = set()
    for payload in payloads:
        if payload.get("type") in RESULTS and result_in(payload).is_error:
            failed.add(text_at(payload, "call_id"))
        elif payload.get("name") == _TODO_TOOL:
            return todos.from_items(arguments_of(payload).get("plan"))
        elif payload.get("name") == SCRIPT_TOOL and f"tools.{_TODO_TOOL}(" in text_at(payload, "input"):
            given = dict(scripts.calls_in(payload["input"])).get(_TODO_TOOL)
            if not isinstance(given, dict) or text_at(payload, "call_id") in failed:
                return None
            return todos.from_items(given.get("plan"))
    return None


def _note_subagents(payloads: list[Json], facts: CodexFacts) -> None:
    latest: dict[str, str] = {}
    for payload in payloads:
        match payload.get("item"):
            case {"type": "SubAgentActivity", "agent_thread_id": str(thread_id), "kind": str(kind)}:
                latest.setdefault(thread_id, kind)
    facts.has_subagents_at_work = any(each not in ("completed", "interrupted") for each in latest.values())


def _open_questions(items: list[Json], end: TurnEnd | None) -> tuple[AgentQuestion, ...]:
    """A message of the user's closes them. So does the turn's end, unless the model had stopped working for them."""
    if end and end.kind != "completed":
        return ()
    answered: set[str] = set()
    found: tuple[AgentQuestion, ...] = ()
    for item in items:
        kind = text_at(item, "type")
        if kind == "UserMessage" and (answers := questions.answers_in(text_of(item.get("content")))):
            answered.update(answers)
        elif kind == "UserMessage" or (end and kind.lower() in WORK):
            break
        elif kind == "AgentMessage":
            found = questions.listed_in(item) + found
    return tuple(each for each in found if each.id not in answered)


def _note_end(record: Json, facts: TranscriptFacts, used: allowance.Allowance) -> None:
    payload, at = object_at(record, "payload"), time_of(record)
    if payload["type"] == "turn_aborted":
        facts.turn_end = TurnEnd("aborted", at)
    elif error := payload.get("error"):
        code, facts.last_words = text_at(error, "codex_error_info"), text_at(error, "message")
        facts.turn_end = TurnEnd("error", at, code)
        if at and (limit := used.limit(code, facts.last_words, at)):
            facts.turn_end = TurnEnd(LIMITED, at, limit=limit)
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
