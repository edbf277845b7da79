"""What Codex's patches and commands do. Pure."""

from pathlib import PureWindowsPath

from rabisite.agents.shared import patch_text
from rabisite.agents.shared.records import text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.asks import Effects
from rabisite.sessions.edits import Delete, Edit, Patch, Write


def of_changes(changes: list[Json]) -> Effects:
    """As its server lists them."""
    edits = tuple(filter(None, map(_edit_of, changes)))
    if len(edits) < len(changes):
        return Effects()
    return Effects(edits, ("file_path", "patch"))


def of_a_hook(tool: str, given: Json, cwd: str) -> Effects | None:
    """A hook has the patch in `command`, and calls every shell Bash."""
    if tool == "apply_patch" and (edits := patch_text.edits_in(text_at(given, "command"))):
        return Effects(edits, ("command",))
    if tool == "Bash" and PureWindowsPath(cwd).drive:
        return Effects(shell="powershell")
    return None


def _edit_of(change: Json) -> Edit | None:
    path, diff = text_at(change, "path"), text_at(change, "diff")
    # A file that is added or deleted comes as its plain content.
    match text_at(change.get("kind"), "type"):
        case "add":
            return Write(diff, path=path)
        case "delete":
            return Delete(diff, path=path)
        case "update":
            moved_to = text_at(change.get("kind"), "move_path")
            return Patch(path=path, moved_to=moved_to, diff=diff.removesuffix(f"\n\nMoved to: {moved_to}"))
    return None
