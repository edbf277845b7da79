"""`rabisite mcp`: the tools over stdio. It lists them itself, so a client has them even while the site is down."""

import contextlib
import functools
import os

from rabisite import __version__
from rabisite.clients import mcp_child, mcp_protocol, site_access
from rabisite.clients.mcp_protocol import Json
from rabisite.clients.tool_calls import ToolCall

_SPARE_SECONDS = 50  # beyond the longest that a tool waits


def main(arguments: list[str]) -> None:
    data_dir = _data_dir_in(arguments)
    catalogue = mcp_child.catalogue()
    server = mcp_protocol.Server(
        {"name": "rabisite", "version": __version__},
        catalogue["instructions"],
        catalogue["tools"],
        functools.partial(_prepare, data_dir, catalogue),
    )
    with contextlib.suppress(KeyboardInterrupt, BrokenPipeError):
        server.serve()
    os._exit(0)  # Python's own clean-up complains about a closed pipe.


def _data_dir_in(arguments: list[str]) -> str:
    match arguments:
        case []:
            return ""
        case ["--data-dir", folder]:
            return folder
        case [flag] if flag.startswith("--data-dir="):
            return flag.removeprefix("--data-dir=")
    raise SystemExit("Usage: rabisite mcp [--data-dir DIR]")


def _prepare(data_dir: str, catalogue: Json, name: str, arguments: Json, meta: Json, client: str) -> ToolCall:
    # Claude Code's hook puts the id into the arguments, since the variable is not renewed by /clear.
    given = arguments.pop(site_access.SESSION_ARGUMENT, "")
    thread = meta.get("threadId")
    named = [os.environ.get(site_access.SESSION_VARIABLE)]
    # A model may choose whose plan it keeps, but not as whom it speaks to another session.
    if name in catalogue["planTools"]:
        named += [given, thread]
    else:
        named += [thread, given]
    if client == "claude-code":
        named.append(os.environ.get("CLAUDE_CODE_SESSION_ID"))
    call = {
        "name": name,
        "arguments": arguments,
        "sessionId": next((each for each in named if each and isinstance(each, str)), ""),
        "callId": os.urandom(16).hex(),
        "client": client,
    }
    return ToolCall(data_dir, call, catalogue["longestWait"] + _SPARE_SECONDS)
