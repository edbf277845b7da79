"""What OpenCode's own tools do with their arguments. Pure."""

from msgspec.structs import replace

from rabisite.agents.shared import patch_text
from rabisite.agents.shared.records import blocks_in, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.asks import Effects
from rabisite.sessions.edits import Patch, Replace, Replacement, Write

_OF_THE_DIALOG = ("filepath", "diff", "files")


def of(permission: str, given: Json, metadata: Json) -> Effects | None:
    """Its own diff leaves out the indentation that all lines share, so the call's arguments come first."""
    if permission == "external_directory" and "command" in given:
        return Effects(expressed=("directories", "patterns"), shell="posix")  # The reason names them.
    if permission != "edit":  # All tools that write ask for this one.
        return None
    path, diff = text_at(metadata, "filepath") or text_at(given, "filePath"), text_at(metadata, "diff")
    match given:
        case {"patchText": str(text)}:
            return _of_a_patch(text, blocks_in(metadata.get("files")))
        case {"filePath": str(), "oldString": str(old), "newString": str(new)}:
            is_everywhere = bool(given.get("replaceAll"))
            expressed = [*_OF_THE_DIALOG, "file_path", "old_string", "new_string"]
            if not is_everywhere:
                expressed.append("replace_all")
            edit = Replace((Replacement(old, new, is_everywhere),), path=path, diff=diff)
            return Effects((edit,), tuple(expressed), is_worked_out=True)
        case {"filePath": str(), "content": str(content)}:
            return Effects((Write(content, path=path, diff=diff),), (*_OF_THE_DIALOG, "file_path", "content"))
    if path and diff and "files" not in metadata:
        return Effects((Patch(path=path, diff=diff),), _OF_THE_DIALOG)
    return Effects()


def _of_a_patch(text: str, files: list[Json]) -> Effects:
    edits = patch_text.edits_in(text)
    if not edits or len(edits) != len(files):
        return Effects()
    # OpenCode has worked out where each path leads.
    placed = tuple(
        replace(edit, path=text_at(file, "filePath"), moved_to=text_at(file, "movePath"), diff=text_at(file, "patch"))
        for edit, file in zip(edits, files, strict=True)
    )
    return Effects(placed, (*_OF_THE_DIALOG, "patchText"), is_worked_out=True)
