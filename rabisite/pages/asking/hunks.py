"""The changed lines of a text, with a little around them. Pure."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from rabisite.pages import comparing
from rabisite.pages.asking.stretches import Stretch
from rabisite.pages.code_lines import ADDED, REMOVED, SAME, Line
from rabisite.pages.comparing import Difference, Effort

_CONTEXT = 1


@dataclass(frozen=True)
class Hunk:
    skipped: int | None  # the lines since the hunk before, if that is known
    lines: list[Line] = field(default_factory=list)


def of(stretches: Sequence[Stretch], effort: Effort) -> list[Hunk]:
    hunks: list[Hunk] = []
    shown_up_to = None  # the old number of the line after the last hunk
    for stretch in stretches:
        for group in _grouped(comparing.differences(stretch.old, stretch.new, effort)):
            first = max(group[0].old.start - _CONTEXT, 0)
            end = group[-1].old.stop
            if not (group[-1].old and group[-1].new):  # Lines that only come or go are placed by both neighbours.
                end = min(end + _CONTEXT, len(stretch.old))
            skipped = None
            if stretch.old_start is not None and shown_up_to is not None:
                skipped = max(stretch.old_start + first - shown_up_to, 0)
            hunks.append(Hunk(skipped, _lines_of(stretch, group, range(first, end))))
            shown_up_to = _number(stretch.old_start, end)
    return hunks


def _grouped(differences: list[Difference]) -> list[list[Difference]]:
    groups: list[list[Difference]] = []
    for each in differences:
        # Folding a single line would save nothing.
        if not groups or each.old.start - groups[-1][-1].old.stop > 2 * _CONTEXT + 1:
            groups.append([])
        groups[-1].append(each)
    return groups


def _lines_of(stretch: Stretch, group: list[Difference], shown: range) -> list[Line]:
    def old(places: range) -> list[Line]:
        return [Line(REMOVED, _number(stretch.old_start, each), stretch.old[each]) for each in places]

    def new(kind: str, places: range) -> list[Line]:
        return [Line(kind, _number(stretch.new_start, each), stretch.new[each]) for each in places]

    lines = []
    done = group[0].new.start - (group[0].old.start - shown.start)
    for each in group:
        lines += new(SAME, range(done, each.new.start)) + old(each.old) + new(ADDED, each.new)
        done = each.new.stop
    return lines + new(SAME, range(done, done + shown.stop - group[-1].old.stop))


def _number(start: int | None, place: int) -> int | None:
    if start is None:
        return None
    return start + place
