"""Running a model's call of one of the Rabi tools."""

import base64
from dataclasses import replace
from typing import Any

from plans.writing import service
from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import ManagerError, Relayed, RelayRequest, Reply, wire
from rabisite.runtime import db
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.pictures import Picture
from rabisite.runtime.strings import Json
from rabisite.sessions import senders
from rabisite.sessions.turns import recording
from rabisite.tools import context, images, requests, resources
from rabisite.tools.requests import InvalidArguments
from rabisite.tools.schemas import API, RESOURCES, SEND, THREADS

REPLY_LIMIT = 512 * 1024

_REQUESTS = {THREADS: requests.for_threads, SEND: requests.for_send, API: requests.for_any}
_UNCERTAIN = "It may have taken effect. Read it back before anything else, and never repeat it under a new key."


class Invocation(wire.Wire, frozen=True):
    name: str
    session_id: str = ""
    cwd: str = ""
    call_id: str = ""
    arguments: Any = None


class ToolResult(wire.Wire, frozen=True):
    """Either the text that the model reads, or why its arguments were refused."""

    text: str = ""
    mistake: str = ""
    images: tuple[Picture, ...] = ()


async def run(bridge: BridgeLink | None, call: Invocation) -> ToolResult:
    try:
        if call.name == RESOURCES:
            return ToolResult(wire.dump(await resources.act(call.session_id, call.cwd, call.call_id, call.arguments)))
        if call.name not in _REQUESTS:
            raise InvalidArguments(f"rabisite has no tool {call.name[:50]!r}.")
        request = replace(_REQUESTS[call.name](call.arguments), session_id=call.session_id)
    except InvalidArguments as mistake:
        return ToolResult(mistake=str(mistake))
    if manager.config.target().relays_sessions:  # Rabi takes the sender on trust.
        request = await db.read(_from_its_session, request)
    relayed, has_changed = await service.relay(request)
    if has_changed:  # What the agent edits next belongs to the step that it has just begun.
        await recording.check(call.session_id, call.cwd)
    if has_changed and bridge:
        await context.post_now(bridge, call.session_id)
    found: list[Picture] = []
    if relayed.outcome.reply:
        reply, found = await in_thread(images.taken_from, relayed.outcome.reply)
        relayed = replace(relayed, outcome=replace(relayed.outcome, reply=reply))
    return ToolResult(wire.dump(result_of(request, relayed)), images=tuple(found))


def _from_its_session(request: RelayRequest) -> RelayRequest:
    body = requests.threads_call_in(request)
    if body is None or not (body.get("prompt") or body.get("messageSource")):
        return request
    claimed = body.get("messageSource")
    source = senders.of_session(request.session_id, claimed)
    if source["agentAdapter"] != "dsh":  # Rabi knows only that and Codex.
        source["agentAdapter"] = "codex"
    body = {name: value for name, value in body.items() if name != "deliverySource"} | {"messageSource": source}
    if "sourceThreadId" in body:
        body["sourceThreadId"] = request.session_id
    return replace(request, body=wire.dump(body).encode())


def result_of(request: RelayRequest, relayed: Relayed) -> Json:
    outcome, reply = relayed.outcome, relayed.outcome.reply
    is_uncertain = outcome.state == "uncertain"
    result: Json = {"statusCode": 0, "ok": outcome.state == "done", "body": "{}", "headers": {}, "etag": ""}
    result["uncertain"] = is_uncertain
    if reply:
        result |= {"statusCode": reply.status, "body": _body_of(reply)}
        result |= {"headers": dict(reply.headers), "etag": reply.headers.get("etag", "")}
    if relayed.connection:
        result["identity"] = relayed.connection.identity.described
    if is_uncertain:
        result["error"] = {"kind": "write_outcome_uncertain", "message": f"{outcome.problem} {_UNCERTAIN}"}
    elif outcome.problem:
        kind = "connection_not_ready"
        if reply:
            kind = "manager_rejected"
        elif relayed.connection:
            kind = "request_failed"
        result["error"] = {"kind": kind, "message": str(outcome.problem)}
    if (size := len(result["body"].encode())) > REPLY_LIMIT:
        done = "The request succeeded: do not repeat it. " if request.is_write and result["ok"] else ""
        message = f"{done}The reply has {size} bytes, and at most {REPLY_LIMIT} are passed on. Ask for less: "
        message += "use limit and cursor, detail=summary, a single item, or a Range header."
        result |= {"body": "{}", "ok": result["ok"] and request.is_write}
        result.setdefault("error", {"kind": "reply_too_large", "message": message})
    return result


def _body_of(reply: Reply) -> str:
    if not reply.body:
        return "{}"
    if not reply.is_text:
        content = base64.b64encode(reply.body).decode()
        return wire.dump({"contentType": reply.headers.get("content-type", ""), "contentBase64": content})
    try:
        return wire.dump(reply.json)
    except (ManagerError, RecursionError):
        return wire.dump({"text": reply.body.decode(errors="replace")})
