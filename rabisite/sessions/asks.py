"""What an agent itself asks of a person, and their answer, in one shape for every agent. Pure."""

import json
from collections.abc import Mapping
from typing import Any, Literal

from msgspec.structs import replace

from rabisite import manager
from rabisite.manager import wire
from rabisite.sessions.edits import Edit

# A longer request is not drawn, and so cannot be answered here.
SIZE_LIMIT = 200_000

ALLOW, DENY = "allow", "deny"

Shell = Literal["posix", "powershell"]


class Argument(wire.Wire, frozen=True):
    name: str
    text: str


class AlwaysChoice(wire.Wire, frozen=True):
    """One of the agent's own answers, beyond allowing or denying this one call."""

    kind: Literal["rule", "folder", "edits", "session", "mode", "setting", "stop", "named"]
    value: Any  # It goes back to the agent as it came.
    text: str = ""
    scope: Literal["", "process", "session", "project", "user"] = ""
    verdict: Literal["allow", "deny"] = "allow"  # on this call


class Effects(wire.Wire, frozen=True):
    """What the arguments of a call mean. Only its agent can tell."""

    edits: tuple[Edit, ...] = ()
    # The arguments that say nothing beyond the edits. All others stay in plain view.
    expressed: tuple[str, ...] = ()
    shell: Shell | None = None  # It runs the argument `command`.
    # The agent has worked out each whole file before it asks, and writes that over whatever is there by then.
    is_worked_out: bool = False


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
    # Without them, the usual names of tools and arguments say what it does.
    effects: Effects | None = None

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
    files_version: str = ""  # of the files against which its edits were drawn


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
    # The effects mostly repeat the arguments, so each of the two has the whole limit.
    if len(wire.dump(replace(ask, effects=None))) <= SIZE_LIMIT:
        if len(wire.dump(ask.effects)) <= SIZE_LIMIT:
            return ask
        return replace(ask, effects=Effects())
    original = ask.original  # A denial may need it to find the request.
    if len(wire.dump(original)) > SIZE_LIMIT // 100:
        original = None
    return AgentAsk(ask.kind, ask.tool[:100], original=original, is_partial=True)


def _as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
