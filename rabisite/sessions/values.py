"""Small types that reports of every agent share. Pure."""

from datetime import UTC, datetime
from typing import Annotated

from msgspec import Meta

Number = Annotated[int, Meta(ge=-1, le=2**53)]
Milliseconds = Annotated[float, Meta(ge=0, le=32e12)]


def moment(milliseconds: float) -> datetime | None:
    if not milliseconds:
        return None
    return datetime.fromtimestamp(milliseconds / 1000, UTC)
