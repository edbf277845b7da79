"""What can be seen of a session from outside, in its agent's files and processes, and the state that follows. Pure."""

from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.models import Session
from rabisite.sessions.todos import Stored

State = Session.State

# A hook comes a little before or after the agent's files show the same. For this long, the hook is believed.
GRACE = timedelta(seconds=2)


class Activity(StrEnum):
    GONE = "gone"
    IDLE = "idle"
    BUSY = "busy"
    WAITING = "waiting"
    IN_TURN = "in turn"  # busy or waiting


@dataclass(frozen=True)
class TurnEnd:
    kind: str  # completed, aborted or error
    at: datetime | None
    code: str = ""


@dataclass(frozen=True)
class CallEnd:
    key: str
    at: datetime
    was_decided_in_terminal: bool


@dataclass
class TranscriptFacts:
    size: int = -1
    modified_at: datetime | None = None
    cwd: str = ""
    branch: str = ""
    name: str = ""  # that the user or the agent gave it
    is_named_by_user: bool = False
    first_prompt: str = ""
    forked_from: str = ""
    is_subagent: bool = False
    last_words: str = ""
    has_turn: bool = False
    turn_began_at: datetime | None = None
    turn_end: TurnEnd | None = None  # None while the last turn is open
    todos: Stored | None = None
    call_ends: list[CallEnd] = field(default_factory=list)
    # Of Codex: the calls that have no result yet, by id, and the plan that the last turn proposed.
    open_calls: dict[str, dict[str, Any]] = field(default_factory=dict)
    proposed_plan: str = ""


@dataclass
class Sighting:
    facts: TranscriptFacts
    activity: Activity | None = None
    since: datetime | None = None
    is_certain: bool = False  # The agent itself said so just now.
    process: dict[str, Any] | None = None
    name: str = ""
    is_named_by_user: bool = False
    todos: Stored | None = None
    # All that the agent waits for, by name, if it can list that.
    asked: dict[str, AgentAsk] | None = None
    channel: str = ""


def is_believed(reported_at: datetime | None, seen: Sighting, now: datetime) -> bool:
    if reported_at is None or seen.is_certain or abs(now - reported_at) >= GRACE:
        return True
    return seen.since is not None and seen.since > reported_at


def state_after(reported: str, reported_at: datetime | None, seen: Sighting, now: datetime) -> str:
    if seen.activity is None or not is_believed(reported_at, seen, now):
        return reported
    if seen.activity == Activity.IN_TURN:
        return State.WAITING if reported == State.WAITING else State.BUSY
    return State.ENDED if seen.activity == Activity.GONE else State(seen.activity)
