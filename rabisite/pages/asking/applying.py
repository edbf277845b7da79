"""What a file's text would be after an edit. Pure."""

import json
import re
from collections.abc import Sequence

from django.utils.translation import gettext as _

from rabisite.machine.texts import SIZE_LIMIT
from rabisite.pages.asking import stretches
from rabisite.sessions.edits import Insert, Passage, Patch, Replace, ReplaceLines, Replacement

_BOM = "\ufeff"
_BARE_BREAK = re.compile(r"(?<!\r)\n")
_SEARCH_LIMIT = 50 * SIZE_LIMIT  # characters, for all parts of one edit


class DoesNotFit(Exception):
    """The agent may still find a place for the edit, by rules of its own. The message says what is wrong."""


def has_crlf(text: str) -> bool:
    """Whether all of its lines end so."""
    return "\r\n" in text and not _BARE_BREAK.search(text)


def applied(edit: Replace | ReplaceLines | Insert | Patch, text: str) -> str:
    if isinstance(edit, Patch):
        return _patched(edit.diff, text)
    # Agents match without the BOM and the kind of line break, and keep both.
    body = text.removeprefix(_BOM)
    bom = text[: len(text) - len(body)]
    if has_crlf(body):
        return bom + _BARE_BREAK.sub("\r\n", _edited(edit, body.replace("\r\n", "\n")))
    return bom + _edited(edit, body)


def source_of_cell(notebook: str, cell_id: str) -> str:
    try:
        cells = json.loads(notebook)["cells"]
        # A cell that has no id goes by its place.
        named = {f"cell-{place}": each for place, each in enumerate(cells)}
        named |= {each["id"]: each for each in reversed(cells) if "id" in each}
        return "".join(named[cell_id]["source"])
    except (ValueError, LookupError, TypeError, RecursionError):
        raise DoesNotFit(_("The notebook has no such cell.")) from None


def _edited(edit: Replace | ReplaceLines | Insert, text: str) -> str:
    if isinstance(edit, Insert):
        return _inserted(edit, text)
    if isinstance(edit, ReplaceLines):
        return _with_passages(edit.passages, text)
    for replacement in edit.replacements:
        if len(text) * len(edit.replacements) > _SEARCH_LIMIT:
            raise _too_large()
        text = _replaced(replacement, text)
    return text


def _replaced(replacement: Replacement, text: str) -> str:
    old, new = replacement.old, replacement.new
    if not (old or text):  # That is how a file is begun.
        return new
    if not old or old not in text:
        raise _not_found()
    if not replacement.is_everywhere and text.find(old) != text.rfind(old):
        raise DoesNotFit(_("The old text is in the file more than once."))
    if replacement.takes_line_break and f"{old}\n" in text:
        old += "\n"
    if text.count(old) * len(new) > SIZE_LIMIT:
        raise _too_large()
    return text.replace(old, new)


def _inserted(edit: Insert, text: str) -> str:
    lines = text.split("\n")
    if not 0 <= edit.after_line <= len(lines):
        raise DoesNotFit(_("The file has no such line."))
    lines.insert(edit.after_line, edit.text)
    return "\n".join(lines)


def _with_passages(passages: Sequence[Passage], text: str) -> str:
    if not passages:
        return text
    # With a line break on both sides of every line, a search finds only whole lines.
    text = _framed([each.removesuffix("\n") for each in stretches.lines_in(text)])
    kept, appended = [], []
    copied = searched = 0
    for passage in passages:
        if passage.anchor:
            searched = _find([passage.anchor], text, searched) + len(passage.anchor) + 1
        if not passage.old:
            appended += [f"{each}\n" for each in passage.new]
            continue
        length = len(_framed(passage.old))
        if passage.is_at_end:
            searched = max(searched, len(text) - length)
        start = _find(passage.old, text, searched)
        kept += [text[copied:start], _framed(passage.new)[:-1]]
        copied = searched = start + length - 1
    return "".join([*kept, text[copied:], *appended])[1:]


def _framed(lines: Sequence[str]) -> str:
    return "\n".join(["", *lines, ""])


def _find(lines: Sequence[str], text: str, start: int) -> int:
    found = text.find(_framed(lines), start)
    if found < 0:
        raise _not_found()
    return found


def _patched(diff: str, text: str) -> str:
    hunks = stretches.of_diff(diff)
    if hunks is None:
        raise _not_found()
    lines = stretches.lines_in(text)
    result: list[str] = []
    copied = 0
    for hunk in hunks:
        start = (hunk.old_start or 1) - 1
        end = start + len(hunk.old)
        if not copied <= start <= len(lines) or lines[start:end] != hunk.old:
            raise DoesNotFit(_("The file does not have the old text at these lines."))
        result += [*lines[copied:start], *hunk.new]
        copied = end
    return "".join(result + lines[copied:])


def _not_found() -> DoesNotFit:
    return DoesNotFit(_("The file does not have the old text exactly."))


def _too_large() -> DoesNotFit:
    return DoesNotFit(_("The file is too large to compare."))
