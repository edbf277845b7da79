"""An agent's settings file, of which everything but our entries is written back as it was read."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import tomlkit

from rabisite.runtime.datadir import StartError

Table = dict[str, Any]

_BOM = "\ufeff"


class SettingsFile:
    """Change `root`, which is plain data. `content` then finds a text that means exactly that."""

    def __init__(self, path: Path, table_name: str) -> None:
        self.path, self._name, self._is_toml = path, table_name, path.suffix == ".toml"
        try:
            self._original = path.read_bytes().decode() if path.exists() else ""
            self._text = self._original.removeprefix(_BOM).replace("\r\n", "\n")
            self.root: Table = self._parse(self._text)
        except OSError as error:
            raise StartError(f"Cannot read {path} ({error.strerror}). Nothing was changed.") from None
        except (ValueError, RecursionError) as error:
            raise self.mistake(f"is not valid {path.suffix[1:].upper()} in UTF-8 ({error})") from None
        if not isinstance(self.root, dict):
            raise self.mistake("does not hold a JSON object")
        self.table: Table = self.root.setdefault(table_name, {})
        if not isinstance(self.table, dict):
            raise self.mistake(f"has something else than a table at {table_name}")

    def mistake(self, what: str) -> StartError:
        return StartError(f"{self.path} {what}. Nothing was changed.")

    def content(self) -> bytes | None:
        """What to write, or None if nothing has changed."""
        if self._meaning(self.root) == self._meaning(self._parse(self._text)):
            return None
        for text in self._as_toml() if self._is_toml else self._as_json():
            with contextlib.suppress(ValueError):
                if self._meaning(self._parse(text)) == self._meaning(self.root):
                    return self._as_it_was_saved(text)
        raise self.mistake("is spelt in a way that rabisite cannot edit without touching your other settings")

    def _parse(self, text: str) -> Any:
        if self._is_toml:
            return tomllib.loads(text)
        return json.loads(text.strip() or "{}")

    def _without_empty_table(self, root: Table) -> Table:
        return {name: value for name, value in root.items() if name != self._name or value}

    def _meaning(self, root: Table) -> str:
        """Compared as text, because in Python 1 equals True, and NaN equals nothing."""
        return json.dumps(self._without_empty_table(root), sort_keys=True, default=repr)

    def _as_json(self) -> Iterator[str]:
        indent = re.search(r"\n([ \t]+)", self._text)
        root = self._without_empty_table(self.root)
        with contextlib.suppress(ValueError):  # A number such as 1e999 would come back as Infinity.
            yield json.dumps(root, indent=indent[1] if indent else 2, ensure_ascii=False, allow_nan=False)

    def _as_toml(self) -> Iterator[str]:
        """First edited in place. Beside dotted keys tomlkit misplaces a new table, so then it goes at the end."""
        before = self._parse(self._text).get(self._name, {})
        changed = {name: value for name, value in self.table.items() if repr(before.get(name)) != repr(value)}
        removed = before.keys() - self.table.keys()
        with contextlib.suppress(tomlkit.exceptions.TOMLKitError, ValueError):
            yield self._edited(changed, removed)
        with contextlib.suppress(tomlkit.exceptions.TOMLKitError, ValueError):
            rest = self._edited({}, removed | (changed.keys() & before.keys()))
            yield rest.rstrip("\n") + "\n\n" + tomlkit.dumps({self._name: changed})

    def _edited(self, changed: Table, removed: set[str]) -> str:
        document: Any = tomlkit.parse(self._text)
        for name in removed:
            del document[self._name][name]
        for name, entry in changed.items():
            table = document.setdefault(self._name, tomlkit.table(is_super_table=True))
            if isinstance(table.get(name), dict):  # The user's own keys and comments in it stay.
                table[name].update({key: value for key, value in entry.items() if table[name].get(key) != value})
            else:
                table[name] = entry
        return tomlkit.dumps(document)

    def _as_it_was_saved(self, text: str) -> bytes:
        text = text.rstrip("\n") + "\n"
        if "\r\n" in self._original:
            text = text.replace("\n", "\r\n")
        if self._original.startswith(_BOM):
            text = _BOM + text
        return text.encode(errors="backslashreplace")
