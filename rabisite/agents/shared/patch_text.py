"""The text from `*** Begin Patch` to `*** End Patch`, in which some models write their edits. Pure."""

import re

from rabisite.sessions.edits import Delete, Edit, Passage, ReplaceLines, Write

_FILE = re.compile(r"\*\*\* (Add|Delete|Update) File: (\S(?:.*\S)?)")
_MOVE = re.compile(r"\*\*\* Move to: (\S(?:.*\S)?)")
_END_OF_FILE = "*** End of File"


class _NotUnderstood(Exception):
    pass


def edits_in(text: str) -> tuple[Edit, ...]:
    """None at all unless every line is understood. Agents forgive more, each in its own way."""
    lines = text.strip().split("\n")
    if lines[0] != "*** Begin Patch" or lines[-1] != "*** End Patch":
        return ()
    files: list[tuple[str, str, list[str]]] = []
    for line in lines[1:-1]:
        if heading := _FILE.fullmatch(line):
            files.append((heading[1], heading[2], []))
        # An agent may take an indented heading for one, where this would see an unchanged line.
        elif files and not (line[:1].isspace() and line.lstrip().startswith("*** ")):
            files[-1][2].append(line)
        else:
            return ()
    try:
        return tuple(_edit_of(*each) for each in files)
    except _NotUnderstood:
        return ()


def _edit_of(verb: str, path: str, lines: list[str]) -> Edit:
    if verb == "Delete" and not lines:
        return Delete(path=path)
    if verb == "Add" and all(each.startswith("+") for each in lines):
        return Write("".join(f"{each[1:]}\n" for each in lines), path=path)
    if verb != "Update":
        raise _NotUnderstood
    moved_to = ""
    if lines and (move := _MOVE.fullmatch(lines[0])):
        moved_to, lines = move[1], lines[1:]
    chunks: list[list[str]] = []
    for line in lines:
        if line.startswith("@@") or not chunks:
            chunks.append([])
        chunks[-1].append(line)
    return ReplaceLines(tuple(map(_passage_of, chunks)), path=path, moved_to=moved_to)


def _passage_of(lines: list[str]) -> Passage:
    anchor = ""
    if lines[0] == "@@" or lines[0].startswith("@@ "):
        anchor, lines = lines[0][3:], lines[1:]
    is_at_end = lines[-1:] == [_END_OF_FILE]
    if is_at_end:
        lines = lines[:-1]
    if any(each[:1] not in ("", " ", "+", "-") for each in lines):
        raise _NotUnderstood
    old = tuple(each[1:] for each in lines if not each.startswith("+"))
    new = tuple(each[1:] for each in lines if not each.startswith("-"))
    return Passage(old, new, anchor, is_at_end)
