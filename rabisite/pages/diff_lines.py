"""One file's diff, as the page of changes draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from django.utils.safestring import SafeString
from unidiff.patch import Hunk, PatchSet

from rabisite.access.policy import MIB
from rabisite.machine import diffs
from rabisite.machine.diffs import ChangedFile
from rabisite.runtime import highlighting
from rabisite.sessions.changes.stores import NoChanges, as_an_obstacle

FILES_LIMIT = 500  # on one page
LINES_LIMIT = 5000  # changed lines of one file

_OPEN_LINES_OF_A_FILE, _OPEN_LINES, _OPEN_FILES = 300, 1500, 30  # What is beyond these is folded.
_LINE_LENGTH = 2000
_KINDS = {"+": "added", "-": "removed", " ": "same"}


@dataclass(frozen=True)
class DiffLine:
    kind: str  # added, removed or same
    number: int  # Of a removed line, the number that it had.
    markup: SafeString
    is_cut: bool


@dataclass(frozen=True)
class DrawnFile:
    file: ChangedFile
    hunks: list[list[DiffLine]] = field(default_factory=list)
    is_folded: bool = False  # It is read when it is opened.
    is_too_large: bool = False
    trouble: str = ""


def draw_first(files: Sequence[ChangedFile]) -> list[DrawnFile]:
    drawn, lines, opened = [], 0, 0
    for file in files[:FILES_LIMIT]:
        size = file.added + file.removed
        if size and (size > _OPEN_LINES_OF_A_FILE or lines + size > _OPEN_LINES or opened == _OPEN_FILES):
            drawn.append(DrawnFile(file, is_folded=True))
        else:
            drawn.append(draw(file))
            lines, opened = lines + size, opened + bool(size)
    return drawn


def draw(file: ChangedFile) -> DrawnFile:
    if not file.added + file.removed:
        return DrawnFile(file)
    if file.added + file.removed > LINES_LIMIT:
        return DrawnFile(file, is_too_large=True)
    try:
        with as_an_obstacle():
            patch = diffs.patch_of(file)
    except NoChanges as error:
        return DrawnFile(file, trouble=str(error))
    if len(patch) > MIB:
        return DrawnFile(file, is_too_large=True)
    return DrawnFile(file, [_lines_of(hunk, file.path) for patched in PatchSet(patch) for hunk in patched])


def _lines_of(hunk: Hunk, path: str) -> list[DiffLine]:
    lines = [each for each in hunk if each.line_type in _KINDS]
    texts = [each.value.removesuffix("\n").removesuffix("\r") for each in lines]
    markup: dict[int, SafeString] = {}
    for absent in ("+", "-"):  # The old side and the new one are each whole code, which their mixture is not.
        places = [place for place, each in enumerate(lines) if each.line_type != absent]
        drawn = highlighting.render(path, [texts[place][:_LINE_LENGTH] for place in places])
        markup.update(zip(places, drawn, strict=True))
    return [
        DiffLine(
            _KINDS[line.line_type],
            line.target_line_no or line.source_line_no or 0,
            markup[place],
            len(text) > _LINE_LENGTH,
        )
        for place, (line, text) in enumerate(zip(lines, texts, strict=True))
    ]
