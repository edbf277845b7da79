"""Form fields for the lists inside a plan, typed as plain lines."""

import re
from collections.abc import Sequence
from itertools import count
from typing import Any

from django import forms

from rabisite.runtime import cleaning

_BREAK = " ⏎ "  # stands for a line break inside an item


class Prose(forms.CharField):
    def __init__(self, label: Any, help_text: Any = "", max_length: int | None = 8000) -> None:
        widget = forms.Textarea({"rows": 2, "class": "vLargeTextField"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget, max_length=max_length)
        self.widget.attrs.pop("maxlength", None)  # A browser would cut pasted text off in silence.

    def to_python(self, value: Any) -> Any:
        return cleaning.lines(str(value or ""))

    def has_changed(self, initial: Any, data: Any) -> bool:
        """Compared as typed, so that a value which lines cannot express is kept until it is edited."""
        return cleaning.lines(str(self.prepare_value(initial) or "")) != cleaning.lines(data or "")


class Lines(Prose):
    """A list, an item a line. An item whose text is untouched stays as it is stored, with all that is not shown."""

    stored: Sequence[Any] = ()
    has_sublines = False  # A line that starts with - belongs to the item above.

    def __init__(self, label: Any, help_text: Any) -> None:
        super().__init__(label, help_text, max_length=None)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(self.text_of, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Any]:
        blocks: list[str] = []
        for line in filter(None, map(str.strip, super().clean(value).split("\n"))):
            if blocks and self.has_sublines and line[0] in "-－":
                blocks[-1] += f"\n- {line[1:].strip()}"
            else:
                blocks.append(line)
        untouched = {self.text_of(item).strip(): item for item in self.stored}
        return [untouched.pop(block, None) or self.item_of(*map(_with_breaks, block.split("\n- "))) for block in blocks]

    def text_of(self, item: Any) -> str:
        return "\n- ".join(line.replace("\n", _BREAK) for line in self.lines_of(item))

    def lines_of(self, item: Any) -> list[str]:
        return [str(item)]

    def item_of(self, line: str, *sublines: str) -> Any:
        return line


def _with_breaks(line: str) -> str:
    return line.replace(_BREAK, "\n")


class Table(Lines):
    """Objects, with ` | ` between the columns. The last column may contain one."""

    def __init__(self, label: Any, help_text: Any, columns: Sequence[str]) -> None:
        super().__init__(label, help_text)
        self.columns = columns

    def lines_of(self, item: Any) -> list[str]:
        return [" | ".join(item.get(column, "") for column in self.columns)]

    def item_of(self, line: str, *sublines: str) -> Any:
        cells = re.split("[|｜]", line, maxsplit=len(self.columns) - 1)
        return dict(zip(self.columns, map(str.strip, cells), strict=False))


class Commands(Lines):
    """A command can hold any character, so its purpose has a line of its own."""

    has_sublines = True

    def lines_of(self, item: Any) -> list[str]:
        return [item.get("command", ""), *filter(None, [item.get("purpose")])]

    def item_of(self, line: str, *sublines: str) -> Any:
        return {"command": line, "purpose": " ".join(sublines)}


class Questions(Lines):
    has_sublines = True

    def clean(self, value: Any) -> list[Any]:
        questions = super().clean(value)
        taken = {each.get("id") for each in questions}
        free_ids = (name for number in count(1) if (name := f"question-{number}") not in taken)
        return [each if "id" in each else each | {"id": next(free_ids)} for each in questions]

    def lines_of(self, item: Any) -> list[str]:
        return [item["prompt"], *(option.get("label", "") for option in item.get("options", []))]

    def item_of(self, line: str, *sublines: str) -> Any:
        options = [{"id": f"option-{number}", "label": label} for number, label in enumerate(sublines, 1)]
        return {"prompt": line, "options": options}


class Tags(forms.CharField):
    def prepare_value(self, value: Any) -> Any:
        return ", ".join(value) if isinstance(value, list) else value

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(self.prepare_value(initial), data)

    def clean(self, value: Any) -> list[str]:
        return [tag.strip() for tag in re.split("[,，、;；]", super().clean(value)) if tag.strip()]


class _ManyFiles(forms.FileInput):
    allow_multiple_selected = True


class Uploads(forms.FileField):
    widget = _ManyFiles

    def clean(self, data: Any, initial: Any = None) -> list[Any]:
        clean_one = super().clean
        return [clean_one(each, initial) for each in data or []]
