"""DSH's questions and approvals, as its bridge reports them and takes their answers. Pure."""

import json
from typing import Any

from rabisite.agents.dsh import effects
from rabisite.manager import wire
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer, AgentAsk, Argument

QUESTION_TOOL = "ask_user_question"


class BridgeRequest(wire.Wire, frozen=True):
    id: wire.Id
    tool: str = ""
    arguments: str | None = None  # JSON text, as the model wrote it
    reason: str = ""
    questions: Any = None
    is_cut: bool = False


def ask_of(request: BridgeRequest) -> AgentAsk:
    named = {"id": request.id}
    if request.is_cut:
        if request.tool:
            return AgentAsk("permission", request.tool, original=named, is_partial=True)
        return AgentAsk("question", original=named, is_partial=True)
    match request.questions:
        case None:
            return _permission(request)
        case [{"id": question_id, "detail": str(plan), "intent": {"kind": "plan-review", "approve": approve}}]:
            return AgentAsk("review", plan=plan, original=named | {"questionId": question_id, "approve": approve})
    return asks.of_questions(request.questions, named)


def answer_for(ask: AgentAsk, answer: AgentAnswer) -> dict[str, Any]:
    is_allowed = answer.verdict == asks.ALLOW
    if ask.kind == "permission":
        return {"id": ask.original["id"], "value": "allowed-once" if is_allowed else "rejected", "reason": answer.text}
    if ask.kind == "question" and answer.verdict == asks.DENY:  # as with DSH's Skip
        skipped = [_item(question.id, [], "") for question in ask.questions]
        return {"id": ask.original["id"], "value": {"answers": skipped}, "reason": answer.text}
    if ask.kind == "review":
        selected = [ask.original["approve"]] if is_allowed else []
        items = [_item(ask.original["questionId"], selected, answer.text)]
    else:
        pairs = zip(ask.questions, answer.answers, strict=True)
        items = [_item(question.id, list(each.selected), each.text) for question, each in pairs]
    return {"id": ask.original["id"], "value": {"answers": items}}


def _item(question_id: str, selected: list[str], text: str) -> dict[str, Any]:
    item: dict[str, Any] = {"id": question_id, "selected": selected}
    if text:
        item["custom"] = text
    return item


def _permission(request: BridgeRequest) -> AgentAsk:
    text = request.arguments or "{}"
    try:
        given = json.loads(text)
        wire.dump(given)  # Half of a surrogate pair cannot be stored, so then the text is shown with its escapes.
    except (ValueError, RecursionError):
        given = None
    arguments: tuple[Argument, ...] = (Argument("arguments", text),)
    if isinstance(given, dict):
        arguments = asks.arguments_of(given)
    return AgentAsk(
        "permission",
        request.tool,
        request.reason,
        arguments,
        original={"id": request.id},
        is_partial=request.arguments is None,
        effects=effects.of(request.tool, given),
    )
