"""What a session of OpenCode is doing, from its database. It has no commands in the background."""

import re
import time
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from rabisite.agents.opencode import database, notes, permissions
from rabisite.agents.opencode.database import Database
from rabisite.agents.opencode.rows import Message, Part
from rabisite.sessions import doing
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.values import moment

_SUBAGENT_TOOL = "task"
_KIND = re.compile(r" \(@[^()]+ subagent\)$")  # It follows the description in a subagent's title.
_BETWEEN_STEPS_MILLISECONDS = 3000


def read(session: LocalSession, started_at: datetime) -> Doing:
    try:
        with database.opened(session.transcript) as stored:
            own = stored.last_reply(session.session_id)
            subagents = list(_subagents_of(stored, session.session_id, started_at, {session.session_id}))
    except database.Unreadable:
        return Doing()
    replies = [reply for _call, reply in subagents]
    if own:
        replies.insert(0, own)
    calls = doing.begun_since((_call_in(part) for reply in replies for part in _running_in(reply)), started_at)
    if subagents:
        calls = tuple(each for each in calls if each.tool != _SUBAGENT_TOOL)
    streamed_at = _streamed_at(session)
    is_a_model_asked = not calls or not all(map(_running_in, replies))
    return Doing(
        is_known=True,
        calls=calls,
        subagents=tuple(call for call, _reply in subagents),
        heard_at=doing.latest(streamed_at, *(moment(each.updated) for each in replies)),
        # A plugin from an earlier release does not note when a model writes.
        may_be_writing=is_a_model_asked and not (session.is_run_by_site or streamed_at),
    )


def _streamed_at(session: LocalSession) -> datetime | None:
    """The database gets a text only when it is whole."""
    if session.is_run_by_site:
        return None
    held = notes.open_sessions(Path(session.transcript)).get(session.session_id)
    if held is None:
        return None
    return moment(held.note.heard)


def _subagents_of(
    stored: Database, parent_id: str, started_at: datetime, seen: set[str]
) -> Iterator[tuple[Call, Message]]:
    """Those at work, at any depth, each with the reply that it is on."""
    for row in stored.subagents(parent_id, int(started_at.timestamp() * 1000)):
        reply = stored.last_reply(row.id)
        if row.id in seen or reply is None or not _is_at_work(reply):
            continue
        seen.add(row.id)
        since = moment(stored.time_of(reply.info.prompt_id))  # A task can go on in an earlier one's session.
        yield Call(_SUBAGENT_TOOL, _KIND.sub("", row.title), since=since), reply
        yield from _subagents_of(stored, row.id, started_at, seen)


def _is_at_work(reply: Message) -> bool:
    info = reply.info
    if not info.time.completed:
        return True
    is_recent = time.time() * 1000 - info.time.completed < _BETWEEN_STEPS_MILLISECONDS
    return is_recent and info.finish == "tool-calls" and not info.error.name


def _running_in(reply: Message) -> list[Part]:
    """A call is pending while the model writes its arguments."""
    if reply.info.time.completed:
        return []
    return [each for each in reply.of_type("tool") if each.state.status == "running"]


def _call_in(part: Part) -> Call:
    since = moment(part.state.time.start)
    if part.tool == _SUBAGENT_TOOL:
        return Call(part.tool, str(part.state.input.get("description", "")), since=since)
    return doing.call_of(part.tool, permissions.renamed(part.state.input), since)
