"""What `rabisite hook`, `mcp` and `usage` ask. These name files and speak as sessions, so they need a token."""

import json
import logging
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Literal

import msgspec
from django.utils import translation

from rabisite import manager
from rabisite.access import callers
from rabisite.access.roles import Caller
from rabisite.clients import payloads, site_access
from rabisite.manager import key_of, wire
from rabisite.runtime import cleaning, db, paths, rawhttp, rendering, tasks
from rabisite.runtime.rawhttp import App, Receive, Scope, Send
from rabisite.sessions import local_agents, messages
from rabisite.sessions.local.agent import HookCall, HookOutput
from rabisite.sessions.terminals import hooks, waiters
from rabisite.sessions.turns import recording
from rabisite.sessions.usage import report
from rabisite.tools import planning, schemas, tools, turns

logger = logging.getLogger(__name__)


class Call(tools.Invocation, frozen=True):
    client: str = ""


class _Waiting(wire.Wire, frozen=True):
    request: str = ""
    session_id: str = ""
    has_died: bool = False


class _UsageQuery(wire.Wire, frozen=True):
    by: Literal["session", "plan", "repository", "day"] = "session"
    as_json: bool = False


def _route(answer: Callable[[Scope, bytes, Send], Awaitable[None]]) -> App:
    async def route(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            await rawhttp.reply_json(send, 405, {"code": -1, "message": "Use POST."}, [(b"allow", b"POST")])
        elif not callers.of(scope).may_act_as_agent:
            await rawhttp.reply_json(send, 401, {"code": -1, "message": "This needs a token of this site."})
        else:
            with translation.override("en"):
                await tasks.race(answer(scope, await rawhttp.body(receive), send), rawhttp.disconnected(receive))

    return route


async def _hook(scope: Scope, content: bytes, send: Send) -> None:
    try:
        payload = payloads.parse(content)
    except UnicodeDecodeError:
        logger.warning("A hook's input is not UTF-8, and was left out. Set the agent's shell to UTF-8.")
        payload = {}
    # Replaces characters that a database would refuse.
    given = manager.parse_json(json.dumps(payload).encode())
    answer = await _answer_hook(given, rawhttp.query(scope), callers.of(scope))
    # ASCII only, so that no console code page can damage it.
    body = json.dumps(answer.output).encode() if answer.output else b""
    headers = [(site_access.DELIVERIES.encode(), " ".join(answer.handed).encode())]
    headers.append((site_access.REQUEST.encode(), answer.request.encode()))
    await rawhttp.reply(send, 200, body, b"application/json", headers)


async def _answer_hook(given: dict[str, Any], query: Mapping[str, str], caller: Caller) -> HookOutput:
    agent = local_agents.named(query.get("agent", ""))
    agent = agent or next(each for each in reversed(local_agents.every()) if each.is_its_hook(given))
    call = agent.read_hook(given, query.get("surface", ""))
    if not isinstance(call, HookCall):
        return call
    pid = 0
    if caller.name == callers.THIS_MACHINE:
        pid = rendering.number(query.get("pid", ""), 0)
    return await turns.answer(agent, caller, call, pid)


async def _wait(scope: Scope, content: bytes, send: Send) -> None:
    try:
        about = msgspec.convert(manager.parse_json(content), _Waiting)
    except (manager.ManagerError, msgspec.ValidationError):
        await rawhttp.reply_json(send, 400, {"code": -1, "message": "The body names no request and no session."})
        return
    answer: dict[str, object] = {}
    if about.has_died:
        await db.write(waiters.note_death, about.session_id)
    elif about.request:
        answer = await waiters.wait_for_answer(about.request)
    elif about.session_id:
        answer = await waiters.wait_for_message(about.session_id)
    await rawhttp.reply_json(send, 200, answer)


async def _received(scope: Scope, content: bytes, send: Send) -> None:
    for prompt_id in cleaning.identifier(content.decode(errors="replace")).split()[:100]:
        await db.write(messages.declare, prompt_id, arrived=True)
    await rawhttp.reply_json(send, 200, {})


async def _trade(scope: Scope, content: bytes, send: Send) -> None:
    token = await db.write(callers.trade, callers.of(scope), callers.token_in(scope))
    await rawhttp.reply_json(send, 200, {"token": token})


async def _tool(scope: Scope, content: bytes, send: Send) -> None:
    try:
        call = msgspec.convert(manager.parse_json(content), Call)
    except (manager.ManagerError, msgspec.ValidationError):
        await rawhttp.reply_json(send, 400, {"code": -1, "message": "The body is not a tool call."})
    else:
        await rawhttp.reply_json(send, 200, await _run(call, callers.of(scope)))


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


async def _usage(scope: Scope, content: bytes, send: Send) -> None:
    """Only for this machine's own token, whose holder could read the database too."""
    if callers.of(scope).name != callers.THIS_MACHINE:
        await rawhttp.reply_json(send, 403, {"code": -1, "message": "Run `rabisite usage` on the site's machine."})
        return
    try:
        asked = msgspec.json.decode(content, type=_UsageQuery)
    except ValueError as error:
        await rawhttp.reply_json(send, 400, {"code": -1, "message": str(error)})
        return
    await rawhttp.reply_json(send, 200, {"text": await report.text(asked.by, as_json=asked.as_json)})


ROUTES = {
    site_access.HOOK: _route(_hook),
    site_access.RECEIVED: _route(_received),
    site_access.WAIT: _route(_wait),
    site_access.TOOL: _route(_tool),
    site_access.TRADE: _route(_trade),
    site_access.USAGE: _route(_usage),
}
