"""What the programs in `clients/` ask. These name files and speak as sessions, so they need a token."""

import json
import logging
from dataclasses import replace
from typing import Literal, cast

import msgspec
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from rabisite import manager
from rabisite.access import callers
from rabisite.access.roles import Caller
from rabisite.clients import payloads, site_access
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning, db, paths, rendering, replies, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import events, local_agents, messages
from rabisite.sessions.local.agent import HookCall, HookOutput
from rabisite.sessions.terminals import hooks, listeners, waiters
from rabisite.sessions.turns import recording
from rabisite.sessions.usage import report
from rabisite.tools import planning, schemas, tools, turns

logger = logging.getLogger(__name__)


class Call(tools.Invocation, frozen=True):
    client: str = ""


class _Waiting(wire.Wire, frozen=True):
    request: str = ""


class _UsageQuery(wire.Wire, frozen=True):
    by: Literal["session", "plan", "repository", "day"] = "session"
    as_json: bool = False


def _route(answer: replies.View) -> replies.View:
    @replies.in_english
    async def view(request: HttpRequest) -> HttpResponseBase:
        if request.method != "POST":
            return replies.wrong_method("POST")
        if not callers.of_request(request).may_act_as_agent:
            return replies.failure(401, "This needs a token of this site.")
        return await tasks.stoppable(answer(request))

    return view


async def _hook(request: HttpRequest) -> HttpResponse:
    try:
        payload = payloads.parse(request.body)
    except UnicodeDecodeError:
        logger.warning("A hook's input is not UTF-8, and was left out. Set the agent's shell to UTF-8.")
        payload = {}
    # Replaces characters that a database would refuse.
    given = manager.parse_json(json.dumps(payload).encode())
    answer = await _answer_hook(request, given)
    # ASCII only, so that no console code page can damage it.
    body = json.dumps(answer.output).encode() if answer.output else b""
    headers = {site_access.DELIVERIES: " ".join(answer.handed), site_access.REQUEST: answer.request}
    return HttpResponse(body, content_type="application/json", headers=headers)


async def _answer_hook(request: HttpRequest, given: Json) -> HookOutput:
    agent = local_agents.named(request.GET.get("agent", ""))
    agent = agent or next(each for each in reversed(local_agents.every()) if each.is_its_hook(given))
    call = agent.read_hook(given, request.GET.get("surface", ""))
    if not isinstance(call, HookCall):
        return call
    if isinstance(call.event, events.Asked) and not call.event.name:
        call = replace(call, event=replace(call.event, name=request.GET.get("name", "")))
    caller, pid = callers.of_request(request), 0
    if caller.name == callers.THIS_MACHINE:
        pid = rendering.number(request.GET.get("pid", ""), 0)
    return await turns.answer(agent, caller, call, pid)


async def _wait(request: HttpRequest) -> HttpResponse:
    try:
        about = msgspec.convert(manager.parse_json(request.body), _Waiting)
    except (manager.ManagerError, msgspec.ValidationError):
        return replies.failure(400, "The body names no request.")
    return replies.json(await waiters.wait_for_answer(about.request))


async def _listen(request: HttpRequest) -> HttpResponse:
    try:
        call = msgspec.convert(manager.parse_json(request.body), listeners.Call)
    except (manager.ManagerError, msgspec.ValidationError):
        return replies.failure(400, "The body names no session.")
    is_here = callers.of_request(request).name == callers.THIS_MACHINE
    return replies.json(await listeners.serve(call, is_here=is_here))


async def _received(request: HttpRequest) -> HttpResponse:
    for prompt_id in cleaning.identifier(request.body.decode(errors="replace")).split()[:100]:
        await db.write(messages.declare, prompt_id, arrived=True)
    return replies.json({})


async def _trade(request: HttpRequest) -> HttpResponse:
    given = callers.token_in(cast(ASGIRequest, request).scope)
    token = await db.write(callers.trade, callers.of_request(request), given)
    return replies.json({"token": token})


async def _tool(request: HttpRequest) -> HttpResponse:
    try:
        call = msgspec.convert(manager.parse_json(request.body), Call)
    except (manager.ManagerError, msgspec.ValidationError):
        return replies.failure(400, "The body is not a tool call.")
    return replies.json(await _run(call, callers.of_request(request)))


async def _run(call: Call, caller: Caller) -> tools.ToolResult:
    # A client that names no session is the same one whenever it works in that folder.
    session_id = cleaning.identifier(call.session_id) or f"mcp-{key_of(call.client, call.cwd)[:12]}"
    if len(session_id) > wire.ID_LIMIT:
        return tools.ToolResult(mistake=f"{schemas.SESSION} has at most {wire.ID_LIMIT} characters.")
    agent = next(each for each in reversed(local_agents.every()) if each.is_its_tool_call(call.client))
    title = f"{call.client[:40] or 'MCP'} · {paths.workspace_name(call.cwd)}"
    session, is_new = await db.write(hooks.note_tool_call, agent, caller, session_id, call.cwd, title)
    if is_new or call.name == "create_plan":  # The hook does not wait for this.
        await turns.bind_new_session(session)
    if call.name in schemas.TYPED:
        result = await planning.run(session, call)
        # What the agent edits next belongs to the step that it has just begun.
        await recording.check(session_id, session.cwd)
        return result
    if call.name not in (each["name"] for each in schemas.FOR_MCP):
        return tools.ToolResult(mistake=f"rabisite has no tool {call.name[:50]!r}.")
    return await tools.run(None, msgspec.structs.replace(call, session_id=session_id))


async def _usage(request: HttpRequest) -> HttpResponse:
    """Only for this machine's own token, whose holder could read the database too."""
    if callers.of_request(request).name != callers.THIS_MACHINE:
        return replies.failure(403, "Run `rabisite usage` on the site's machine.")
    try:
        asked = msgspec.json.decode(request.body, type=_UsageQuery)
    except ValueError as error:
        return replies.failure(400, str(error))
    return replies.json({"text": await report.text(asked.by, as_json=asked.as_json)})


ROUTES = {
    site_access.HOOK: _route(_hook),
    site_access.RECEIVED: _route(_received),
    site_access.WAIT: _route(_wait),
    site_access.LISTEN: _route(_listen),
    site_access.TOOL: _route(_tool),
    site_access.TRADE: _route(_trade),
    site_access.USAGE: _route(_usage),
}
