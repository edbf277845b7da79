"""OpenCode's permissions and questions as requests, and the answers as its calls. Pure."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any, Literal

import msgspec

from rabisite.agents.opencode import effects
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice

# The names under which the site's pages know these arguments.
_NAMES = {
    "filePath": "file_path",
    "oldString": "old_string",
    "newString": "new_string",
    "replaceAll": "replace_all",
    "workdir": "cwd",
}

Scope = Literal["process", "session"]


class Call(msgspec.Struct, frozen=True):
    message_id: str = msgspec.field(default="", name="messageID")
    call_id: str = msgspec.field(default="", name="callID")


class Request(msgspec.Struct, frozen=True):
    id: str
    session_id: str = msgspec.field(default="", name="sessionID")
    permission: str = ""  # A question has none.
    patterns: tuple[str, ...] = ()
    always: tuple[str, ...] = ()
    metadata: dict[str, Any] = {}
    questions: tuple[dict[str, Any], ...] = ()
    tool: Call | None = None
    input: dict[str, Any] | None = None  # of that call. OpenCode itself leaves it out.


def ask_of(request: Request, scope: Scope = "process") -> AgentAsk:
    """`scope` says how long "Always allow" would last."""
    if not request.permission:
        questions = [each | {"multiSelect": bool(each.get("multiple"))} for each in request.questions]
        return asks.of_questions(questions)
    shown = _arguments_of(request)
    return AgentAsk(
        "permission",
        request.permission,
        _reason_of(request),
        arguments=asks.arguments_of(shown),
        choices=_choices_of(request, scope),
        is_partial=request.input is None and not shown,
        effects=effects.of(request.permission, request.input or {}, request.metadata),
    )


def call_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    """The last word of the request's address, and what is posted there."""
    is_denied = answer.verdict == asks.DENY
    if ask.kind == "question" and is_denied and not (answer.text and ask.questions):
        return {"action": "reject", "body": {}}
    body: Json = {"reply": "once"}
    if ask.kind == "question" and is_denied:  # A rejection has no place for words.
        body = {"answers": [[answer.text] for _each in ask.questions]}
    elif ask.kind == "question":
        body = {"answers": [each.parts for each in answer.answers]}
    elif is_denied:  # Without a message, the turn would end.
        body = {"reply": "reject", "message": answer.text or "The user denied this."}
    elif answer.choice is not None:
        body = {"reply": "always"}
    return {"action": "reply", "body": body}


def is_covered(request: Request, allowed: Sequence[str]) -> bool:
    """Whether these patterns, allowed for its permission, cover all that it asks."""
    if not request.patterns:
        return False
    return all(any(_matches(each, rule) for rule in allowed) for each in request.patterns)


def _matches(asked: str, rule: str) -> bool:
    """As in OpenCode, where `git *` also covers a bare `git`."""
    asked, rule = asked.replace("\\", "/"), rule.replace("\\", "/")
    forms = {rule, rule.removesuffix(" *")}
    # Only `*` and `?` are special.
    return any(fnmatchcase(asked, each.replace("[", "[[]")) for each in forms)


def renamed(arguments: Json) -> Json:
    return {_NAMES.get(name, name): value for name, value in arguments.items()}


def _reason_of(request: Request) -> str:
    """The call alone would not say that this is about leaving the project."""
    if request.permission == "external_directory":
        return "\n".join(f"{request.permission}({each})" for each in request.patterns)
    return ""


def _arguments_of(request: Request) -> Json:
    """The call's own, and whatever OpenCode's dialog shows beside them."""
    shown = dict(request.input or {})
    if not any(each in _NAMES.values() for each in shown):  # One could hide another.
        shown = renamed(shown)
    for name, value in request.metadata.items():
        if value not in shown.values():
            shown.setdefault(name, value)
    if not shown and request.patterns != ("*",):
        return {"patterns": "\n".join(request.patterns)}
    return shown


def _choices_of(request: Request, scope: Scope) -> tuple[AlwaysChoice, ...]:
    if not request.always:
        return ()
    rules = "\n".join(f"{request.permission}({each})" for each in request.always)
    return (AlwaysChoice("rule", "always", rules, scope),)
