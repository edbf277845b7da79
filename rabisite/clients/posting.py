"""One request from a hook to the site. It is written by hand, because importing http.client doubles a hook's time."""

import socket
import time

from rabisite.clients import proofs

CONNECT_SECONDS = 1

_ANSWER_LIMIT = 4 * 1024 * 1024


def post(origin: str, token: str, path: str, body: bytes, seconds: float) -> tuple[dict[str, str], bytes]:
    """It sends nothing, not even the token, until the other end has proved to be the site."""
    scheme, _, authority = origin.partition("://")
    deadline = time.monotonic() + seconds
    with _connect(authority, is_secure=scheme == "https") as connection:
        if proofs.is_needed_for(origin):
            challenge = proofs.Challenge(origin, token)
            connection.sendall(f"GET {challenge.path} HTTP/1.1\r\nHost: {authority}\r\n\r\n".encode())
            challenge.check(_answer_on(connection, deadline)[1])
        head = [f"POST {path} HTTP/1.0", f"Host: {authority}", f"Authorization: Bearer {token}"]
        connection.sendall("\r\n".join([*head, f"Content-Length: {len(body)}", "", ""]).encode() + body)
        headers, answer = _answer_on(connection, deadline)
    if headers["content-type"] != "application/json":
        raise ConnectionError
    return headers, answer


def _answer_on(connection: socket.socket, deadline: float) -> tuple[dict[str, str], bytes]:
    """The headers and the whole body of a 200."""
    received = b""
    while b"\r\n\r\n" not in received:
        received = _with_more(received, connection, deadline)
    top, _, answer = received.partition(b"\r\n\r\n")
    status, *lines = top.decode().split("\r\n")
    if status.split()[1] != "200":
        raise ConnectionError
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    while len(answer) < int(headers["content-length"]):
        answer = _with_more(answer, connection, deadline)
    return headers, answer


def _with_more(received: bytes, connection: socket.socket, deadline: float) -> bytes:
    connection.settimeout(max(0.001, deadline - time.monotonic()))
    part = connection.recv(65536)
    if not part or len(received) > _ANSWER_LIMIT:
        raise ConnectionError
    return received + part


def _connect(authority: str, *, is_secure: bool) -> socket.socket:
    host, _, port = authority.rpartition(":")
    if not port.isdecimal():
        host, port = authority, "443" if is_secure else "80"
    # As bytes, the name needs no IDNA codec.
    connection = socket.create_connection((host.strip("[]").encode(), int(port)), CONNECT_SECONDS)  # type: ignore[arg-type]
    if not is_secure:
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=host.strip("[]"))
