"""One request from a hook to the site. It is written by hand, because importing http.client doubles a hook's time."""

import socket
import time

CONNECT_SECONDS = 1

_ANSWER_LIMIT = 4 * 1024 * 1024


def post(origin: str, token: str, path: str, body: bytes, seconds: float) -> tuple[dict[str, str], bytes]:
    scheme, _, authority = origin.partition("://")
    head = f"POST {path} HTTP/1.0\r\nHost: {authority}\r\nAuthorization: Bearer {token}\r\nContent-Length: {len(body)}"
    deadline, received = time.monotonic() + seconds, b""
    with _connect(authority, is_secure=scheme == "https") as connection:
        connection.sendall(f"{head}\r\n\r\n".encode() + body)
        while len(received) < _ANSWER_LIMIT:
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
    connection = socket.create_connection((host.strip("[]").encode(), int(port)), CONNECT_SECONDS)  # type: ignore[arg-type]
    if not is_secure:
        return connection
    import ssl

    return ssl.create_default_context().wrap_socket(connection, server_hostname=host.strip("[]"))
