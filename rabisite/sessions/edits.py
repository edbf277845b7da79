"""What a tool call would do to a file, in one shape for every agent. Pure."""

from rabisite.manager import wire


class FileEdit(wire.Wire, frozen=True, kw_only=True, tag=True):
    path: str
    moved_to: str = ""
    # The agent's own unified diff. It is drawn where the file cannot say what the edit does.
    diff: str = ""


class Replacement(wire.Wire, frozen=True):
    old: str
    new: str
    is_everywhere: bool = False
    # Where a line break follows the old text, that goes too.
    takes_line_break: bool = False


class Passage(wire.Wire, frozen=True):
    """Whole lines, without their ends. They are looked for after the passage before, and after the anchor."""

    old: tuple[str, ...] = ()
    new: tuple[str, ...] = ()
    anchor: str = ""
    is_at_end: bool = False


class Replace(FileEdit, frozen=True):
    replacements: tuple[Replacement, ...]  # Each works on the result of the one before.


class ReplaceLines(FileEdit, frozen=True):
    passages: tuple[Passage, ...]


class Patch(FileEdit, frozen=True):
    """Its `diff` is all that is known of it."""


class Write(FileEdit, frozen=True):
    content: str


class Insert(FileEdit, frozen=True):
    after_line: int
    text: str


class Delete(FileEdit, frozen=True):
    content: str = ""  # as the agent has read it


class WriteCell(FileEdit, frozen=True):
    """Of a Jupyter notebook."""

    source: str
    cell_id: str = ""  # Empty for a new cell.


Edit = Replace | ReplaceLines | Patch | Write | Insert | Delete | WriteCell
