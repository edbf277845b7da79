"""What an edit's own arguments say about the text before and after it. Pure."""

import re
from dataclasses import dataclass

from unidiff.errors import UnidiffParseError
from unidiff.patch import Hunk, PatchSet

from rabisite.sessions.edits import Delete, Edit, Insert, Passage, Replace, ReplaceLines, Write, WriteCell

_LINE = re.compile(r"[^\n]*\n|[^\n]+")  # `splitlines` would also break at a form feed, which no editor counts.
_HEADER = re.compile(r"(?:(?:diff |index |Index: |===|--- |\+\+\+ |new file mode 100644|deleted file ).*\n)*")


@dataclass(frozen=True)
class Stretch:
    """Lines with their line breaks, and the numbers of the first ones if those are known."""

    old: list[str]
    new: list[str]
    old_start: int | None = None
    new_start: int | None = None


def lines_in(text: str) -> list[str]:
    return _LINE.findall(text)


def of_whole(old: str, new: str) -> Stretch:
    return Stretch(lines_in(old), lines_in(new), 1, 1)


def of_fragment(old: str, new: str) -> Stretch:
    """Text from somewhere in a file, where its last line goes on."""
    if any(each and not each.endswith("\n") for each in (old, new)):
        old, new = old and f"{old}\n", new and f"{new}\n"
    return Stretch(lines_in(old), lines_in(new))


def of_arguments(edit: Edit) -> list[Stretch] | None:
    """None if they make no sense."""
    match edit:
        case Replace():
            return [of_fragment(each.old, each.new) for each in edit.replacements]
        case ReplaceLines():
            return [_of_passage(each) for each in edit.passages]
        case Write():
            return [of_whole("", edit.content)]
        case Delete():
            return [of_whole(edit.content, "")]
        case Insert():
            return [Stretch([], lines_in(f"{edit.text}\n"), edit.after_line + 1, edit.after_line + 1)]
        case WriteCell():
            return [of_fragment("", edit.source)]
    return of_diff(edit.diff)


def of_diff(diff: str) -> list[Stretch] | None:
    """Of one file. None unless every line of it is understood."""
    body = _HEADER.sub("", diff, count=1)
    if body and not body.endswith("\n"):
        body += "\n"
    try:
        files = PatchSet(f"--- a\n+++ b\n{body}")
    except UnidiffParseError:
        return None
    hunks = list(files[0])
    # unidiff passes over whatever follows the lines that a hunk has announced.
    if len(files) > 1 or sum(1 + len(each) for each in hunks) != body.count("\n"):
        return None
    return [_of_hunk(each) for each in hunks]


def _of_passage(passage: Passage) -> Stretch:
    return Stretch([f"{each}\n" for each in passage.old], [f"{each}\n" for each in passage.new])


def _of_hunk(hunk: Hunk) -> Stretch:
    old: list[str] = []
    new: list[str] = []
    sides = {"-": [old], "+": [new], " ": [old, new]}
    last: list[list[str]] = []
    for line in hunk:
        if line.line_type == "\\":  # No newline at end of file
            for side in last:
                side[-1] = side[-1].removesuffix("\n")
        last = sides.get(line.line_type, [])
        for side in last:
            side.append(line.value)
    # An empty side is numbered by the line before it.
    return Stretch(old, new, hunk.source_start + (not old), hunk.target_start + (not new))
