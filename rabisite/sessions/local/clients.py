"""What every headless protocol must offer, and what it may report."""

from abc import ABC, abstractmethod
from pathlib import Path
from typing import Protocol

from django.conf import settings

from rabisite.runtime import own_program
from rabisite.runtime.strings import Json
from rabisite.sessions import todos
from rabisite.sessions.asks import AgentAnswer, AgentAsk
from rabisite.sessions.choices import Menu
from rabisite.sessions.doing import Doing
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import Gauges
from rabisite.sessions.local.commands import Command
from rabisite.sessions.local.process import AgentProcess
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt

TOOL_SERVER = "rabisite"


class TurnListener(Protocol):
    async def ask(self, asked: AgentAsk) -> AgentAnswer:
        """Wait for a person. Cancelling this withdraws the request."""

    async def note_reply(self) -> None:
        """The model has said something, so it has the prompt."""

    def note_sign(self) -> None:
        """A model has written something, or a command has printed. It is cheap enough for every few letters."""

    def note_draft(self, text: str) -> None:
        """The reply that the model is writing, as far as it has come. Empty once it is whole."""

    async def note_todos(self, stored: todos.Stored) -> None: ...

    async def note_gauges(self, gauges: Gauges) -> None: ...

    async def note_settings(self) -> None:
        """The client has changed its session's `run_settings` or `slash_commands`."""

    async def queue_reply(self, text: str) -> None:
        """The user's words, for when this turn has ended."""


class AgentClient(ABC):
    """Speaks to one process, for as many turns as that lives.

    It fills in the session's `session_id`, `agent_session_id` and `transcript`.

    Its methods raise `ConnectionError` once the process is gone.
    """

    command: Command
    process: AgentProcess
    takes_pictures = True  # It may learn otherwise from the agent's greeting.

    def __init__(self, session: LocalSession, listener: TurnListener) -> None:
        self.session, self.listener = session, listener

    def arguments(self) -> list[str]:
        return []

    def variables(self) -> dict[str, str]:
        return {}

    def doing(self) -> Doing | None:
        """None if its agent's `doing_of` says that."""
        return None

    @abstractmethod
    async def greet(self) -> None:
        """It starts no session. `Fault.SIGNED_OUT` says that the agent could not run one."""

    async def menu(self) -> Menu:
        """After `greet`, in place of `open_session`. It leaves no session behind."""
        return Menu()

    @abstractmethod
    async def open_session(self) -> None:
        """A new one with `session.choices`, or the one that `session` names."""

    @abstractmethod
    async def prompt(self, prompt: Prompt) -> None:
        """Begin a turn, and return once the agent has the prompt. A command counts as a turn too."""

    async def steer(self, prompt: Prompt) -> None:
        """Add to the running turn. `Fault.ASLEEP` says that it is over, and that nothing was sent."""
        raise AgentError(Fault.ASLEEP)

    async def wait_for_own_turn(self) -> None:
        """Between turns. Returns when the agent begins one by itself, which `result` then follows.

        It is cancelled when a prompt comes first.
        """
        await self.process.exited.wait()
        raise ConnectionError

    @abstractmethod
    async def result(self) -> TurnEnded:
        """Wait for the end of the turn."""

    @abstractmethod
    async def interrupt(self) -> None:
        """Stop the turn. `close` follows its result."""

    @abstractmethod
    async def close(self) -> None: ...


def tool_server() -> Json:
    """The plan tools. Each run is given them, so that nothing needs to be installed in the agent."""
    program, *arguments = own_program.words()
    return {"command": program, "args": [*arguments, "mcp", "--data-dir", str(settings.DATA_DIR)]}


def folder() -> Path:
    found = Path(settings.DATA_DIR, "runs")
    found.mkdir(exist_ok=True)
    return found
