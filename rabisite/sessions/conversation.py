"""A conversation as the site reads it, whichever agent had it."""

from datetime import datetime
from typing import Any, Literal

from msgspec.structs import replace

from rabisite.manager import wire
from rabisite.sessions import subjects
from rabisite.sessions.values import Milliseconds, Number, moment

# Where a `Trace` can find a message, beside the other places of `Message.Place`.
QUEUE, CONVERSATION = "queue", "conversation"
MODEL, CANCELLED, REMOVED, ABSENT = "model", "cancelled", "removed", "absent"

OUTPUT_LIMIT = 600  # characters that are shown of a tool's result
CALLS_LIMIT = 500  # on one page

_SUBJECT_LIMIT = 500


class CallResult(wire.Wire, frozen=True):
    is_error: bool = False
    output: str = ""
    answers: dict[str, str] = {}  # the user's, by the id of each question or else its words


class ToolCall(wire.Wire, frozen=True):
    name: str
    id: str = ""
    arguments: dict[str, Any] = {}
    result: CallResult | None = None  # None while it runs, or if it never did

    @property
    def subject(self) -> str:
        """Its command or its file."""
        subject = subjects.of(self.arguments)
        if len(subject) > _SUBJECT_LIMIT:
            return subject[:_SUBJECT_LIMIT] + "…"
        return subject

    @property
    def questions(self) -> list[dict[str, Any]]:
        asked = self.arguments.get("questions")
        if not isinstance(asked, list):
            return []
        return [each for each in asked if isinstance(each, dict) and isinstance(each.get("question"), str)]


class Entry(wire.Wire, frozen=True):
    """A message, a compaction's summary, or the end of a turn that did not complete."""

    seq: Number
    role: Literal["user", "assistant", "summary", "ending"]
    at: Milliseconds = 0
    text: str = ""
    is_cut: bool = False
    calls: tuple[ToolCall, ...] = ()
    files: tuple[str, ...] = ()
    prompt_id: str = ""
    ending: str = ""
    is_question: bool = False  # The agent asked it with its tool for that.
    is_aside: bool = False  # The user's answer to that, or a command to the agent's program. It is no request.

    @property
    def has_only_calls(self) -> bool:
        return bool(self.calls) and not self.text

    @property
    def tool_names(self) -> list[str]:
        return list(dict.fromkeys(each.name for each in self.calls))

    @property
    def failed_calls(self) -> int:
        return sum(bool(each.result and each.result.is_error) for each in self.calls)

    @property
    def time(self) -> datetime | None:
        return moment(self.at)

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

    place: str
    ending: str = ""  # of the turn that took it up, once that is over
