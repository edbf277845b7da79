"""A `PermissionRequest` hook's input as a request, and the answer as the hook's output. Pure."""

import json
from collections.abc import Sequence
from typing import Any, Literal

from msgspec.structs import replace

from rabisite.agents.claude import effects
from rabisite.agents.shared import command_hooks
from rabisite.agents.shared.records import text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice, Argument

QUESTION_TOOL, PLAN_TOOL = "AskUserQuestion", "ExitPlanMode"
# These change only the session's own plan, and cannot approve it. So Claude Code need not ask about each.
HARMLESS_TOOLS = tuple(
    f"mcp__rabisite__{name}"
    for name in ("read_plan", "create_plan", "update_step", "ask_approval", "wait_for_decision")
)

_ACCEPT_EDITS = {"type": "setMode", "mode": "acceptEdits", "destination": "session"}
_SCOPES: dict[str, Literal["session", "project", "user"]] = {
    "session": "session",
    "cliArg": "session",
    "localSettings": "project",
    "projectSettings": "project",
    "userSettings": "user",
}


def call_key(tool: str, given: Json | None) -> str:
    if tool in (QUESTION_TOOL, PLAN_TOOL):  # The answer changes their input.
        given = None
    return command_hooks.call_key(tool, given)


def ask_of(tool: str, given: Json | None, suggestions: Sequence[Any] = ()) -> AgentAsk:
    if given is None:  # The hook leaves out an input that is too large.
        return AgentAsk("permission", tool, is_partial=True)
    if tool == QUESTION_TOOL:
        return asks.of_questions(given.get("questions"), given)
    if tool == PLAN_TOOL:
        plan = given.get("plan")
        if not isinstance(plan, str):
            return AgentAsk("review", is_partial=True)
        return AgentAsk("review", plan=plan, choices=(AlwaysChoice("edits", _ACCEPT_EDITS),), original=given)
    choices = tuple(filter(None, map(_choice, suggestions)))
    arguments = asks.arguments_of(given)
    return AgentAsk("permission", tool, arguments=arguments, choices=choices, effects=effects.of(tool, given))


def with_reason(ask: AgentAsk, request: Json) -> AgentAsk:
    """Why Claude Code itself asks. Only a run is told, and no hook."""
    if ask.kind != "permission":
        return ask
    arguments = ask.arguments
    if path := text_at(request, "blocked_path"):
        arguments += (Argument("blocked_path", path),)
    return replace(ask, reason=text_at(request, "decision_reason"), arguments=arguments)


def output_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    return {"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": decision_for(ask, answer)}}


def decision_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    decision: Json = {"behavior": answer.verdict}
    if answer.verdict == asks.DENY:
        decision["message"] = answer.text or "The user denied this."
    elif ask.kind == "question":
        pairs = zip(ask.questions, answer.answers, strict=True)
        answers = {question.question: ", ".join(each.parts) for question, each in pairs}
        decision["updatedInput"] = ask.original | {"answers": answers}
    elif ask.kind == "review":
        decision["updatedInput"] = ask.original  # Without it, Claude Code ignores the answer.
    if answer.choice is not None:
        decision["updatedPermissions"] = [ask.choices[answer.choice].value]
    return decision


def _choice(suggestion: Any) -> AlwaysChoice | None:
    """A suggestion is not offered if nobody could say how long it would last."""
    scope = _SCOPES.get(text_at(suggestion, "destination"))
    if scope is None:
        return None
    match suggestion:
        case {"type": "addRules", "behavior": "allow", "rules": [*rules]} if all(map(_is_rule, rules)):
            return AlwaysChoice("rule", suggestion, "\n".join(map(_rule, rules)), scope)
        case {"type": "addDirectories", "directories": [*folders]}:
            return AlwaysChoice("folder", suggestion, "\n".join(map(str, folders)), scope)
        case {"type": "setMode", "mode": "acceptEdits"}:
            return AlwaysChoice("edits", suggestion, "", scope)
        case {"type": "setMode", "mode": str(mode)}:
            return AlwaysChoice("mode", suggestion, mode, scope)
    change = {name: value for name, value in suggestion.items() if name != "destination"}
    return AlwaysChoice("setting", suggestion, json.dumps(change, ensure_ascii=False), scope)


def _is_rule(rule: Any) -> bool:
    return isinstance(rule, dict) and "toolName" in rule


def _rule(rule: Json) -> str:
    if rule.get("ruleContent"):
        return f"{rule['toolName']}({rule['ruleContent']})"
    return str(rule["toolName"])
