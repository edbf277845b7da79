"""The images in a Manager's answer, taken out of its text so that a model can be shown them. Pure."""

import base64
import contextlib
from typing import Any

import msgspec

from rabisite.manager import ManagerError, Reply, parse_json
from rabisite.runtime import pictures
from rabisite.runtime.pictures import Picture

DECLARATION = "x-rabiroute-media"  # A list of JSON Pointers, each to an object with `mimeType` and `data`.

_TYPES = ("image/png", "image/jpeg", "image/webp", "image/gif")


def taken_from(reply: Reply) -> tuple[Reply, list[Picture]]:
    """The answer with a remark in the place of each image, and the images."""
    found: list[Picture] = []
    media_type = reply.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type in _TYPES and reply.status == 200:
        body: Any = {"mimeType": media_type, "data": base64.b64encode(reply.body).decode()}
        holders = [body]
    else:
        body, holders = _declared_in(reply)
    if not holders:
        return reply, []
    distinct = list(dict.fromkeys(each["data"] for each in holders))[: pictures.AT_ONCE]
    remarks = {}
    for data in distinct:
        if picture := pictures.fitted(base64.b64decode(data), pictures.ROOM // len(distinct)):
            found.append(picture)
        remarks[data] = f"[image {len(found)}]" if picture else "[left out: it cannot be read]"
    for holder in holders:
        holder["data"] = remarks.get(holder["data"], "[left out: too many]")
    headers = {**reply.headers, "content-type": "application/json"}
    return Reply(reply.status, headers, msgspec.json.encode(body)), found


def _declared_in(reply: Reply) -> tuple[Any, list[dict[str, Any]]]:
    """A declaration that is wrong is ignored, and the answer stays as it is."""
    try:
        entries, body = parse_json(reply.headers.get(DECLARATION, "").encode()), parse_json(reply.body)
    except ManagerError:
        return None, []
    holders = {}
    for entry in entries if isinstance(entries, list) else ():
        match entry:
            case {"type": "image", "path": str(pointer)} if _is_image(holder := _at(body, pointer)):
                holders[id(holder)] = holder
    return body, list(holders.values())


def _at(value: Any, pointer: str) -> Any:
    with contextlib.suppress(LookupError, TypeError, ValueError):
        for part in pointer.split("/")[1:]:
            name = part.replace("~1", "/").replace("~0", "~")
            value = value[int(name) if isinstance(value, list) else name]
        return value
    return None


def _is_image(holder: Any) -> bool:
    match holder:
        case {"mimeType": str(media_type), "data": str(data)} if media_type.lower() in _TYPES:
            with contextlib.suppress(ValueError):
                return bool(base64.b64decode(data, validate=True))
    return False
