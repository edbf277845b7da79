"""Reading what an agent gave its hook."""

import json
from typing import Any

_TEXT_LIMIT = 4000


def parse(content: bytes) -> dict[str, Any]:
    """Empty unless it is a JSON object. Raises `UnicodeDecodeError` for bytes that are not UTF-8."""
    text = content.decode("utf-8-sig")
    try:
        found = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return found if isinstance(found, dict) else {}


def shortened(content: bytes) -> bytes:
    """Only the top level, and the beginning of each text."""
    flat = {name: value for name, value in list(parse(content).items())[:50] if not isinstance(value, dict | list)}
    return json.dumps(
        {name: each[:_TEXT_LIMIT] if isinstance(each, str) else each for name, each in flat.items()}
    ).encode()
