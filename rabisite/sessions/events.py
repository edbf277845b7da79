"""What can happen to a session. Agents report these, and `states.after` says what follows. Pure."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Any

from msgspec import Meta

from rabisite.manager import wire
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.gauges import Limit
from rabisite.sessions.sightings import Sighting
from rabisite.sessions.values import Milliseconds, Number


class Heard:
    """A sign of life, and nothing more."""


class Found:
    """Its transcript has turned up, although no hook has reported it."""


class Opened:
    """A terminal or the site has started or resumed it."""


@dataclass(frozen=True)
class TurnBegan:
    text: str = ""  # what the user typed, or the message from the site
    is_unprompted: bool = False  # Work in the background has reported back.


@dataclass(frozen=True)
class TurnEnded:
    ending: str  # completed, aborted, interrupted, limited or error
    code: str = ""
    last_words: str = ""
    limit: Limit | None = None  # if it is limited
    may_lack_a_model: bool = False  # It was a command, which can complete at a usage limit too.


class FoundIdle:
    """The agent waits for a prompt, but has not said how its turn ended."""


class CalledTool:
    """It has called one of the site's tools."""


class Worked:
    """One of its tool calls has ended."""


class Spoke:
    """The model has answered, so it has the messages that were handed over before."""


@dataclass(frozen=True)
class Asked:
    ask: AgentAsk
    name: str = ""  # the agent's own id for the request, if it has one
    call_key: str = ""  # of the tool call that it is about
    is_a_subagents: bool = False
    may_wait: bool = False  # The hook that reports it can wait for an answer.


class WentOn:
    """One of its requests is over."""


class Closed:
    """Its terminal or its process has gone."""


class Lost:
    """Its host has restarted, and has not yet said what became of it."""


class AwaitsReset:
    """The site is to have it go on once its usage limit is over."""


@dataclass(frozen=True)
class AwaitsRestart:
    """The site has cut its turn off, and is to have it go on as soon as it can."""

    since: datetime


class StaysPut:
    """It is not to go on by itself after all."""


class LimitLifted:
    """Its agent works again, before the time that it gave."""


@dataclass(frozen=True)
class CouldNotGoOn:
    reason: str


Waiting = AwaitsReset | AwaitsRestart | StaysPut | LimitLifted | CouldNotGoOn


class Ending(wire.Wire, frozen=True):
    kind: str
    at: Milliseconds = 0
    code: str = ""
    seq: Number | None = None


class Report(wire.Wire, frozen=True):
    """A whole session, from a host that keeps track of its state itself."""

    id: Annotated[str, Meta(min_length=1, max_length=wire.ID_LIMIT)]
    title: str = ""
    named: bool = False  # Someone gave it that title.
    cwd: str = ""
    running: bool = False
    archived: bool = False
    blank: bool = False
    asked_at: Milliseconds = 0
    turns: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    ending: Ending | None = None
    seq: Number = -1
    resource_seq: Number = -1
    updated_at: Milliseconds = 0
    last_words: str = ""
    todos: Any = None
    forked_from: Annotated[str, Meta(max_length=wire.ID_LIMIT)] = ""


Event = (
    Heard
    | Found
    | Opened
    | TurnBegan
    | TurnEnded
    | FoundIdle
    | CalledTool
    | Worked
    | Spoke
    | Asked
    | WentOn
    | Closed
    | Lost
    | Waiting
    | Sighting
    | Report
)
