"""What DSH's own tools do with their arguments. Pure."""

from typing import Any

from rabisite.sessions.asks import Effects
from rabisite.sessions.edits import Insert, Replace, Replacement, Write


def of(tool: str, given: Any) -> Effects | None:
    """None where the usual names say all, as they do for `edit`, `write`, `bash` and `pwsh`."""
    if tool != "str_replace_editor":
        return None
    match given:
        case {"command": "create", "path": str(path), "file_text": str(content)}:
            return Effects((Write(content, path=path),), ("command", "path", "file_text"))
        case {"command": "insert", "path": str(path), "insert_line": int(line), "new_str": str(text)}:
            return Effects((Insert(line, text, path=path),), ("command", "path", "insert_line", "new_str"))
        case {"command": "str_replace", "path": str(path), "old_str": str(old)}:
            new = given.get("new_str", "")
            if isinstance(new, str):
                edit = Replace((Replacement(old, new),), path=path)
                return Effects((edit,), ("command", "path", "old_str", "new_str"))
    return None
