"""The conversation in OpenCode's database. An entry's `seq` counts from its first message."""

import contextlib
from collections.abc import Iterator

from msgspec.structs import replace

from rabisite.agents.opencode import allowance, database, permissions, rows
from rabisite.agents.opencode.database import Database
from rabisite.agents.opencode.rows import Message, Part, ToolState
from rabisite.agents.shared import transcript_file
from rabisite.agents.shared.records import blocks_in, from_the_site, text_at
from rabisite.sessions.conversation import (
    ABSENT,
    CALLS_LIMIT,
    CONVERSATION,
    MODEL,
    OUTPUT_LIMIT,
    REMOVED,
    CallResult,
    Entry,
    Excerpt,
    ToolCall,
    TranscriptPage,
)
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.local.agent import Transcripts
from rabisite.sessions.local.session import LocalSession

QUESTION_TOOL = "question"

_ENTRIES_IN_A_MESSAGE = 2  # A reply can end its turn, and a prompt can bring a message along.


class StoredConversations(Transcripts):
    def page(self, session: LocalSession, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        entries: list[Entry] = []
        messages = 0
        earlier = None
        with _opened(session) as (stored, ids):
            for entry in _last_first(stored, ids, before):
                if messages == size or len(entries) - messages == CALLS_LIMIT:
                    earlier = entries[-1].seq
                    break
                entries.append(entry.with_text(entry.text[:text_limit]))
                messages += not entry.has_only_calls
        return TranscriptPage(tuple(reversed(entries)), earlier)

    def excerpt(self, session: LocalSession, size: int, room: int) -> Excerpt:
        with _opened(session) as (stored, ids):
            return transcript_file.excerpt_of(_last_first(stored, ids, None), size, room)

    def look_for(self, session: LocalSession, delivery_id: str) -> str:
        with _opened(session, with_undone=True) as (stored, ids):
            holders = stored.messages_with(session.session_id, delivery_id)
            # Only a message that the terminal showed counts as taken back by /undo.
            if not holders and stored.has_deleted(session.session_id, delivery_id):
                return REMOVED
            if not holders:
                return ABSENT
            start = next(place for place, each in enumerate(ids) if each in holders)
            holder = stored.message(ids[start])
            later = ids[start + 1 :]
            # A reply that began just after a prompt was stored may be to an earlier one.
            too_early = set()
            if holder.is_prompt:
                too_early.update(ids[:start])
            for reply in map(stored.message, later):
                if reply.is_the_models and reply.info.prompt_id not in too_early:
                    return MODEL
        return CONVERSATION


@contextlib.contextmanager
def _opened(session: LocalSession, *, with_undone: bool = False) -> Iterator[tuple[Database, list[str]]]:
    """With the ids of the session's messages."""
    try:
        with database.opened(session.transcript) as stored:
            row = stored.session(session.session_id)
            if row is None:
                raise AgentError(Fault.NO_TRANSCRIPT)
            yield stored, stored.message_ids(row, with_undone=with_undone)
    except database.Unreadable:
        raise AgentError(Fault.NO_TRANSCRIPT) from None


def _last_first(stored: Database, ids: list[str], before: int | None) -> Iterator[Entry]:
    for place in reversed(range(len(ids))):
        seq = 1 + place * _ENTRIES_IN_A_MESSAGE
        if before is not None and seq >= before:
            continue
        for entry in reversed(_entries_of(stored.message(ids[place]), seq)):
            if before is None or entry.seq < before:
                yield entry


def _entries_of(message: Message, seq: int) -> list[Entry]:
    read = _reply
    if message.is_prompt:
        read = _prompt
    timed = [replace(each, at=message.info.time.created) for each in read(message, seq)]
    return [each for each in timed if each.text or each.calls or each.files or each.ending]


def _prompt(message: Message, seq: int) -> list[Entry]:
    files = tuple(each.filename for each in message.of_type("file") if each.filename)
    said = from_the_site(message.text) or {"role": "user", "text": message.text}
    found = [Entry(seq, files=files, **said)]
    # What waited for the session comes with the next prompt that the user types.
    for part in message.of_type("text"):
        if part.synthetic and (brought := from_the_site(part.text)):
            return [*found, Entry(seq + 1, **brought)]
    return found


def _reply(message: Message, seq: int) -> list[Entry]:
    calls = tuple(map(_call_in, message.of_type("tool")))
    found = [Entry(seq, "assistant", text=message.text, calls=calls)]
    if message.is_summary:
        found = [Entry(seq, "summary", text=message.text)]
    failure = message.info.error
    if failure.name:
        ending, _code = rows.ending_of(message.info.finish, failure.name)
        if allowance.limit_in(message.info):
            ending = LIMITED
        found.append(Entry(seq + 1, "ending", text=failure.reason, ending=ending))
    return found


def _call_in(part: Part) -> ToolCall:
    arguments = permissions.renamed(part.state.input)
    return ToolCall(part.tool, part.call_id, arguments, _result_of(part.state))


def _result_of(state: ToolState) -> CallResult | None:
    if state.status == "error":
        return CallResult(is_error=True, output=state.error[:OUTPUT_LIMIT])
    if state.status != "completed":
        return None
    has_failed = bool(state.metadata.get("exit"))
    return CallResult(has_failed, state.output[:OUTPUT_LIMIT], _answers_in(state))


def _answers_in(state: ToolState) -> dict[str, str]:
    answers = state.metadata.get("answers")
    if not isinstance(answers, list):
        return {}
    questions = blocks_in(state.input.get("questions"))
    return {
        text_at(question, "question"): ", ".join(map(str, chosen))
        for question, chosen in zip(questions, answers, strict=False)
        if isinstance(chosen, list)
    }
