"""What `rabisite mcp` leaves to a short-lived child, because Python never gives back the memory of an import.

The tools' schemas need msgspec. A site behind HTTPS needs httpx, for its certificates and proxies.
"""

import json
import os
import subprocess
import sys
import threading
from typing import Any

from rabisite.clients import site_access

_NOT_SENT = "not sent"


def catalogue() -> dict[str, Any]:
    """The tools, and what the server must know about them."""
    with _start("catalogue") as child:
        found: dict[str, Any] = json.loads(child.communicate()[0])
    return found


class Post:
    """One tool call to a site behind HTTPS. The child ends with its input, so it cannot outlive the server."""

    def __enter__(self) -> "Post":
        self._child = _start("post")
        return self

    def __exit__(self, *error: object) -> None:
        self.hang_up()
        self._child.__exit__(None, None, None)

    def send(self, origin: str, token: str, call: dict[str, Any], seconds: float) -> tuple[int, bytes] | None:
        """The status and the body, or None if they did not come. Raises `OSError` if nothing was sent."""
        assert self._child.stdin and self._child.stdout
        self._child.stdin.write(json.dumps([origin, token, call, seconds]).encode() + b"\n")
        self._child.stdin.flush()
        status = self._child.stdout.readline().decode().strip()
        if status == _NOT_SENT:
            raise ConnectionError
        if not status:
            return None
        return int(status), self._child.stdout.read()

    def hang_up(self) -> None:
        assert self._child.stdin
        self._child.stdin.close()


def _start(job: str) -> subprocess.Popen[bytes]:
    # Without -P, a file in the agent's folder could stand in for a module.
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "rabisite.clients.mcp_child", job],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )


def _read_catalogue() -> bytes:
    from rabisite.tools import schemas

    found = {
        "instructions": schemas.HOW_TO_PLAN,
        "tools": schemas.FOR_MCP,
        "planTools": list(schemas.TYPED),
        "longestWait": schemas.LONGEST_WAIT,
    }
    return json.dumps(found).encode()


def _post() -> bytes:
    import asyncio

    import httpx

    from rabisite.clients import site_client

    async def post(origin: str, token: str, call: dict[str, Any], seconds: float) -> bytes:
        async with site_client.opened(origin, token, seconds) as client:
            response = await client.post(site_access.TOOL, json=call)
        return b"%d\n%b" % (response.status_code, response.content)

    line = sys.stdin.buffer.readline()
    if not line.endswith(b"\n"):
        return _NOT_SENT.encode()
    threading.Thread(target=_exit_with_the_input, daemon=True).start()
    try:
        return asyncio.run(post(*json.loads(line)))
    except (OSError, httpx.ConnectError, httpx.ProxyError, httpx.InvalidURL):
        return _NOT_SENT.encode()
    except httpx.HTTPError:
        return b""


def _exit_with_the_input() -> None:
    sys.stdin.buffer.read()
    os._exit(0)


if __name__ == "__main__":
    jobs = {"catalogue": _read_catalogue, "post": _post}
    sys.stdout.buffer.write(jobs[sys.argv[1]]())
    sys.stdout.buffer.flush()
    os._exit(0)  # A plain exit would wait for the thread that reads the input.
