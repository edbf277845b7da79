"""What Claude Code's own tools do with their arguments. Pure."""

from typing import Any

from rabisite.runtime.strings import Json
from rabisite.sessions.asks import Effects
from rabisite.sessions.edits import Replace, Replacement, WriteCell

_OF_A_REPLACEMENT = {"old_string", "new_string", "replace_all"}


def of(tool: str, given: Json) -> Effects | None:
    """None where the usual names say all."""
    match tool, given:
        case "Edit", {"file_path": str(path)}:
            return _of_an_edit(path, given)
        case "MultiEdit", {"file_path": str(path), "edits": [*edits]}:
            return _of_several_edits(path, edits)
        case "NotebookEdit", {"notebook_path": str(path), "new_source": str(source)}:
            return _of_a_cell(path, source, given)
    return None


def _of_an_edit(path: str, given: Json) -> Effects:
    replacement = _replacement(given)
    if replacement is None:
        return Effects()
    expressed = ["file_path", "old_string", "new_string"]
    if not replacement.is_everywhere:
        expressed.append("replace_all")
    return Effects((Replace((replacement,), path=path),), tuple(expressed))


def _of_several_edits(path: str, edits: list[Any]) -> Effects:
    replacements = tuple(filter(None, map(_replacement, edits)))
    if len(replacements) < len(edits) or any(each.keys() - _OF_A_REPLACEMENT for each in edits):
        return Effects()
    return Effects((Replace(replacements, path=path),), ("file_path", "edits"))


def _replacement(given: Any) -> Replacement | None:
    match given:
        case {"old_string": str(old), "new_string": str(new)} if isinstance(given.get("replace_all", False), bool):
            # When it deletes text at the end of a line, it deletes the line break too.
            takes_line_break = not new and not old.endswith("\n")
            return Replacement(old, new, given.get("replace_all", False), takes_line_break)
    return None


def _of_a_cell(path: str, source: str, given: Json) -> Effects:
    expressed = ("notebook_path", "new_source")
    match given.get("edit_mode", "replace"), given.get("cell_id"):
        case "insert", _:
            return Effects((WriteCell(source, path=path),), expressed)
        case "replace", str(cell_id) if cell_id:
            return Effects((WriteCell(source, cell_id, path=path),), expressed)
        case "delete", str(cell_id) if cell_id:
            return Effects((WriteCell("", cell_id, path=path),), expressed)
    return Effects()
