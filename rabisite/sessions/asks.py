"""What an agent itself asks of a person, and their answer, in one shape for every agent. Pure."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from rabisite import manager
from rabisite.manager import wire

# A longer request is not drawn, and so cannot be answered here.
SIZE_LIMIT = 200_000

ALLOW, DENY = "allow", "deny"


class Argument(wire.Wire, frozen=True):
    name: str
    text: str


class AlwaysChoice(wire.Wire, frozen=True):
    """One of the agent's own ways to allow more than this call."""

    kind: Literal["rule", "folder", "edits", "session"]
    value: Any  # It goes back to the agent as it came.
    text: str = ""
    scope: Literal["", "process", "session", "project", "user"] = ""


class AgentOption(wire.Wire, frozen=True):
    label: str
    description: str = ""
    preview: str = ""


class AgentQuestion(wire.Wire, frozen=True):
    question: str
    id: str = ""
    header: str = ""
    detail: str = ""
    options: tuple[AgentOption, ...] = ()
    multi_select: bool = False
    is_secret: bool = False


class AgentAsk(wire.Wire, frozen=True):
    kind: Literal["permission", "question", "review"]
    tool: str = ""
    reason: str = ""
    arguments: tuple[Argument, ...] = ()
    questions: tuple[AgentQuestion, ...] = ()
    plan: str = ""
    choices: tuple[AlwaysChoice, ...] = ()
    # What the driver needs to answer. It is not drawn.
    original: Any = None
    # Not all of it could be read or drawn, so nobody may decide on it here.
    is_partial: bool = False

    @property
    def lines(self) -> list[str]:
        return self.plan.replace("\r\n", "\n").split("\n")


class QuestionAnswer(wire.Wire, frozen=True):
    selected: tuple[str, ...] = ()
    text: str = ""

    @property
    def parts(self) -> list[str]:
        return list(filter(None, [*self.selected, self.text]))


class AgentAnswer(wire.Wire, frozen=True):
    verdict: Literal["allow", "deny"]
    choice: int | None = None  # of the ask's `choices`
    text: str = ""  # a denial's reason, or the notes on a plan
    answers: tuple[QuestionAnswer, ...] = ()  # one for each question


def arguments_of(given: Mapping[str, Any]) -> tuple[Argument, ...]:
    """Every argument of a tool call, because any of them can change what it does."""
    return tuple(Argument(name, _as_text(value)) for name, value in given.items())


def of_questions(given: Any, original: Any = None) -> AgentAsk:
    listed = given if isinstance(given, list) else []
    questions = tuple(filter(None, (manager.salvage(each, AgentQuestion) for each in listed)))
    # A secret must not pass through the browser's drafts or the site's database.
    if any(each.is_secret for each in questions) or not 0 < len(questions) == len(listed):
        return AgentAsk("question", questions=questions, is_partial=True)
    return AgentAsk("question", questions=questions, original=original)


def within_limit(ask: AgentAsk) -> AgentAsk:
    if len(wire.dump(ask)) <= SIZE_LIMIT:
        return ask
    original = ask.original  # A denial may need it to find the request.
    if len(wire.dump(original)) > SIZE_LIMIT // 100:
        original = None
    return AgentAsk(ask.kind, ask.tool[:100], original=original, is_partial=True)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
