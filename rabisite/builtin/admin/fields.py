"""Form fields for the lists inside a plan, typed as plain lines."""

import re
from collections.abc import Sequence
from typing import Any

from django import forms

from rabisite.runtime import cleaning


class Prose(forms.CharField):
    def __init__(self, label: Any, help_text: Any = "", rows: int = 2) -> None:
        widget = forms.Textarea({"rows": rows, "class": "vLargeTextField"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def to_python(self, value: Any) -> Any:
        return cleaning.lines(str(value or ""))

    def has_changed(self, initial: Any, data: Any) -> bool:
        """Compared as typed, so that a value which lines cannot express is kept until it is edited."""
        return cleaning.lines(str(self.prepare_value(initial) or "")) != cleaning.lines(data or "")


class Lines(Prose):
    """A list of texts, one a line."""

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(map(self.line_of, value)) if isinstance(value, list) else value

    def clean(self, value: Any) -> list[Any]:
        return [self.item_of(line.strip()) for line in super().clean(value).split("\n") if line.strip()]

    def line_of(self, item: Any) -> str:
        return str(item)

    def item_of(self, line: str) -> Any:
        return line


class Table(Lines):
    """A list of objects, one a line, with ` | ` between the columns. Only the first may contain one."""

    def __init__(self, label: Any, help_text: Any, columns: Sequence[str]) -> None:
        super().__init__(label, help_text)
        self.columns = columns

    def line_of(self, item: Any) -> str:
        return " | ".join(item.get(column, "") for column in self.columns)

    def item_of(self, line: str) -> Any:
        cells = line.replace("｜", "|").rsplit("|", len(self.columns) - 1)
        return dict(zip(self.columns, map(str.strip, cells), strict=False))


class Questions(Prose):
    """A question a line; lines that start with `-` are the options of the question above."""

    def prepare_value(self, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        blocks = ([each["prompt"], *(f"- {o.get('label', '')}" for o in each.get("options", []))] for each in value)
        return "\n".join(line for block in blocks for line in block)

    def clean(self, value: Any) -> list[Any]:
        questions: list[dict[str, Any]] = []
        for line in filter(None, map(str.strip, super().clean(value).split("\n"))):
            if questions and line[0] in "-－":
                options = questions[-1]["options"]
                options.append({"id": f"option-{len(options) + 1}", "label": line[1:].strip()})
            else:
                questions.append({"id": f"question-{len(questions) + 1}", "prompt": line, "options": []})
        return questions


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
