"""`rabisite hook`: passes an agent's event to the site, and the answer back. Whatever goes wrong, it exits with 0."""

import os
import socket
import sys
import time

from rabisite.clients import site_access

_CONNECT_SECONDS = 1
_ANSWER_SECONDS, _STOP_SECONDS = 3, 9  # Each is a second more than the site allows itself.
_LARGE, _TOO_LARGE = 512 * 1024, 256 * 1024 * 1024


def main(arguments: list[str]) -> None:
    words = [part for each in arguments for part in (each.split("=", 1) if each.startswith("--") else [each])]
    flags = dict(zip(words[::2], words[1::2], strict=False))
    try:
        agent = flags.get("--agent") or os.environ.get("RABISITE_AGENT", "")
        _pass_on(flags.get("--data-dir", ""), agent.strip().lower())
    except Exception:
        pass
    os._exit(0)  # Exit at once: Python's own clean-up is slow, and complains about a closed pipe.


def _pass_on(data_dir: str, agent: str) -> None:
    content = sys.stdin.buffer.read(_TOO_LARGE)
    site = site_access.site(data_dir)
    if len(content) > _LARGE:
        from rabisite.clients import payloads

        content = payloads.shortened(content)
    is_stop = b'"Stop"' in content.replace(b"\0", b"")  # Without its zero bytes, UTF-16 reads as ASCII.
    seconds = _STOP_SECONDS if is_stop else _ANSWER_SECONDS
    if not agent.isalpha():  # It goes into the request line unquoted.
        agent = ""
    headers, body = _post(*site, f"{site_access.HOOK}?agent={agent}", content, seconds)
    sys.stdout.buffer.write(body)
    sys.stdout.buffer.flush()
    if handed := headers.get(site_access.DELIVERIES):
        _post(*site, site_access.RECEIVED, handed.encode(), _CONNECT_SECONDS)


def _post(origin: str, token: str, path: str, body: bytes, seconds: float) -> tuple[dict[str, str], bytes]:
    """By hand, because importing http.client takes longer than all the rest."""
    scheme, _, authority = origin.partition("://")
    head = f"POST {path} HTTP/1.0\r\nHost: {authority}\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
    deadline, received = time.monotonic() + seconds, b""
    with _connect(authority, is_secure=scheme == "https") as connection:
        connection.sendall(f"{head}\r\n\r\n".encode() + body)
        while len(received) < _LARGE:
            connection.settimeout(max(0.001, deadline - time.monotonic()))
            if not (part := connection.recv(65536)):
                break
            received += part
    top, _, answer = received.partition(b"\r\n\r\n")
    status, *lines = top.decode().split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if (
        status.split()[1] != "200"
        or headers["content-type"] != "application/json"
        or int(headers["content-length"]) != len(answer)
    ):
        raise ConnectionError
    return headers, answer


def _connect(authority: str, *, is_secure: bool) -> socket.socket:
    host, _, port = authority.rpartition(":")
    if not port.isdecimal():
        host, port = authority, "443" if is_secure else "80"
    # As bytes, the name needs no IDNA codec.
    connection = socket.create_connection((host.strip("[]").encode(), int(port)), _CONNECT_SECONDS)  # type: ignore[arg-type]
    if not is_secure:
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=host.strip("[]"))
