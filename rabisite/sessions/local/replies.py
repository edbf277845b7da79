"""What one reply of a model used, whichever agent asked for it."""

import hashlib
from typing import Annotated

import msgspec

Count = Annotated[int, msgspec.Meta(ge=0, le=10**12)]

_YEAR_3000 = 32_503_680_000_000


class UsedTokens(msgspec.Struct, array_like=True, gc=False):
    key: int
    session_id: str
    at: int  # milliseconds since 1970
    model: str
    is_a_subagents: bool
    input: int  # neither read from a cache nor written to one
    output: int
    cache_read: int
    cache_write: int
    long_cache_write: int = 0  # the part of `cache_write` that is kept for an hour, which costs more

    @property
    def is_countable(self) -> bool:
        """A time that no calendar can hold would fail every later sum of its session."""
        return 0 < self.at < _YEAR_3000 and bool(self.input or self.output or self.cache_read or self.cache_write)


def key_for(name: str) -> int:
    """A number is a much quicker primary key than the reply's id."""
    return int.from_bytes(hashlib.blake2b(name.encode(), digest_size=8).digest(), signed=True)
