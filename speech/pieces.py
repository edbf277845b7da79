"""A spoken text in pieces that are quick to synthesise. Pure."""

import re
import unicodedata
from collections.abc import Iterator

TEXT_LIMIT = 10_000  # UTF-16 units, as Rabi counts
FIRST, LONGEST = 100, 300  # in `weight`

# In the order of preference: after a sentence, after a clause, after a word.
_BREAKS = tuple(map(re.compile, (r"[。！？]+[”」）]*|[.!?]+[\"')”]*(?=\s)|\n", r"[，、；：]|[,;:](?=\s)", r"\s")))


def is_too_long(text: str) -> bool:
    return len(text.encode("utf-16-le", "replace")) > 2 * TEXT_LIMIT


def is_speakable(text: str) -> bool:
    return any(map(str.isalnum, text))


def weight(text: str) -> int:
    """About how long it takes to say, in Latin letters."""
    return len(text) + 2 * sum(unicodedata.east_asian_width(each) == "W" for each in text)


def split(text: str) -> list[str]:
    """Split a text into growing pieces, so that each is synthesised while the one before it plays."""
    found: list[str] = []
    room = FIRST
    for part in _parts(text.strip(), FIRST, LONGEST):
        if len(found) > 1 and weight(found[-1] + part) <= room:
            found[-1] += part
        elif is_speakable(part):
            room = min(LONGEST, 3 * weight(found[-1])) if found else room
            found.append(part)
    return [each.strip() for each in found]


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _parts(text, LONGEST, LONGEST) if is_speakable(part)]


def _parts(text: str, first: int, later: int) -> Iterator[str]:
    room = first
    while text:
        head = text[:room]
        while weight(head) > room:
            head = head[:-1]
        end = _end_of(text, len(head))
        yield text[:end]
        text, room = text[end:], later if is_speakable(text[:end]) else room


def _end_of(text: str, limit: int) -> int:
    sentence, *others = (
        [each.end() for each in kind.finditer(text, 0, limit + 1) if each.end() <= limit] for kind in _BREAKS
    )
    if sentence:
        return sentence[0]
    if len(text) <= limit:
        return limit
    return next((ends[-1] for ends in others if ends and ends[-1] > limit // 3), limit)
