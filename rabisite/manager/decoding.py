"""From a Manager's bytes to typed values, keeping all that is usable."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar, cast

import msgspec
from msgspec import inspect

from rabisite.manager.errors import Cause, ManagerError

T = TypeVar("T")

_SUSPECT = re.compile(r"\\u(?:[dD][89a-fA-F]|0000)")
_UNSTORABLE = re.compile("[\ud800-\udfff\x00]")
_DROP = object()


def parse(body: bytes) -> Any:
    """JSON whose texts can be stored: half an emoji, which databases refuse, becomes U+FFFD."""
    text = body.decode("utf-8-sig", errors="replace")
    try:
        value = json.loads(text, parse_constant=lambda name: None)
        return _cleaned(value) if _SUSPECT.search(text) else value
    except (ValueError, RecursionError):
        raise ManagerError(Cause.NOT_JSON) from None


def salvage(value: Any, kind: type[T]) -> T | None:
    """`value` as `kind`, without the fields and items of a wrong type. None if a required one is."""
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError:
        usable = _usable(value, _shape(kind))
        return None if usable is _DROP else msgspec.convert(usable, kind)


def require(value: Any, kind: type[T]) -> T:
    found = salvage(value, kind)
    if found is None:
        raise ManagerError(Cause.BAD_SHAPE)
    return found


def each(values: Any, kind: type[T]) -> list[T]:
    """The usable items of what must be a list."""
    if not isinstance(values, list):
        raise ManagerError(Cause.BAD_SHAPE)
    return [item for value in values if (item := salvage(value, kind)) is not None]


def moment(text: str) -> datetime | None:
    try:
        found = datetime.fromisoformat(text.strip())
    except ValueError:
        return None
    if not 1970 <= found.year < 3000:  # Beyond these, converting zones fails on some systems.
        return None
    return found if found.tzinfo else found.replace(tzinfo=UTC)


def _cleaned(value: Any) -> Any:
    if isinstance(value, str):
        return _UNSTORABLE.sub("\ufffd", value)
    if isinstance(value, list):
        return [_cleaned(item) for item in value]
    if isinstance(value, dict):
        return {_cleaned(key): _cleaned(item) for key, item in value.items()}
    return value


_shape: Callable[[Any], inspect.Type] = cache(inspect.type_info)


def _usable(value: Any, shape: inspect.Type) -> Any:
    match shape:
        case inspect.UnionType(types=types):
            choices = (_usable(value, choice) for choice in types)
            return next((choice for choice in choices if choice is not _DROP), _DROP)
        case inspect.VarTupleType(item_type=item) if isinstance(value, list):
            return [kept for each in value if (kept := _usable(each, item)) is not _DROP]
        case inspect.DictType(value_type=item) if isinstance(value, dict):
            return {key: kept for key, each in value.items() if (kept := _usable(each, item)) is not _DROP}
        case inspect.StructType(fields=fields) if isinstance(value, dict):
            return _usable_fields(value, fields)
    return value if _is_scalar(value, shape) else _DROP


def _usable_fields(value: dict[str, Any], fields: tuple[inspect.Field, ...]) -> Any:
    kept = {}
    for field in fields:
        usable = _usable(value.get(field.encode_name, _DROP), field.type)
        if usable is not _DROP:
            kept[field.encode_name] = usable
        elif field.required:
            return _DROP
    return kept


def _is_scalar(value: Any, shape: inspect.Type) -> bool:
    match shape:
        case inspect.StrType(min_length=shortest, max_length=longest) if isinstance(value, str):
            return (shortest or 0) <= len(value) <= (longest or len(value))
        case inspect.IntType(ge=low, le=high) if type(value) is int:
            return cast(int, low) <= value <= cast(int, high)
        case inspect.BoolType():
            return isinstance(value, bool)
        case inspect.NoneType():
            return value is None
    return isinstance(shape, inspect.AnyType)
