"""The tool calls that are written in a script. Codex's models make most of theirs from JavaScript. Pure."""

import contextlib
import json
import re
from typing import Any

SCRIPT_TOOL = "exec"

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
# Strings are matched too, so that nothing inside one counts.
_CALL = re.compile(rf"{_STRING}|`(?:[^`\\]|\\.)*+`|\btools\.(?P<tool>\w+)\(\s*", re.DOTALL)
_NOT_JSON = re.compile(rf"{_STRING}|\b(?P<key>\w++)(?=\s*:)|(?P<comma>,)(?=\s*[\]}}])")
_CALLS_LIMIT = 50


def calls_in(script: str) -> list[tuple[str, Any]]:
    """Each tool's name and its argument, which is None if the script computes it."""
    found = [each for each in _CALL.finditer(script) if each["tool"]]
    return [(each["tool"], _literal(script[each.end() :])) for each in found[:_CALLS_LIMIT]]


def _literal(source: str) -> Any:
    as_json = _NOT_JSON.sub(_in_json, source)
    with contextlib.suppress(ValueError, RecursionError):
        value, end = json.JSONDecoder().raw_decode(as_json)
        if as_json[end:].lstrip().startswith(")"):
            return value
    return None


def _in_json(found: re.Match[str]) -> str:
    if found["key"]:
        return f'"{found["key"]}"'
    if found["comma"]:
        return ""
    return found[0]
