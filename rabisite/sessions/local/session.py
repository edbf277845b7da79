"""A session as its agent's own code gets it: a plain value, with no database behind it."""

from dataclasses import dataclass, field

from rabisite.runtime.strings import Json
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.states import Status
from rabisite.sessions.todos import Stored


@dataclass
class LocalSession:
    session_id: str = ""
    transcript: str = ""
    cwd: str = ""
    process: Json = field(default_factory=dict)  # as `LocalAgent.describe` gave it
    agent_session_id: str = ""  # if the agent knows it by an id of its own
    status: Status = field(default_factory=Status)
    todos: Stored = field(default_factory=list)
    asks: list[AgentAsk] = field(default_factory=list)  # its open requests. Only `sight` is given these.
