"""What a page showed of a merge, as its forms and links carry it."""

import re
from typing import NamedTuple, Self

from plans.models import Merge
from rabisite.machine.review import Review

_TEXT = re.compile(r"([0-9a-f]{32}):([0-9a-f]{40,64}):([0-9a-f]{40,64}):([^\0]{0,1000})")


class Shown(NamedTuple):
    version: str
    tree: str
    onto: str
    target: str

    @classmethod
    def of(cls, source: Review | Merge) -> Self:
        return cls(source.version, source.tree, source.onto, source.target)

    @classmethod
    def parse(cls, text: str) -> Self | None:
        found = _TEXT.fullmatch(text)
        return cls(*found.groups()) if found else None

    def __str__(self) -> str:
        return ":".join(self)
