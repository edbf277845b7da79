"""`rabisite mcp`: the tools over stdio. It lists them itself, so a client has them even while the site is down."""

import asyncio
import os
import uuid
from pathlib import Path
from typing import Any

import httpx
import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from rabisite import __version__
from rabisite.clients import site_access, site_client
from rabisite.tools import schemas

_ANSWER_SECONDS = schemas.LONGEST_WAIT + 50
_DOWN = "rabisite is not running, so nothing was done. Ask the user to run `rabisite serve`, and go on without it."
_CUT_OFF = "rabisite did not answer, so this may have taken effect. Read the plan before you try again."


def serve() -> None:
    async def run() -> None:
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    handlers: dict[str, Any] = {"on_list_tools": _list_tools, "on_call_tool": _call_tool}
    server = Server("rabisite", version=__version__, instructions=schemas.HOW_TO_PLAN, **handlers)
    asyncio.run(run())


async def _list_tools(context: Any, params: Any) -> types.ListToolsResult:
    return types.ListToolsResult(tools=[types.Tool.model_validate(each) for each in schemas.FOR_MCP])


async def _call_tool(context: Any, params: types.CallToolRequestParams) -> types.CallToolResult:
    arguments = dict(params.arguments or {})
    client = context.session.client_params.client_info.name if context.session.client_params else ""
    # Claude Code's hook puts the id into the arguments, since the variable is not renewed by /clear.
    given = arguments.pop(schemas.SESSION, "")
    thread = (params.meta or {}).get("threadId")
    # A model may choose whose plan it keeps, but not as whom it speaks to another session.
    claims = [given, thread] if params.name in schemas.TYPED else [thread, given]
    named = [os.environ.get(site_access.SESSION_VARIABLE), *claims]
    named.append(os.environ.get("CLAUDE_CODE_SESSION_ID") if client == "claude-code" else "")
    session_id = next((each for each in named if each and isinstance(each, str)), "")
    call = {"name": params.name, "arguments": arguments, "sessionId": session_id, "callId": uuid.uuid4().hex}
    answer = await _ask(call | {"cwd": str(Path.cwd()), "client": client})
    text = answer.get("mistake") or answer.get("text", "")
    content: list[types.ContentBlock] = [types.TextContent(text=text)]
    content += [types.ImageContent(data=each["data"], mime_type=each["mediaType"]) for each in answer.get("images", ())]
    return types.CallToolResult(content=content, is_error=bool(answer.get("mistake")))


async def _ask(call: dict[str, Any]) -> dict[str, Any]:
    try:
        async with site_client.opened(*site_access.site(""), _ANSWER_SECONDS) as client:
            response = await client.post(site_access.TOOL, json=call)
        answer: dict[str, Any] = response.json()
    except (OSError, httpx.ConnectError, httpx.ProxyError, httpx.UnsupportedProtocol, httpx.InvalidURL):
        return {"mistake": _DOWN}
    except (httpx.HTTPError, ValueError):
        return {"mistake": _CUT_OFF}
    return answer if response.is_success else {"mistake": f"rabisite refused this: {answer.get('message')}"}
