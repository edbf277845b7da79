"""One file's diff, as the page of changes draws it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from unidiff.patch import Hunk, PatchSet

from rabisite.access.policy import MIB
from rabisite.machine import diffs
from rabisite.machine.diffs import ChangedFile
from rabisite.pages import code_lines
from rabisite.pages.code_lines import DrawnLine, Line
from rabisite.pages.comparing import Effort
from rabisite.sessions.changes.stores import NoChanges, as_an_obstacle

FILES_LIMIT = 500  # on one page
LINES_LIMIT = 5000  # changed lines of one file

_OPEN_LINES_OF_A_FILE, _OPEN_LINES, _OPEN_FILES = 300, 1500, 30  # What is beyond these is folded.
_LINE_LENGTH = 2000
_KINDS = {"+": code_lines.ADDED, "-": code_lines.REMOVED, " ": code_lines.SAME}


@dataclass(frozen=True)
class DrawnFile:
    file: ChangedFile
    hunks: list[list[DrawnLine]] = field(default_factory=list)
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
    hunks = [_lines_of(hunk) for patched in PatchSet(patch) for hunk in patched]
    effort = Effort()
    return DrawnFile(file, [code_lines.draw(file.path, each, effort, _LINE_LENGTH) for each in hunks])


def _lines_of(hunk: Hunk) -> list[Line]:
    return [
        Line(_KINDS[each.line_type], each.target_line_no or each.source_line_no, each.value)
        for each in hunk
        if each.line_type in _KINDS
    ]
