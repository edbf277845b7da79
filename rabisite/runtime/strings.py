"""JSON values, and the texts inside them."""

from collections.abc import Callable, Iterator
from typing import Any

Json = dict[str, Any]


def within(value: Any, skip: Callable[[str], bool]) -> Iterator[str]:
    """Every text at any depth, less those under a key that `skip` is true of."""
    if isinstance(value, dict):
        value = [each for name, each in value.items() if not skip(name)]
    if isinstance(value, list | tuple):
        for each in value:
            yield from within(each, skip)
    elif isinstance(value, str) and value:
        yield value
