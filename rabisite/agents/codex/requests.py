"""The requests of Codex's server in the site's shape, and the answers in the server's. Pure."""

import shlex
from collections.abc import Mapping
from typing import Any

from rabisite.agents.codex.tool_calls import arguments_of
from rabisite.agents.shared.records import text_at
from rabisite.manager import key_of
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, AlwaysChoice
from rabisite.sessions.sightings import TranscriptFacts

# Bookkeeping, or drawn in another place.
_NOT_ARGUMENTS = {
    *("kind", "threadId", "turnId", "itemId", "approvalId", "startedAtMs", "environmentId", "reason"),
    *("commandActions", "availableDecisions", "proposedExecpolicyAmendment", "proposedNetworkPolicyAmendments"),
}
_FOR_THE_SESSION = AlwaysChoice("session", "acceptForSession")


def name_of(request: Json) -> str:
    return key_of(request["id"], request["params"].get("turnId"), request["params"].get("itemId"))


def ask_of(request: Json, open_calls: Mapping[str, Json]) -> AgentAsk:
    params, original = request["params"], {"name": name_of(request)}
    shown = {name: value for name, value in params.items() if name not in _NOT_ARGUMENTS and value is not None}
    reason = text_at(params, "reason")
    match request["method"]:
        case "item/tool/requestUserInput":
            return asks.of_questions(params.get("questions"), original)
        case "item/commandExecution/requestApproval":
            choices = tuple(filter(None, map(_choice, params.get("availableDecisions") or ())))
            return AgentAsk("permission", "Bash", reason, asks.arguments_of(shown), choices=choices, original=original)
        case "item/fileChange/requestApproval":
            # The request names only the call. The patch is in the transcript.
            patch = arguments_of(open_calls.get(text_at(params, "itemId"), {}))
            return AgentAsk(
                "permission",
                "apply_patch",
                reason,
                asks.arguments_of(patch | shown),
                choices=(_FOR_THE_SESSION,),
                original=original,
                is_partial=not patch,
            )
    return AgentAsk("permission", reason=reason, arguments=asks.arguments_of(shown), is_partial=True)


def result_for(ask: AgentAsk, answer: AgentAnswer) -> Json:
    if ask.kind == "question":
        pairs = zip(ask.questions, answer.answers, strict=True)
        return {"answers": {question.id: {"answers": each.parts} for question, each in pairs}}
    if answer.choice is not None:
        return {"decision": ask.choices[answer.choice].value}
    return {"decision": "accept" if answer.verdict == asks.ALLOW else "decline"}


def proposed_plan(facts: TranscriptFacts) -> dict[str, AgentAsk]:
    """In plan mode a turn ends with the plan, and the terminal then asks whether to carry it out."""
    if not (facts.proposed_plan and facts.turn_end and facts.turn_end.kind == "completed"):
        return {}
    name = key_of("plan", facts.turn_end.at)
    return {name: AgentAsk("review", plan=facts.proposed_plan.rstrip("\n"), original={"name": name})}


def as_input(text: str) -> list[Json]:
    return [{"type": "text", "text": text}]


def _choice(decision: Any) -> AlwaysChoice | None:
    match decision:
        case "acceptForSession":
            return _FOR_THE_SESSION
        case {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": [*words]}}:
            return AlwaysChoice("rule", decision, shlex.join(map(str, words)) + " …", "user")
        case {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "allow", "host": str(host)}}}:
            return AlwaysChoice("rule", decision, host, "user")
    return None
