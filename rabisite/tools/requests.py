"""From a model's arguments to a request for the Manager, or to a message that says what to change. Pure."""

import base64
import contextlib
import json
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

from rabisite import manager
from rabisite.manager import RelayRequest

THREADS, SEND = "/api/agent/threads", "/api/agent/send"

_TOKEN = re.compile(r"[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_NOT_IN_A_PATH = re.compile(r"[\\#\s\ufeff\x00-\x1f]")
_NOT_IN_A_SEGMENT = re.compile(r"[\\\x00-\x20]")
_BROKEN_ESCAPE = re.compile(r"%(?![0-9A-Fa-f]{2})")
_HEADER_VALUE = re.compile(r"[\t\x20-\x7e]*")
# They would reframe the request, or take it to another site than the Manager.
_TRANSPORT_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect", "te", "trailer"}
_CONTENT_TYPES = {
    "bodyJson": "application/json",
    "bodyText": "text/plain; charset=utf-8",
    "bodyBase64": "application/octet-stream",
}
_PATH_LIMIT, _HEADERS_LIMIT = 8000, 8000


class InvalidArguments(Exception):
    """Nothing was sent. The message tells a model what to change."""

    def __init__(self, message: str, check: str = "") -> None:
        super().__init__(message)
        self.check = check


def with_lists(arguments: Any, *names: str) -> Any:
    """Some MCP clients send a list as JSON text."""
    if not isinstance(arguments, dict):
        return arguments
    lists = {}
    for name in names:
        with contextlib.suppress(manager.ManagerError):
            if isinstance(text := arguments.get(name), str):
                lists[name] = manager.parse_json(text.encode())
    return arguments | {name: value for name, value in lists.items() if isinstance(value, list)}


def for_threads(arguments: Any) -> RelayRequest:
    body = _with_message_source(_object(_strings(arguments, ["requestJson"])["requestJson"], "requestJson"))
    return _request("POST", THREADS, {}, "bodyJson", json.dumps(body, ensure_ascii=False))


def for_send(arguments: Any) -> RelayRequest:
    text = _strings(arguments, ["requestJson"])["requestJson"]
    _object(text, "requestJson")
    return _request("POST", SEND, {}, "bodyJson", text)


def for_any(arguments: Any) -> RelayRequest:
    given = _strings(arguments, ["method", "path"], [*_CONTENT_TYPES, "requestHeadersJson"])
    method = given["method"].strip().upper()
    if not _TOKEN.fullmatch(method) or len(method) > 30:
        raise InvalidArguments("method must be an HTTP method, such as GET or PATCH.")
    path, headers = checked_path(given["path"]), _headers(given.get("requestHeadersJson", "").strip() or "{}")
    bodies = [name for name in _CONTENT_TYPES if name in given]
    if len(bodies) > 1:
        raise InvalidArguments(
            f"Give one body, not {' and '.join(bodies)}. Leave the others out, even if they are empty."
        )
    if bodies and method in ("GET", "HEAD"):
        raise InvalidArguments(
            f"{method} takes no body. Leave {bodies[0]} out, and put parameters in the path's query."
        )
    if bodies:
        return _request(method, path, headers, bodies[0], given[bodies[0]])
    return _request(method, path, headers)


def threads_call_in(request: RelayRequest) -> dict[str, Any] | None:
    """Its body, if it is a call of that route, whichever tool made it."""
    if request.body and unquote(request.path.partition("?")[0]).rstrip("/").lower() == THREADS:
        with contextlib.suppress(manager.ManagerError):
            if isinstance(body := manager.parse_json(request.body), dict):
                return body
    return None


def checked_path(text: str) -> str:
    path = text.strip().strip("\ufeff")
    if not path.startswith("/") or path.startswith("//") or _NOT_IN_A_PATH.search(path) or len(path) > _PATH_LIMIT:
        message = "path must start with one / and stay on the Manager, like /api/personas: no host, space, \\ or #."
        raise InvalidArguments(f"{message} It can have {_PATH_LIMIT} characters.", "form")
    part, decoded = "", _decoded(path.partition("?")[0])
    if decoded is None:
        raise InvalidArguments(
            "path has a broken percent-escape. Encode each segment as UTF-8, and % itself as %25.", "encoding"
        )
    while decoded is not None and decoded != part:  # A proxy may decode it once more than the Manager does.
        part = decoded
        if _NOT_IN_A_SEGMENT.search(part) or {".", ".."} & set(part.split("/")):
            raise InvalidArguments(
                "path must not hold . or .. segments, spaces or backslashes, even encoded.", "traversal"
            )
        decoded = _decoded(part)
    return path


def _decoded(part: str) -> str | None:
    with contextlib.suppress(UnicodeDecodeError):
        if not _BROKEN_ESCAPE.search(part):
            return unquote(part, errors="strict")
    return None


def _request(method: str, path: str, headers: dict[str, str], field: str = "", text: str = "") -> RelayRequest:
    if manager.HIDDEN in text:
        raise InvalidArguments(
            f"The body holds {manager.HIDDEN}, which would overwrite a secret. Ask the user to make this change."
        )
    value = _json(text, field) if field == "bodyJson" else None
    try:
        body = base64.b64decode(text, validate=True) if field == "bodyBase64" else text.encode(errors="replace")
    except ValueError:
        raise InvalidArguments(
            "bodyBase64 must be padded base64 in the standard alphabet, without line breaks."
        ) from None
    if field:
        headers = {"content-type": _CONTENT_TYPES[field]} | headers
    only_asks = (
        method == "POST" and path == THREADS and isinstance(value, dict) and value.get("action") in ("list", "read")
    )
    is_write = method not in ("GET", "HEAD", "OPTIONS") and not only_asks
    return RelayRequest(method, path, is_write, headers, body if field else None)


def _strings(arguments: Any, required: list[str], optional: list[str] | None = None) -> dict[str, str]:
    allowed = required + (optional or [])
    if not isinstance(arguments, dict):
        raise InvalidArguments(f"The arguments must be an object with {', '.join(allowed)}.")
    given = {name: value for name, value in arguments.items() if value is not None}
    for name, value in given.items():
        if name not in allowed:
            raise InvalidArguments(f"There is no argument {name[:50]!r}. Use {', '.join(allowed)}.")
        if not isinstance(value, str) and name.endswith("Json"):
            raise InvalidArguments(f"{name} must be a string. Serialise the JSON first.")
        if not isinstance(value, str):
            raise InvalidArguments(f"{name} must be a string.")
    for name in required:
        if name not in given:
            raise InvalidArguments(f"{name} is required.")
    return given


def _json(text: str, name: str, **hooks: Any) -> Any:
    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a number")

    try:
        return json.loads(text, parse_constant=refuse, **hooks)
    except (ValueError, RecursionError) as error:
        raise InvalidArguments(f"{name} is not valid JSON: {error}") from None


def _object(text: str, name: str) -> dict[str, Any]:
    value = _json(text, name)
    if not isinstance(value, dict):
        raise InvalidArguments(f"{name} must be a JSON object.")
    return value


def _headers(text: str) -> dict[str, str]:
    if len(text) > _HEADERS_LIMIT:
        raise InvalidArguments(f"requestHeadersJson can have {_HEADERS_LIMIT} characters.")
    _object(text, "requestHeadersJson")
    headers: dict[str, str] = {}
    for name, value in _json(text, "requestHeadersJson", object_pairs_hook=list):  # A dict would hide a repeat.
        if not _TOKEN.fullmatch(name):
            raise InvalidArguments(f"{name[:50]!r} is not a header name.")
        if name.lower() in headers:
            raise InvalidArguments(f"The header {name} is given twice. Names ignore letter case.")
        if name.lower() in _TRANSPORT_HEADERS:
            raise InvalidArguments(f"The header {name} is set by the connection. Leave it out.")
        if not (isinstance(value, str) and _HEADER_VALUE.fullmatch(value)):
            raise InvalidArguments(f"The value of the header {name} must be a string of ASCII on one line.")
        headers[name.lower()] = value.strip()
    return headers


def _with_message_source(body: dict[str, Any]) -> dict[str, Any]:
    """Older agents write `deliverySource`. The Manager is given one `messageSource`."""
    sources = [body[name] for name in ("messageSource", "deliverySource") if body.get(name) is not None]
    if not sources:
        return body
    ids = {_word(source, "sessionId") for source in sources} | {_word(body, "sourceThreadId")} - {""}
    source, session_id = sources[0], _word(sources[0], "sessionId")
    if not (session_id and _word(source, "agentAdapter")):
        raise InvalidArguments("messageSource must be an object with agentAdapter and your own full sessionId.")
    if len(ids) > 1:
        raise InvalidArguments(
            "messageSource, deliverySource and sourceThreadId name different sessions. Give your own id in each."
        )
    normal = {
        "type": "agent",
        "agentAdapter": _word(source, "agentAdapter"),
        "sessionId": session_id,
        "sessionName": _word(source, "sessionName") or session_id,
        "agentType": _word(source, "agentType") or _word(body, "sourceAgentType") or "agent",
        "workspace": _word(source, "workspace"),
    }
    rest = {name: value for name, value in body.items() if name != "deliverySource"}
    return rest | {"messageSource": {name: value for name, value in normal.items() if value}}


def _word(holder: Any, name: str) -> str:
    if isinstance(holder, Mapping) and isinstance(value := holder.get(name), str):
        return value.strip()
    return ""
