"""An agent's settings file, of which everything but our entries is written back as it was read."""

import json
import re
from collections.abc import MutableMapping
from pathlib import Path
from typing import Any

import tomlkit

from rabisite.host.install.profile import replace_file
from rabisite.runtime.datadir import StartError

Table = MutableMapping[str, Any]

_BOM = "\ufeff"


class SettingsFile:
    def __init__(self, path: Path) -> None:
        self.path, self._is_toml = path, path.suffix == ".toml"
        try:
            self._text = path.read_bytes().decode() if path.exists() else ""
            self.root: Table = self._parsed()
        except OSError as error:
            raise StartError(f"Cannot read {path} ({error.strerror}). Nothing was changed.") from None
        except (ValueError, RecursionError, tomlkit.exceptions.TOMLKitError) as error:
            raise self.mistake(f"is not valid {path.suffix[1:].upper()} in UTF-8 ({error})") from None
        if not isinstance(self.root, dict):
            raise self.mistake("does not hold a JSON object")

    def mistake(self, what: str) -> StartError:
        return StartError(f"{self.path} {what}. Nothing was changed.")

    def table(self, name: str) -> Table:
        """It is made if it is missing, and dropped again by `save` if it stays empty."""
        if name not in self.root:
            self.root[name] = tomlkit.table(is_super_table=True) if self._is_toml else {}
        if not isinstance(found := self.root[name], MutableMapping):
            raise self.mistake(f"has something else than a table at {name}")
        return found

    def save(self, *tables: str) -> None:
        before = self._parsed()
        for name in tables:
            if name in self.root and not self.root[name] and before.get(name) != {}:
                del self.root[name]
        if self.root == before:
            return
        text = tomlkit.dumps(self.root) if self._is_toml else self._as_json()
        text = text.replace("\r\n", "\n").rstrip("\n") + "\n"
        text = _BOM * self._text.startswith(_BOM) + (text.replace("\n", "\r\n") if "\r\n" in self._text else text)
        file = self.path.resolve()  # It may be a link into the user's dotfiles.
        file.parent.mkdir(parents=True, exist_ok=True)
        replace_file(
            file, text.encode(errors="backslashreplace"), file.stat().st_mode & 0o777 if file.exists() else 0o600
        )

    def _parsed(self) -> Any:
        text = self._text.removeprefix(_BOM)
        return tomlkit.parse(text) if self._is_toml else json.loads(text.strip() or "{}")

    def _as_json(self) -> str:
        indent = re.search(r"\n([ \t]+)", self._text)
        return json.dumps(self.root, indent=indent[1] if indent else 2, ensure_ascii=False)
