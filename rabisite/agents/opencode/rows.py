"""A message as OpenCode stores it: one row for each call of the model, and its parts."""

from dataclasses import dataclass
from typing import Any

import msgspec

from rabisite.sessions.local.replies import Count
from rabisite.sessions.values import Milliseconds

_ABORTED = "MessageAbortedError"
_GOES_ON = ("", "tool-calls", "unknown")  # reasons after which the model is called again
_THE_MODELS = ("text", "tool", "reasoning")


class Times(msgspec.Struct, frozen=True):
    created: Milliseconds = 0
    completed: Milliseconds = 0


class Failure(msgspec.Struct, frozen=True):
    name: str = ""
    data: dict[str, Any] = {}

    @property
    def reason(self) -> str:
        if self.name == _ABORTED:
            return ""
        return str(self.data.get("message", self.name))


class CachedTokens(msgspec.Struct, frozen=True):
    read: Count = 0
    write: Count = 0


class Tokens(msgspec.Struct, frozen=True):
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0  # These are not part of `output`.
    cache: CachedTokens = CachedTokens()


class MessageInfo(msgspec.Struct, frozen=True):
    id: str = ""  # Only its server gives this. The database has it in a column.
    role: str = ""
    time: Times = Times()
    finish: str = ""
    error: Failure = Failure()
    mode: str = ""
    tokens: Tokens = Tokens()
    model: str = msgspec.field(default="", name="modelID")
    prompt_id: str = msgspec.field(default="", name="parentID")
    provider: str = msgspec.field(default="", name="providerID")

    @property
    def full_model(self) -> str:
        return f"{self.provider}/{self.model}"


class ToolTimes(msgspec.Struct, frozen=True):
    start: Milliseconds = 0


class ToolState(msgspec.Struct, frozen=True):
    status: str = ""
    input: dict[str, Any] = {}
    output: str = ""
    error: str = ""
    metadata: dict[str, Any] = {}
    time: ToolTimes = ToolTimes()


class Part(msgspec.Struct, frozen=True):
    type: str
    text: str = ""
    synthetic: bool = False  # A program added it, and the terminal does not show it.
    filename: str = ""
    tool: str = ""
    call_id: str = msgspec.field(default="", name="callID")
    state: ToolState = ToolState()


@dataclass(frozen=True)
class Message:
    info: MessageInfo
    parts: tuple[Part, ...]
    updated: int = 0

    @property
    def text(self) -> str:
        shown = [each for each in self.of_type("text") if not each.synthetic]
        return "\n\n".join(each.text.strip() for each in shown if each.text.strip())

    @property
    def is_prompt(self) -> bool:
        return self.info.role == "user"

    @property
    def is_summary(self) -> bool:
        return self.info.mode == "compaction"

    @property
    def is_the_models(self) -> bool:
        """The row is made before the model is called, and for a `!` command too."""
        if self.is_summary or not self.of_type("step-start"):
            return False
        return any(each.type in _THE_MODELS for each in self.parts)

    def of_type(self, name: str) -> list[Part]:
        return [each for each in self.parts if each.type == name]


def ending_of(finish: str, error: str) -> tuple[str, str]:
    """How a turn has ended and a code for why, from the last reply in it."""
    if error and error != _ABORTED:
        return "error", error
    if error or finish in _GOES_ON:
        return "aborted", ""
    return "completed", ""
