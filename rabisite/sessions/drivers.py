"""How the site reaches a session.

The core has two drivers for every `LocalAgent`: one for its terminals, and one for the sessions that the site runs.
Any other agent is its own driver.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rabisite.sessions import agents
from rabisite.sessions.agents import Agent
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.conversation import Excerpt, Trace, TranscriptPage
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.steering import SlashCommand

# By `Whereabouts.is_run_by_site`. The app fills it in, since those drivers use this module.
for_local_agents: dict[bool, Callable[[LocalAgent], "Driver"]] = {}


@dataclass(frozen=True)
class AgentOffer:
    """An agent that the site can start sessions of."""

    key: str
    name: str
    is_there: bool  # It is installed, or connected.


class Driver(ABC):
    """A driver overrides what it can do. Everything else is refused with its agent's `refusal`."""

    def offers(self) -> list[AgentOffer]:
        return []

    def call_seconds(self) -> float:
        """The longest that it waits for its agent."""
        return 0

    async def menu(self, key: str, cwd: str) -> Menu:
        """What `create` can be given. Raises an `AgentError` if `create` would be refused."""
        raise AgentError(Fault.NO_PROGRAM, key)

    async def create(self, key: str, cwd: str, title: str, choices: Choices) -> str:
        """A new session of one of its offers, which waits for its first message. Returns its id."""
        raise AgentError(Fault.NO_PROGRAM, key)

    async def look_for(self, session_id: str) -> None:  # noqa: B027
        """Put a session into the catalogue, if its host has it and has not reported it yet."""

    async def refresh(self, session: Session) -> None:  # noqa: B027
        """Bring the catalogue's row up to date."""

    def carries_pictures(self, session: Session) -> bool:
        """Whether `send` is given `message.pictures`. It then says what became of them."""
        return session.agent.takes_pictures

    async def slash_commands(self, session: Session) -> Sequence[SlashCommand]:
        """Those that `send` can run in this session."""
        return ()

    @abstractmethod
    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        """Return once the agent has the message. An `AgentError` says whether it may have it all the same."""

    async def answer(self, session: Session, request: Request) -> None:
        """Give the agent `request.agent_answer`. `Fault.ANSWERED` says that it no longer asks."""
        raise AgentError(session.agent.refusal)

    async def stop(self, session: Session) -> None:
        """End the turn that is running."""
        raise AgentError(session.agent.refusal)

    async def trace(self, session: Session, message: Message) -> Trace:
        """Where a message that was sent is now."""
        raise AgentError(session.agent.refusal)

    async def ending_of(self, session: Session, message: Message) -> str:
        """How the turn that took the message up has ended. Empty while it has not."""
        return (await self.trace(session, message)).ending

    async def run(self, session: Session, message: Message) -> None:
        """Start a turn for a message that is stranded in the session."""
        raise AgentError(session.agent.refusal)

    async def recall(self, session: Session, message: Message) -> None:
        """Take a message out of the agent's queue, if it is still there."""
        raise AgentError(session.agent.refusal)

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        raise AgentError(session.agent.refusal)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        raise AgentError(session.agent.refusal)

    async def rename(self, session: Session, title: str) -> None:
        raise AgentError(session.agent.refusal)

    async def show(self, session: Session) -> None:
        """Select the session in the host's open pages."""
        raise AgentError(session.agent.refusal)


def of(session: Session) -> Driver:
    return _of(session.agent, is_run_by_site=session.is_run_by_site)


def every() -> list[Driver]:
    """For each agent, the driver that could start a session of it."""
    return [_of(each, is_run_by_site=True) for each in agents.every()]


def offers() -> list[AgentOffer]:
    found = [offer for driver in every() for offer in driver.offers()]
    return sorted(found, key=lambda offer: offer.key)


def offering(key: str) -> Driver:
    for driver in every():
        if any(offer.key == key for offer in driver.offers()):
            return driver
    raise AgentError(Fault.NO_PROGRAM, key)


def _of(agent: Agent, *, is_run_by_site: bool) -> Driver:
    if isinstance(agent, LocalAgent):
        return for_local_agents[is_run_by_site](agent)
    assert isinstance(agent, Driver)
    return agent
