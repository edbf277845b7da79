"""What a session is doing: its running calls, its work in the background, and its last sign of life. Pure."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from rabisite.sessions import subjects

Stored = dict[str, Any]

SILENCE = timedelta(minutes=5)
PRECISION = timedelta(seconds=30)  # A sign that follows the stored one more closely is not worth a write.

_LIMIT = 50  # of each kind
_TOOL_LIMIT = 100
_ANNOUNCED_SECONDS = 120  # Well below `SILENCE`, so that a page hears of a sign before it would call the last one old.
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Call:
    tool: str  # as the agent names it
    subject: str = ""  # one line: the command, the file, or a subagent's description
    is_command: bool = False
    since: datetime | None = None

    def __str__(self) -> str:
        return ": ".join(filter(None, [self.tool, self.subject]))


@dataclass(frozen=True)
class Effort:
    """What the processes of the running calls have done in all."""

    cpu_seconds: float = 0
    written_bytes: int = 0
    since: datetime | None = None  # the start of the oldest of those calls


@dataclass(frozen=True)
class Doing:
    is_known: bool = False  # False where its calls cannot be seen
    # Oldest first, with those of its subagents. If it is known that there are none, a model thinks or writes.
    calls: tuple[Call, ...] = ()
    subagents: tuple[Call, ...] = ()
    background: tuple[Call, ...] = ()  # commands
    heard_at: datetime | None = None
    # A model has the word, and this agent shows a reply only when it is whole. So quiet says nothing.
    may_be_writing: bool = False
    resumed_at: datetime | None = None  # when the turn last went on after waiting for the user
    effort: Effort = Effort()  # at its last sign, or else when it was first measured


def dump(doing: Doing) -> Stored:
    if doing == Doing():
        return {}
    stored: Stored = msgspec.json.decode(msgspec.json.encode(doing))
    return stored


def load(stored: Stored) -> Doing:
    return msgspec.convert(stored, Doing)


def call_of(tool: str, arguments: dict[str, Any], since: datetime | None) -> Call:
    return Call(tool, subjects.of(arguments), subjects.has_command(arguments), since)


def latest(*times: datetime | None) -> datetime | None:
    return max(filter(None, times), default=None)


def begun_since(calls: Iterable[Call], start: datetime) -> tuple[Call, ...]:
    """What an earlier process has left without an end died with it."""
    return tuple(each for each in calls if each.since is None or each.since >= start)


def between_turns(doing: Doing) -> Doing:
    return Doing(doing.is_known, subagents=doing.subagents, background=doing.background)


def at_a_prompt(doing: Doing, now: datetime) -> Doing:
    """A call that Esc has left without a result is no part of the new turn."""
    if not doing.is_known:
        return doing
    return replace(between_turns(doing), heard_at=now)


def while_waiting(doing: Doing) -> Doing:
    return replace(doing, calls=tuple(replace(each, since=None) for each in doing.calls))


def resumed(doing: Doing, at: datetime) -> Doing:
    """The time for which it has waited for the user is neither running time nor silence."""
    if not doing.is_known:
        return doing
    calls = tuple(replace(each, since=latest(each.since, at)) for each in doing.calls)
    return replace(doing, calls=calls, heard_at=latest(doing.heard_at, at), resumed_at=at)


def after(old: Doing, seen: Doing, cwd: str) -> Doing:
    """What to store, now that this was seen. It equals `old` unless that is worth a write."""
    new = replace(
        seen,
        calls=_tidied(seen.calls, cwd),
        subagents=_tidied(seen.subagents, cwd),
        background=_tidied(seen.background, cwd),
    )
    if new.heard_at is None:
        return new
    new = replace(new, heard_at=latest(old.heard_at, new.heard_at))
    if resumed_at := latest(old.resumed_at, new.resumed_at):
        new = resumed(new, resumed_at)
    is_the_same = _shown(new) == _shown(old) and new.effort == old.effort
    if is_the_same and _is_close(old.heard_at, new.heard_at):
        return old
    return new


def is_news(old: Doing, new: Doing) -> bool:
    """Whether pages should be told."""
    return _shown(old) != _shown(new) or _period_of(old.heard_at) != _period_of(new.heard_at)


def _shown(doing: Doing) -> tuple[object, ...]:
    return doing.is_known, doing.calls, doing.subagents, doing.background, doing.may_be_writing


def _is_close(earlier: datetime | None, later: datetime | None) -> bool:
    return earlier is not None and later is not None and later - earlier < PRECISION


def _period_of(heard_at: datetime | None) -> float | None:
    if heard_at is None:
        return None
    return heard_at.timestamp() // _ANNOUNCED_SECONDS


def _tidied(calls: Iterable[Call], cwd: str) -> tuple[Call, ...]:
    tidy = []
    for call in sorted(calls, key=lambda each: each.since or _LONG_AGO)[:_LIMIT]:
        subject = call.subject
        if not call.is_command:
            subject = subjects.relative_to(cwd, subject)
        tidy.append(replace(call, tool=subjects.one_line(call.tool, _TOOL_LIMIT), subject=subjects.one_line(subject)))
    return tuple(tidy)
