"""What can truly be said of an edit, from its file where that can be read and else from its arguments. Pure."""

from dataclasses import dataclass, field

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from rabisite.machine.texts import FileText, State
from rabisite.pages.asking import applying, stretches
from rabisite.pages.asking.applying import DoesNotFit
from rabisite.pages.asking.stretches import Stretch
from rabisite.sessions.edits import Delete, Edit, Patch, Write, WriteCell

_OBSTACLES = {
    State.NOT_UTF_8: gettext_lazy("The file is not UTF-8."),
    State.BINARY: gettext_lazy("The file is binary."),
    State.TOO_LARGE: gettext_lazy("The file is too large to compare."),
    State.MISSING: gettext_lazy("The file does not exist."),
    State.UNREADABLE: gettext_lazy("The file cannot be read."),
    State.ELSEWHERE: gettext_lazy("The file is not on this machine."),
}
_UNKNOWN = FileText(State.UNREADABLE)


@dataclass(frozen=True)
class Outcome:
    stretches: list[Stretch] | None  # None if it cannot be drawn.
    notes: list[str] = field(default_factory=list)
    after: FileText = _UNKNOWN  # for a later edit of the same file
    hides_a_loss: bool = False


def of(edit: Edit, file: FileText) -> Outcome:
    try:
        return _against_file(edit, file)
    except DoesNotFit as obstacle:
        return _without_file(edit, file, str(obstacle))


def _against_file(edit: Edit, file: FileText) -> Outcome:
    if isinstance(edit, Write | Delete):
        return _of_whole_file(edit, file)
    if file.state not in (State.TEXT, State.MISSING):
        raise DoesNotFit(_OBSTACLES[file.state])
    if isinstance(edit, WriteCell):
        old = edit.cell_id and applying.source_of_cell(file.text, edit.cell_id)
        return Outcome([stretches.of_fragment(old, edit.source)])
    after = applying.applied(edit, file.text)
    return Outcome([stretches.of_whole(file.text, after)], after=FileText(State.TEXT, after))


def _of_whole_file(edit: Write | Delete, file: FileText) -> Outcome:
    is_new = isinstance(edit, Write) and file.state == State.MISSING
    if not (is_new or file.state in (State.TEXT, State.NOT_UTF_8)):
        raise DoesNotFit(_OBSTACLES[file.state])
    notes = []
    if file.state == State.NOT_UTF_8:
        notes.append(str(_OBSTACLES[file.state]))
    if isinstance(edit, Delete):
        return Outcome([stretches.of_whole(file.text, "")], notes, FileText(State.MISSING))
    old, new = file.text, edit.content
    # Otherwise every line would differ, and the real changes would be lost among them.
    if applying.has_crlf(old) and "\n" in new and "\r\n" not in new:
        old = old.replace("\r\n", "\n")
        notes.append(_("The file's lines end in CRLF, and the new ones in LF."))
    elif applying.has_crlf(new) and "\n" in old and "\r\n" not in old:
        new = new.replace("\r\n", "\n")
        notes.append(_("The file's lines end in LF, and the new ones in CRLF."))
    return Outcome([stretches.of_whole(old, new)], notes, FileText(State.TEXT, edit.content))


def _without_file(edit: Edit, file: FileText, obstacle: str) -> Outcome:
    if file.state == State.MISSING:
        obstacle = str(_OBSTACLES[file.state])
    if isinstance(edit, Patch) and file.state == State.ELSEWHERE:  # It lacks nothing that the file would add.
        return Outcome(stretches.of_diff(edit.diff), after=file)
    if own := stretches.of_diff(edit.diff):
        return Outcome(own, [obstacle, _("This is the agent's own diff.")])
    given = stretches.of_arguments(edit)
    names_no_loss = isinstance(edit, Write | WriteCell) or (isinstance(edit, Delete) and not edit.content)
    if names_no_loss and file.state != State.MISSING:
        return Outcome(given, [obstacle, _("What it would remove cannot be shown.")], hides_a_loss=True)
    return Outcome(given, [obstacle, _("This compares only the arguments.")])
