"""The edits of a request, each as a diff of its file."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

from django.utils.translation import gettext as _

from rabisite.machine.texts import FileText, State
from rabisite.pages import code_lines
from rabisite.pages.asking import hunks, naming, outcomes
from rabisite.pages.asking.hunks import Hunk
from rabisite.pages.asking.outcomes import Outcome
from rabisite.pages.code_lines import ADDED, REMOVED, DrawnLine
from rabisite.pages.comparing import Effort
from rabisite.sessions.edits import Delete, Edit, Write

# Of all files of one request. No line is ever cut, so beyond these the arguments are drawn instead.
_LINES_LIMIT, _CHARACTERS_LIMIT = 5000, 500_000
_SECONDS = 1  # After that, no further file is compared and no further line coloured.

_ELSEWHERE = FileText(State.ELSEWHERE)


@dataclass(frozen=True)
class DrawnHunk:
    skipped: int | None
    lines: list[DrawnLine]


@dataclass(frozen=True)
class FileDiff:
    verb: str
    path: str
    notes: list[str]
    hunks: list[DrawnHunk]
    added: int | None
    removed: int | None
    is_drawn: bool  # If not, its arguments must be.
    is_warning: bool


@dataclass
class _Room:
    lines: int = _LINES_LIMIT
    characters: int = _CHARACTERS_LIMIT
    effort: Effort = field(default_factory=Effort)
    began: float = field(default_factory=time.thread_time)

    @property
    def has_time(self) -> bool:
        return time.thread_time() - self.began < _SECONDS

    def take(self, found: Sequence[Hunk]) -> bool:
        lines = [line for each in found for line in each.lines]
        characters = sum(len(each.text) for each in lines)
        if len(lines) > self.lines or characters > self.characters:
            return False
        self.lines -= len(lines)
        self.characters -= characters
        return True


def draw(edits: Sequence[Edit], files: Mapping[str, FileText], cwd: str) -> list[FileDiff]:
    room = _Room()
    return [_drawn(edit, file, outcome, cwd, room) for edit, file, outcome in _in_turn(edits, files, room)]


def _in_turn(
    edits: Sequence[Edit], files: Mapping[str, FileText], room: _Room
) -> Iterator[tuple[Edit, FileText, Outcome]]:
    """Each edit meets its file as the edits before have left it."""
    now = dict(files)
    for edit in edits:
        file = now.get(edit.path, _ELSEWHERE)
        if file.text and not room.has_time:
            file = replace(file, state=State.TOO_LARGE, text="")
        outcome = outcomes.of(edit, file)
        yield edit, file, outcome
        if not files:
            continue
        now[edit.path] = outcome.after
        if edit.moved_to not in ("", edit.path):
            target = now[edit.moved_to]
            if target.state != State.MISSING:  # A move destroys the file that has its new name.
                loss = Delete(path=edit.moved_to)
                yield loss, target, outcomes.of(loss, target)
            now |= {edit.path: FileText(State.MISSING), edit.moved_to: outcome.after}


def _drawn(edit: Edit, file: FileText, outcome: Outcome, cwd: str, room: _Room) -> FileDiff:
    found = hunks.of(outcome.stretches or [], room.effort)
    notes = list(outcome.notes)
    if file.link_target:
        notes.insert(0, _("It is a link to %(path)s.") % {"path": file.link_target})
    has_room = room.take(found)
    if not has_room:
        notes.append(_("This file's diff is too large to show."))
    elif outcome.stretches is not None and not (found or notes or edit.moved_to):
        notes.append(_("No line changes."))
    kinds = [line.kind for each in found for line in each.lines]
    is_understood = outcome.stretches is not None
    return FileDiff(
        verb=_verb_of(edit, file),
        path=naming.paths_of(edit, cwd),
        notes=notes,
        hunks=_marked_up(edit.path, found, room) if has_room else [],
        added=kinds.count(ADDED) if is_understood else None,
        removed=kinds.count(REMOVED) if is_understood and not outcome.hides_a_loss else None,
        is_drawn=has_room and is_understood,
        is_warning=outcome.hides_a_loss or not has_room or bool(file.link_target),
    )


def _verb_of(edit: Edit, file: FileText) -> str:
    if isinstance(edit, Write) and file.state == State.MISSING:
        return _("Create")
    if isinstance(edit, Write) and file.version:
        return _("Overwrite")
    return naming.verb_of(edit)


def _marked_up(path: str, found: Sequence[Hunk], room: _Room) -> list[DrawnHunk]:
    drawn = []
    for hunk in found:
        if not room.has_time:
            path = ""  # It names no language.
        drawn.append(DrawnHunk(hunk.skipped, code_lines.draw(path, hunk.lines, room.effort)))
    return drawn
