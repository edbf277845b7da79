"""A profile of a DSH home, of which only two entries in `package.json` are ever changed."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rabisite.runtime import cleaning
from rabisite.runtime.datadir import StartError
from rabisite.runtime.files import replace_file, replace_keeping_a_copy

# What DSH itself writes at its first start.
_NEW = {
    "name": "dsh-profile-web",
    "private": True,
    "dependencies": {},
    "dsh": {"profile": {"bundles": ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]}},
}
_NEW_WORKSPACE = "packages:\n  - .\n\nnodeLinker: hoisted\nautoInstallPeers: false\n"


def locate(given: str = "") -> Path:
    """The home that DSH would use, unless one is given."""
    chosen = cleaning.path(given) or cleaning.path(os.environ.get("DSH_HOME", "")) or "~/.dsh"
    return Path(chosen).expanduser().resolve()


@dataclass
class Profile:
    folder: Path
    manifest: dict[str, Any]
    original: bytes | None

    @classmethod
    def read(cls, home: Path, name: str = "web") -> "Profile":
        folder = home / "profiles" / name
        file = folder / "package.json"
        try:
            original = file.read_bytes()
            profile = cls(folder, json.loads(original.decode("utf-8-sig")), original)
        except FileNotFoundError:
            return cls(folder, json.loads(json.dumps(_NEW)), None)
        except ValueError as error:
            raise StartError(f"{file} is not valid JSON in UTF-8 ({error}). Nothing was changed.") from None
        match profile.manifest:
            case {"dsh": {"profile": {"bundles": list()}}} if isinstance(
                profile.manifest.get("dependencies", {}), dict
            ):
                return profile
        raise StartError(f"{file} is no DSH profile: it needs a list at dsh.profile.bundles. Nothing was changed.")

    @property
    def bundles(self) -> list[str]:
        found: list[str] = self.manifest["dsh"]["profile"]["bundles"]
        return found

    def switch(self, bundle: str, *, on: bool) -> None:
        if not on:
            self.bundles[:] = [each for each in self.bundles if each != bundle]
        elif bundle not in self.bundles:
            self.bundles.append(bundle)

    def depend_on(self, name: str, source: str | None) -> None:
        if source:
            self.manifest.setdefault("dependencies", {})[name] = source
        else:
            self.manifest.get("dependencies", {}).pop(name, None)

    def save(self) -> Path | None:
        """Returns where the old file is kept, if it was changed."""
        file = self.folder / "package.json"
        try:
            text = json.dumps(self.manifest, indent=2, ensure_ascii=False, allow_nan=False) + "\n"
        except ValueError as error:
            raise StartError(f"{file} cannot be written back as it is ({error}), so it was left alone.") from None
        if self.original is None:
            self.folder.mkdir(parents=True, exist_ok=True)
            if not (workspace := self.folder / "pnpm-workspace.yaml").exists():
                workspace.write_text(_NEW_WORKSPACE, encoding="utf-8")
            replace_file(file, text.encode())
            return None
        if json.loads(self.original.decode("utf-8-sig")) == self.manifest:
            return None
        if b"\r\n" in self.original:
            text = text.replace("\n", "\r\n")
        return replace_keeping_a_copy(file, text.encode(errors="backslashreplace"))
