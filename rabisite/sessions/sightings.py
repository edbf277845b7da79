"""What can be seen of a session from outside, in its agent's files and processes. Pure."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from rabisite.runtime.strings import Json
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.gauges import Gauges, Limit
from rabisite.sessions.todos import Stored


class Activity(StrEnum):
    GONE = "gone"
    IDLE = "idle"
    BUSY = "busy"
    WAITING = "waiting"
    IN_TURN = "in turn"  # busy or waiting


@dataclass(frozen=True)
class TurnEnd:
    kind: str  # completed, aborted, limited or error
    at: datetime | None
    code: str = ""
    limit: Limit | None = None  # if it is limited


@dataclass(frozen=True)
class CallEnd:
    key: str
    at: datetime
    was_decided_in_terminal: bool


@dataclass(frozen=True)
class FoundTranscript:
    session_id: str
    path: str
    size: int  # Any number will do that changes when the conversation does.
    modified: float  # seconds since 1970


@dataclass
class TranscriptFacts:
    size: int = -1  # as in `FoundTranscript`
    cwd: str = ""  # the folder in which it last worked
    branch: str = ""
    name: str = ""  # that the user or the agent gave it
    is_named_by_user: bool = False
    first_prompt: str = ""
    forked_from: str = ""
    is_subagent: bool = False
    last_words: str = ""
    turn_began_at: datetime | None = None
    turn_end: TurnEnd | None = None  # None while the last turn is open
    todos: Stored | None = None
    call_ends: list[CallEnd] = field(default_factory=list)
    # The last turn ended with this plan, and the agent asks whether to carry it out.
    proposed_plan: str = ""
    gauges: Gauges | None = None


@dataclass
class Sighting:
    facts: TranscriptFacts
    activity: Activity | None = None  # None if that cannot be seen
    since: datetime | None = None
    is_certain: bool = False  # The agent itself said so just now.
    process: Json | None = None  # that has the session open
    # These four are newer than the transcript's.
    cwd: str = ""
    name: str = ""
    is_named_by_user: bool = False
    todos: Stored | None = None
    # All that the agent waits for, by name, if it can list that.
    asked: dict[str, AgentAsk] | None = None
    can_be_answered: bool = False  # by `LocalAgent.answer`
