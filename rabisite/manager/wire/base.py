from typing import Annotated, Any, TypeVar

import msgspec

T = TypeVar("T")

ID_LIMIT = 300
Id = Annotated[str, msgspec.Meta(min_length=1, max_length=ID_LIMIT)]
# Every number is bounded, so that it fits a database column.
Count = Annotated[int, msgspec.Meta(ge=0, le=2**31 - 1)]


class Wire(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """Fields that are not declared are dropped, which keeps tokens and file paths out of the cache."""


def dump(value: object) -> str:
    return msgspec.json.encode(value).decode()


def spelled_out(value: Any) -> Any:
    """As JSON for other programs, which do not know the defaults that `dump` leaves out."""
    if not isinstance(value, Wire):
        return value
    fields = zip(value.__struct_encode_fields__, msgspec.structs.astuple(value), strict=True)
    return {name: spelled_out(each) for name, each in fields if each is not None and each != ""}


def load(stored: str, kind: type[T]) -> T:
    return msgspec.json.decode(stored, type=kind)
