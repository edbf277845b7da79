"""What OpenCode's database and the plugin's notes say of a session."""

import contextlib
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from rabisite.agents.opencode import allowance, database, notes, rows
from rabisite.agents.opencode.database import Database, SessionRow
from rabisite.agents.opencode.rows import Message, MessageInfo
from rabisite.sessions import titles, todos
from rabisite.sessions.gauges import LIMITED, Limit
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import (
    Activity,
    CallEnd,
    FoundTranscript,
    Sighting,
    TranscriptFacts,
    TurnEnd,
)
from rabisite.sessions.values import moment

# A session has such a name until the model has given it one.
_PLACEHOLDER = re.compile(r"(New|Child) session - \d{4}-[\d:.TZ-]+")
_STORING_MILLISECONDS = 2000


@dataclass
class OpenCodeFacts(TranscriptFacts):
    measured: MessageInfo = field(default_factory=MessageInfo)  # the latest reply that has its tokens


def sessions_in(path: Path) -> list[FoundTranscript]:
    try:
        with database.opened(str(path)) as stored:
            found = stored.sessions_since(0)
    except database.Unreadable:
        return []
    return [
        FoundTranscript(each.id, str(path), each.updated, each.updated / 1000) for each in found if not each.parent_id
    ]


def of(session: LocalSession) -> OpenCodeFacts:
    with contextlib.suppress(OSError), database.opened(session.transcript) as stored:
        if row := stored.session(session.session_id):
            return _facts_of(stored, row)
    return OpenCodeFacts()


def sight(sessions: Sequence[LocalSession]) -> list[Sighting]:
    open_sessions = cache(notes.open_sessions)
    found = []
    for session in sessions:
        if not session.transcript:  # Only its tools have called.
            found.append(Sighting(TranscriptFacts()))
            continue
        # The notes come first, so that the database is not behind them.
        held = open_sessions(Path(session.transcript)).get(session.session_id)
        found.append(_sighting(of(session), held))
    return found


def _sighting(facts: OpenCodeFacts, held: notes.OpenSession | None) -> Sighting:
    if held is None:
        return Sighting(facts, Activity.GONE)
    for each in held.note.ended:
        if at := moment(each.at):
            facts.call_ends.append(CallEnd(each.id, at, was_decided_in_terminal=True))
    since = moment(held.note.since)
    facts.gauges = allowance.gauges_of(facts.measured, held.note.sizes.get(facts.measured.full_model, 0))
    if until := moment(held.note.until):  # The database says nothing of the wait.
        facts.turn_end = TurnEnd(LIMITED, since, limit=Limit(until, goes_on_by_itself=True))
    if _is_end_still_to_come(facts, held.note):
        return Sighting(facts, process=held.process)
    return Sighting(facts, held.note.activity, since, process=held.process)


def _is_end_still_to_come(facts: TranscriptFacts, note: notes.Note) -> bool:
    """OpenCode is idle a moment before it stores a failure, which would then read as Esc."""
    if note.activity != Activity.IDLE or facts.turn_end:
        return False
    return abs(time.time() * 1000 - note.since) < _STORING_MILLISECONDS


def _facts_of(stored: Database, row: SessionRow) -> OpenCodeFacts:
    facts = OpenCodeFacts(
        size=row.updated,
        cwd=row.directory,
        forked_from=stored.origin_of(row),
        is_subagent=bool(row.parent_id),
        todos=todos.from_items(stored.todos(row.id)),
        measured=stored.last_measured(row.id),
    )
    if not _PLACEHOLDER.fullmatch(row.title):
        facts.name = row.title
    ids = stored.message_ids(row)
    if ids:
        facts.first_prompt = titles.of_turn(stored.message(ids[0]).text)
    if row.undone_from:
        # It counts as a turn that was stopped. A rule's prompt would delete what /redo can still bring back.
        facts.turn_began_at = moment(row.updated)
        facts.turn_end = TurnEnd("aborted", moment(row.updated))
    elif ids:
        _read_last_turn(stored, ids, facts)
    return facts


def _read_last_turn(stored: Database, ids: list[str], facts: TranscriptFacts) -> None:
    last = stored.message(ids[-1])
    facts.size = max(facts.size, last.updated)
    if last.info.prompt_id in ids:
        prompt = stored.message(last.info.prompt_id)
        facts.turn_began_at = moment(prompt.info.time.created)
    facts.turn_end = _end_at(last)
    if last.is_the_models:
        facts.last_words = last.text


def _end_at(last: Message) -> TurnEnd | None:
    """Between two calls of the model this reads as aborted, but only an idle session's counts."""
    if not last.info.time.completed:
        return None
    if limit := allowance.limit_in(last.info):
        return TurnEnd(LIMITED, moment(last.info.time.completed), limit=limit)
    kind, code = rows.ending_of(last.info.finish, last.info.error.name)
    return TurnEnd(kind, moment(last.info.time.completed), code)
