"""Which lines and words differ between two texts, in bounded time. Pure."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from rabisite.runtime.highlighting import Span

# An operator is one word, so that all of `<=` is marked. Chinese has no spaces, so each character is one.
_WORD = regex.compile(r"[\w--\p{Han}]+|[-+*/%<>=!&|^~?]+|[ \t]+|\X", regex.VERSION1)
# A line of which more has changed is simply another line, and marks would only be noise.
_MOST_OF_A_LINE = 0.75


@dataclass
class Effort:
    """difflib takes cubic time at worst. Once its steps are spent, whatever is left counts as changed."""

    steps: int = 1_000_000

    def spend(self, steps: int) -> bool:
        self.steps -= steps
        return self.steps >= 0


@dataclass(frozen=True)
class Difference:
    old: range
    new: range


class _Matcher(difflib.SequenceMatcher[str]):
    b2j: dict[str, list[int]]

    def __init__(self, old: Sequence[str], new: Sequence[str], effort: Effort) -> None:
        # In a long text, what is frequent begins no match. That saves most of the steps.
        super().__init__(None, old, new, autojunk=len(new) > 500)
        self._old, self._effort = old, effort

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        steps = (1 + len(self.b2j.get(each, ())) for each in self._old[alo:ahi])
        if self._effort.steps > 0 and self._effort.spend(sum(steps)):
            return super().find_longest_match(alo, ahi, blo, bhi)
        return difflib.Match(alo, blo, 0)


def differences(old: Sequence[str], new: Sequence[str], effort: Effort) -> list[Difference]:
    start = _alike_at_first(old, new)
    end = _alike_at_first(old[start:][::-1], new[start:][::-1])
    matcher = _Matcher(old[start : len(old) - end], new[start : len(new) - end], effort)
    return [
        Difference(range(start + old_from, start + old_to), range(start + new_from, start + new_to))
        for verb, old_from, old_to, new_from, new_to in matcher.get_opcodes()
        if verb != "equal"
    ]


def changed_words(old: Sequence[str], new: Sequence[str], effort: Effort) -> list[list[Span]]:
    """For each of the old lines, and then for each of the new ones that take their place."""
    if not (old and new and effort.spend(sum(map(len, [*old, *new])))):
        return [[] for _line in [*old, *new]]
    old_words, new_words = _words_in(old), _words_in(new)
    found = differences(old_words, new_words, effort)
    removed = _spans_of(old_words, {place for each in found for place in each.old})
    added = _spans_of(new_words, {place for each in found for place in each.new})
    return [_tidied(line, spans) for line, spans in zip([*old, *new], removed + added, strict=True)]


def _alike_at_first(old: Sequence[str], new: Sequence[str]) -> int:
    unlike = (place for place, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(unlike, min(len(old), len(new)))


def _words_in(lines: Sequence[str]) -> list[str]:
    return [word for line in lines for word in (*_WORD.findall(line), "\n")]


def _spans_of(words: list[str], changed: set[int]) -> list[list[Span]]:
    lines: list[list[Span]] = [[]]
    column = 0
    for place, word in enumerate(words):
        if word == "\n":
            lines.append([])
            column = 0
            continue
        if place in changed:
            lines[-1].append((column, column + len(word)))
        column += len(word)
    return lines[:-1]


def _tidied(line: str, spans: list[Span]) -> list[Span]:
    """Neighbours become one mark."""
    joined: list[Span] = []
    for start, end in spans:
        if joined and line[joined[-1][1] : start] in ("", " "):
            start = joined.pop()[0]
        joined.append((start, end))
    marked = sum(len(line[start:end].strip()) for start, end in joined)
    if marked > _MOST_OF_A_LINE * len(line.strip()):
        return []
    return joined
