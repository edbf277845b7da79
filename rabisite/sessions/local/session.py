"""A session as its agent's own code gets it: a plain value, with no database behind it."""

from dataclasses import dataclass, field

from rabisite.runtime.strings import Json
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.choices import Choices
from rabisite.sessions.states import Status
from rabisite.sessions.steering import SlashCommand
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
    # The commands that its terminal or its run last listed.
    slash_commands: tuple[SlashCommand, ...] = ()
    # Its model, its mode and what was allowed for the session, in its client's own shape.
    run_settings: Json = field(default_factory=dict)
    choices: Choices = field(default_factory=Choices)  # Only a new session has any. Its client keeps them.
    is_run_by_site: bool = False
    asks: list[AgentAsk] = field(default_factory=list)  # its open requests. Only `sight` is given these.
    # Its questions that `LocalAgent.answer` has answered. Only `sight` is given these.
    answered: list[AgentAsk] = field(default_factory=list)
