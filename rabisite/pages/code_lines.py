"""The lines of a diff as markup, for a request and for the page of changes alike."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from django.utils.safestring import SafeString

from rabisite.pages import comparing
from rabisite.pages.comparing import Effort
from rabisite.runtime import highlighting
from rabisite.runtime.highlighting import Span

ADDED, REMOVED, SAME = "added", "removed", "same"


@dataclass(frozen=True)
class Line:
    kind: str
    number: int | None  # Of a removed line, the number that it had.
    text: str  # with its line break

    @property
    def ending(self) -> str:
        return next((each for each in ("\r\n", "\n") if self.text.endswith(each)), "")


@dataclass(frozen=True)
class DrawnLine:
    kind: str
    number: int | None
    markup: SafeString
    is_cut: bool = False
    # These two are told only where they could be the change.
    ends_in_crlf: bool = False
    lacks_line_break: bool = False


def draw(path: str, lines: Sequence[Line], effort: Effort, length_limit: int | None = None) -> list[DrawnLine]:
    """Of one hunk."""
    whole = [each.text.removesuffix(each.ending) for each in lines]
    texts = [each[:length_limit] for each in whole]
    changed = _changed_words(lines, texts, effort)
    markup: dict[int, SafeString] = {}
    for absent in (ADDED, REMOVED):  # The old side and the new one are each whole code, which their mixture is not.
        places = [place for place, each in enumerate(lines) if each.kind != absent]
        drawn = highlighting.render(path, [texts[place] for place in places], [changed[place] for place in places])
        markup.update(zip(places, drawn, strict=True))
    endings = {each.ending for each in lines}
    are_mixed = {"\n", "\r\n"} <= endings
    has_a_last_break = len({each.kind for each in lines if not each.ending}) == 1
    return [
        DrawnLine(
            line.kind,
            line.number,
            markup[place],
            is_cut=texts[place] != whole[place],
            ends_in_crlf=are_mixed and line.ending == "\r\n",
            lacks_line_break=has_a_last_break and line.kind != SAME and not line.ending,
        )
        for place, line in enumerate(lines)
    ]


def _changed_words(lines: Sequence[Line], texts: list[str], effort: Effort) -> dict[int, list[Span]]:
    changed: dict[int, list[Span]] = {place: [] for place in range(len(lines))}
    for _is_same, run in groupby(range(len(lines)), key=lambda place: lines[place].kind == SAME):
        places = list(run)
        old = [place for place in places if lines[place].kind == REMOVED]
        new = [place for place in places if lines[place].kind == ADDED]
        spans = comparing.changed_words([texts[each] for each in old], [texts[each] for each in new], effort)
        changed.update(zip(old + new, spans, strict=True))
    return changed
