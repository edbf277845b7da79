"""Field names as agents spell them. Nothing that asks the user is dropped in silence. Pure."""

import difflib
import re
from collections.abc import Iterable, Mapping
from typing import Any

from msgspec import inspect

from rabisite.builtin.documents import Document
from rabisite.builtin.errors import Refusal
from rabisite.runtime import cleaning

_PLAN = inspect.type_info(Document)
_ASKING = ("approvalRequest", "questions")
_SOUNDS_LIKE_ASKING = re.compile("approv|question|^gate|审批")
# A Manager writes these itself, and a plan that was read may be sent back whole.
_DERIVED = {"presentation", "approval", "markerStatus", "activationStatus", "archiveStatus"}
_DERIVED_IN_A_STEP = {"status", "isBlocked", "blockedBy"}


def corrected(changes: Mapping[str, Any]) -> tuple[dict[str, Any], list[str]]:
    """`changes` with every name in its right spelling, and the paths of the fields that mean nothing here."""
    ignored: list[str] = []
    return _corrected(dict(changes), _PLAN, "", ignored), ignored


def _corrected(value: Any, kind: inspect.Type, path: str, ignored: list[str]) -> Any:
    if isinstance(kind, inspect.UnionType):  # Each is an object or null.
        kind = kind.types[0]
    if isinstance(kind, inspect.VarTupleType) and isinstance(value, list):
        return [_corrected(item, kind.item_type, f"{path}[{index}]", ignored) for index, item in enumerate(value)]
    if not (isinstance(kind, inspect.StructType) and isinstance(value, dict)) or path.startswith("attachments"):
        return value
    kinds = {field.encode_name: field.type for field in kind.fields}
    names = {_folded(name): name for name in kinds}
    result = {}
    for given, item in value.items():
        name = names.get(_folded(given))
        place = f"{path}.{given}" if path else given
        if name is None:
            result[given] = item
            if item not in (None, "", [], {}) and not _is_derived(given, item, path):
                _refuse_if_it_asks(given, place, kinds)
                ignored.append(place)
        elif given == name or not value.get(name):
            result[name] = result.get(name) or _corrected(item, kinds[name], place, ignored)
        elif item and item != value[name]:
            raise Refusal(f"{place} and {name} are the same field, with different values. Send only {name}.")
    return result


def _is_derived(name: str, item: Any, path: str) -> bool:
    if path:
        return name in _DERIVED_IN_A_STEP and not any(each in path for each in _ASKING)
    is_request = name == "approval" and not (isinstance(item, dict) and "count" in item)
    return name in _DERIVED and not is_request


def _refuse_if_it_asks(name: str, place: str, known: Iterable[str]) -> None:
    """Refuse a misspelt field that looks like a request to the user. Other unknown fields are only reported."""
    parent = _folded(place.removesuffix(name))
    is_inside_a_request = any(_folded(each) in parent for each in _ASKING)
    candidates = known if is_inside_a_request else _ASKING
    meant = difflib.get_close_matches(name[:100], candidates, n=1, cutoff=0.8)
    if is_inside_a_request and meant:
        raise Refusal(f"There is no field {place[:200]}. Did you mean {meant[0]}?")
    if not is_inside_a_request and (meant or _SOUNDS_LIKE_ASKING.search(_folded(name))):
        raise Refusal(
            f"There is no field {place[:200]}. To ask the user, give a step `approvalRequest` or `questions`. "
            "GET /api/agent/help describes both."
        )


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]", "", cleaning.narrow(name)).casefold()
