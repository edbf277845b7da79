"""Rows in columns, for a terminal."""

from collections.abc import Container, Sequence


def as_text(rows: Sequence[Sequence[str]], figures: Container[int] = ()) -> str:
    """The columns at the places `figures` are aligned on the right."""
    cells = [list(map(_printable, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = []
    for row in cells:
        padded = (
            cell.rjust(widths[place]) if place in figures else cell.ljust(widths[place])
            for place, cell in enumerate(row)
        )
        lines.append("  ".join(padded).rstrip())
    return "\n".join(lines)


def _printable(text: str) -> str:
    """A terminal would act on control characters."""
    return "".join(each if each.isprintable() else " " for each in text)
