"""A conversation as the site reads it, whichever agent had it."""

from datetime import datetime
from typing import Literal

from msgspec.structs import replace

from rabisite.host import catalogue
from rabisite.host.catalogue import Milliseconds, Number
from rabisite.manager import wire

# Places that a `Trace` can name, beside those of `Message.Place`.
MODEL, CANCELLED, REMOVED, ABSENT = "model", "cancelled", "removed", "absent"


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

    def with_text(self, text: str) -> "Entry":
        return replace(self, text=text, is_cut=len(text) < len(self.text))


class TranscriptPage(wire.Wire, frozen=True):
    entries: tuple[Entry, ...]  # oldest first
    earlier: Number | None = None  # `before` for the page in front of this one, if there is one


class ModelRoute(wire.Wire, frozen=True):
    provider: str
    model: str


class Excerpt(wire.Wire, frozen=True):
    """The end of a conversation, with what matters of its beginning however far back that is."""

    messages: tuple[Entry, ...]  # oldest first
    typed: tuple[str, ...] = ()  # the last three that the user wrote, oldest first
    summary: str = ""  # of the last compaction
    route: ModelRoute | None = None  # the model that last answered


class Trace(wire.Wire, frozen=True):
    """What became of a message."""

    arrived: bool
    ending: str = ""  # of the turn that took it up, once that is over
    place: str = ""  # An older bridge does not say.
