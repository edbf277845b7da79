"""An edit in a word, and its file in a short path. Pure."""

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from rabisite.sessions import subjects
from rabisite.sessions.edits import Delete, Edit, Write


def verb_of(edit: Edit) -> str:
    if edit.moved_to:
        return _("Move")
    if isinstance(edit, Write):
        return _("Write")
    if isinstance(edit, Delete):
        return _("Delete")
    return _("Edit")


def verb_of_several(count: int) -> str:
    return ngettext("Change %(count)s file", "Change %(count)s files", count) % {"count": count}


def paths_of(edit: Edit, cwd: str) -> str:
    return " → ".join(subjects.relative_to(cwd, each) for each in (edit.path, edit.moved_to) if each)
