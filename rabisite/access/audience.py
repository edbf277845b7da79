"""For whom the running code draws. The words of a conversation are quoted only for the owner.

The guard sets it for each request, as Django sets the language. In a background job it is never the owner.
"""

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar

_is_owner = ContextVar("is_owner", default=False)


def is_owner() -> bool:
    return _is_owner.get()


@contextlib.contextmanager
def of(*, is_owner: bool) -> Iterator[None]:
    before = _is_owner.set(is_owner)
    try:
        yield
    finally:
        _is_owner.reset(before)
