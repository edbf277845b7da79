"""Claude Code's transcripts: where they are, and what their two ends say of a session."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from rabisite.agents.claude import limits, permissions, prompts, self_resuming
from rabisite.agents.claude.transcripts import TRANSCRIPTS
from rabisite.agents.shared import transcript_bytes
from rabisite.agents.shared.prompts import title_in
from rabisite.agents.shared.records import blocks_in, content_of, object_at, text_at, text_of, texts_in, time_of
from rabisite.agents.shared.transcript_bytes import Transcript
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.gauges import LIMITED, Gauges, Limit
from rabisite.sessions.sightings import CallEnd, TranscriptFacts, TurnEnd

_REACH = 512 * 1024


def home_of(transcript: str) -> Path | None:
    folders = Path(transcript).parents
    if len(folders) > 2 and folders[1].name == "projects":
        return folders[2]
    return None


def transcripts_in(home: Path) -> Iterator[tuple[str, Path]]:
    """Each with its session's id."""
    return ((each.stem, each) for each in home.glob("projects/*/*.jsonl"))


def read(path: str) -> TranscriptFacts:
    facts = TranscriptFacts()
    with transcript_bytes.opened(path) as transcript:
        _read_beginning(transcript, Path(path).stem, facts)
        _read_end(transcript, facts)
    return facts


def limit_of(failure: Json, last_first: Iterable[Json]) -> Limit | None:
    """The window at which the last row of the conversation failed, if it did at one."""
    limit = limits.limit_in(failure.get("quotaLimits"))
    if limit is None or failure.get("error") != limits.ERROR:
        return None
    return replace(limit, goes_on_by_itself=self_resuming.is_waiting(last_first))


def _read_end(transcript: Transcript, facts: TranscriptFacts) -> None:
    results: dict[str, Json] = {}
    folders: list[str] = []
    is_settled = False
    for record in transcript.last_records(_REACH):
        facts.branch = facts.branch or text_at(record, "gitBranch")
        _note_name(record, facts)
        if record.get("isSidechain") or record.get("type") not in ("user", "assistant") or _is_an_aside(record):
            continue
        _note_calls(record, results, facts)
        folders.append(text_at(record, "cwd"))
        if not is_settled and not _is_local_command(record):
            is_settled, facts.turn_end = True, _turn_end(record)
            if facts.turn_end and record["type"] == "assistant":
                facts.last_words = text_of(content_of(record))
                _note_limit(record, transcript, facts)
    facts.cwd = _own_folder([each for each in (*folders, facts.cwd) if each])


def _note_limit(last: Json, transcript: Transcript, facts: TranscriptFacts) -> None:
    at, limit = time_of(last), limit_of(last, transcript.last_records(transcript_bytes.REACH))
    if at and limit:
        facts.turn_end = TurnEnd(LIMITED, at, limits.ERROR, limit)
        facts.gauges = Gauges(at, limits.windows_in(last["quotaLimits"]))


def _is_an_aside(record: Json) -> bool:
    """The prompt with which it continues after a limit has the same mark, but begins a turn."""
    return bool(record.get("isMeta")) and text_at(record.get("origin"), "kind") != self_resuming.PROMPT_ORIGIN


def _own_folder(last_first: list[str]) -> str:
    """A row names the folder of its shell, which stays within the session's own."""
    found = ""
    for folder in last_first:
        if not found or Path(found).is_relative_to(folder):
            found = folder
    return found


def _read_beginning(transcript: Transcript, own_id: str, facts: TranscriptFacts) -> None:
    for record in transcript.first_records():
        facts.cwd = facts.cwd or text_at(record, "cwd")
        facts.is_subagent = facts.is_subagent or (bool(record.get("isSidechain")) and not facts.first_prompt)
        # `/branch` marks the rows that it copies. `--fork-session` only leaves the old id in some.
        origin = text_at(record.get("forkedFrom"), "sessionId") or text_at(record, "session_id")
        if origin not in ("", own_id):
            facts.forked_from = facts.forked_from or origin
        facts.first_prompt = facts.first_prompt or title_in(TRANSCRIPTS.said_in(record))
        if record.get("type") == "assistant" and facts.first_prompt:
            return


def _note_name(record: Json, facts: TranscriptFacts) -> None:
    if record.get("type") == "custom-title" and not facts.is_named_by_user:
        facts.name, facts.is_named_by_user = text_at(record, "customTitle"), True
    elif record.get("type") == "ai-title":
        facts.name = facts.name or text_at(record, "aiTitle")


def _note_calls(record: Json, results: dict[str, Json], facts: TranscriptFacts) -> None:
    """The file is read backwards, so a result comes before its call."""
    for block in blocks_in(content_of(record)):
        given = object_at(block, "input")
        if block.get("type") == "tool_result":
            results[text_at(block, "tool_use_id")] = record
        elif (result := results.get(text_at(block, "id"))) and (at := time_of(result)):
            by_user = text_at(result.get("permissionDecision"), "source").startswith("user")
            facts.call_ends.append(CallEnd(permissions.call_key(text_at(block, "name"), given), at, by_user))
        if block.get("name") == "TodoWrite" and facts.todos is None:
            facts.todos = todos.from_items(given.get("todos"))


def _turn_end(record: Json) -> TurnEnd | None:
    at, content = time_of(record), content_of(record)
    if record["type"] == "user":
        if any(each.startswith(prompts.INTERRUPTION) for each in texts_in(content)):
            return TurnEnd("aborted", at)
        return None
    if record.get("isApiErrorMessage"):
        return TurnEnd("error", at, text_at(record, "error"))
    if any(each.get("type") == "tool_use" for each in blocks_in(content)):
        return None
    return TurnEnd("completed", at)


def _is_local_command(record: Json) -> bool:
    return any(each.startswith(("<local-command-", "<command-")) for each in texts_in(content_of(record)))
