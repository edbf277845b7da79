"""Blocking work, off the event loop. Work on the database goes through `db` instead."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

from django.utils import translation

P = ParamSpec("P")
T = TypeVar("T")


async def in_thread(work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs) -> T:
    """Like `asyncio.to_thread`, which would word every message in English whoever reads it."""
    language = translation.get_language()

    def in_that_language() -> T:
        with translation.override(language):
            return work(*args, **kwargs)

    return await asyncio.to_thread(in_that_language)  # noqa: TID251
