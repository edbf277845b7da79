"""Reading a conversation from its host, a page at a time. Nothing of it is stored."""

from datetime import datetime
from typing import Literal

from rabisite.host import catalogue, sessions
from rabisite.host.catalogue import Milliseconds, Number
from rabisite.manager import wire

PAGE_SIZE = 30
TEXT_LIMIT = 20_000  # characters of one message

_LOADING_SECONDS = 60  # The host reads the whole log of a session that it has not loaded.


class Entry(wire.Wire, frozen=True):
    """A message, a compaction's summary, or the end of a turn that did not complete."""

    seq: Number
    role: Literal["user", "assistant", "summary", "ending"]
    at: Milliseconds = 0
    text: str = ""
    is_cut: bool = False
    tools: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    prompt_id: str = ""
    ending: str = ""

    @property
    def time(self) -> datetime | None:
        return catalogue.moment(self.at)


class Page(wire.Wire, frozen=True):
    entries: tuple[Entry, ...]  # oldest first
    earlier: Number | None = None  # `before` for the page in front of this one, if there is one


class Route(wire.Wire, frozen=True):
    provider: str
    model: str


class Excerpt(wire.Wire, frozen=True):
    """The end of a conversation, with what matters of its beginning however far back that is."""

    messages: tuple[Entry, ...]  # oldest first
    typed: tuple[str, ...] = ()  # the last three that the user wrote, oldest first
    summary: str = ""  # of the last compaction
    route: Route | None = None  # the model that last answered


class Trace(wire.Wire, frozen=True):
    """What became of a prompt."""

    arrived: bool
    ending: str = ""  # of the turn that took it up, once that is over


async def trace(session_id: str, prompt_id: str) -> Trace:
    bridge = sessions.bridge_of(await sessions.known(session_id))
    return await bridge.call("trace", {"sessionId": session_id, "promptId": prompt_id}, Trace)


async def excerpt(session_id: str, size: int, room: int) -> Excerpt:
    """The last `size` messages. The longest lose their middles until all have `room` characters together."""
    bridge = sessions.bridge_of(await sessions.known(session_id))
    return await bridge.call(
        "excerpt", {"sessionId": session_id, "size": size, "room": room}, Excerpt, _LOADING_SECONDS
    )


async def read(session_id: str, before: int | None = None, size: int = PAGE_SIZE) -> Page:
    """The latest entries, or the latest before the event `before`. Tool results and injected context are left out."""
    bridge = sessions.bridge_of(await sessions.known(session_id))
    asked = {"sessionId": session_id, "before": before, "size": size, "textLimit": TEXT_LIMIT}
    return await bridge.call("transcript", asked, Page)
