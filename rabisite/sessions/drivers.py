"""What the site can ask of an agent. Each kind of agent has a folder here, with one subclass of `Driver`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from rabisite.sessions.errors import AgentError, Fault

if TYPE_CHECKING:  # The models import this module.
    from rabisite.sessions.conversation import Excerpt, Trace, TranscriptPage
    from rabisite.sessions.models import Host, Message, Request, Session

_registered: list["Driver"] = []


@dataclass(frozen=True)
class AgentOffer:
    """An agent that the site can start sessions of."""

    key: str
    name: str
    is_there: bool  # It is installed, or connected.


class Driver(ABC):
    """A driver overrides what its agent can do. Everything else is refused with `refusal`."""

    refusal: ClassVar[Fault]

    # Rabi can send to its sessions too.
    is_reached_by_managers: ClassVar[bool] = False
    # It keeps a message for the end of a running turn. Otherwise the site keeps it until then.
    has_queue: ClassVar[bool] = False
    # A prompt can carry pictures. Otherwise they come in a plan tool's result.
    takes_pictures: ClassVar[bool] = False
    # The site can see whether the model got a message, and how its turn ended.
    can_trace: ClassVar[bool] = False
    can_read_transcript: ClassVar[bool] = False
    # What it reported of a session holds only while the host is connected.
    has_connection: ClassVar[bool] = False
    # Its sessions run inside the host, and so end when that goes away.
    ends_with_connection: ClassVar[bool] = False
    # The site is told when a handed message moves on, and need not keep asking.
    announces_messages: ClassVar[bool] = False
    # A person can also answer it in a window of its own.
    has_window: ClassVar[bool] = True

    @abstractmethod
    def drives(self, host: "Host") -> bool:
        """Whether this driver is the one for `host`. Exactly one is."""

    @abstractmethod
    def name_of(self, host: "Host") -> str:
        """What its users call the agent."""

    def kind_of(self, host: "Host") -> str:
        """What programs and Managers call the agent."""
        return host.agent_type

    def reports_state(self, host: "Host") -> bool:
        """Whether the host says when its sessions are working."""
        return True

    def can_wake(self, session: "Session") -> bool:
        """Whether the site can start a turn. Otherwise a message waits until the session calls in."""
        return False

    def works_here(self, session: "Session") -> bool:
        """Whether the session's folder is on this machine."""
        return False

    def can_stop(self, session: "Session") -> bool:
        return False

    def offers(self) -> list[AgentOffer]:
        return []

    async def check(self, key: str, cwd: str) -> None:
        """Raises a `AgentError` if `create` would be refused."""
        raise AgentError(self.refusal)

    async def create(self, key: str, cwd: str, title: str) -> str:
        """A new session of one of its offers, which waits for its first message. Returns its id."""
        raise AgentError(self.refusal)

    @abstractmethod
    async def look_for(self, session_id: str) -> None:
        """Put a session into the catalogue, if a host of this kind has it and has not reported it yet."""

    @abstractmethod
    async def refresh(self, session: "Session") -> None:
        """Bring the catalogue's row up to date."""

    @abstractmethod
    async def send(self, session: "Session", message: "Message", *, if_idle: bool) -> None:
        """Return once the agent has the message. A `AgentError` says whether it may have it all the same."""

    async def answer(self, session: "Session", request: "Request") -> None:
        """Give the agent `request.agent_answer`. `Fault.ANSWERED` says that it no longer asks."""
        raise AgentError(self.refusal)

    async def stop(self, session: "Session") -> None:
        """End the turn that is running."""
        raise AgentError(self.refusal)

    async def trace(self, session: "Session", message: "Message") -> "Trace":
        """Where a message that was sent is now."""
        raise AgentError(self.refusal)

    async def ending_of(self, session: "Session", message: "Message") -> str:
        """How the turn that took the message up has ended. Empty while it has not."""
        return (await self.trace(session, message)).ending

    async def run(self, session: "Session", message: "Message") -> None:
        """Start a turn for a message that is stranded in the session."""
        raise AgentError(self.refusal)

    async def recall(self, session: "Session", message: "Message") -> None:
        """Take a message out of the agent's queue, if it is still there."""
        raise AgentError(self.refusal)

    async def excerpt(self, session: "Session", size: int, room: int) -> "Excerpt":
        raise AgentError(self.refusal)

    async def transcript(self, session: "Session", before: int | None, size: int, text_limit: int) -> "TranscriptPage":
        raise AgentError(self.refusal)

    async def rename(self, session: "Session", title: str) -> None:
        raise AgentError(self.refusal)

    async def show(self, session: "Session") -> None:
        """Select the session in the host's open pages."""
        raise AgentError(self.refusal)

    def resume_arguments(self, session: "Session") -> list[str]:
        """The command with which a person opens the session again in a terminal, if any. It ends with the id."""
        return []


def register(driver: Driver) -> None:
    _registered.append(driver)


def every() -> list[Driver]:
    return list(_registered)


def of(host: "Host") -> Driver:
    return next(each for each in _registered if each.drives(host))


def offers() -> list[AgentOffer]:
    return sorted((offer for each in _registered for offer in each.offers()), key=lambda offer: offer.key)


def offering(key: str) -> Driver:
    for each in _registered:
        if any(offer.key == key for offer in each.offers()):
            return each
    raise AgentError(Fault.NO_PROGRAM, key)
