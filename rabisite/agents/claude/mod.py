"""rabisite's mod, which Claude Code loads unasked from its `skills` folder.

A mod can import only its own files, so those of `plugin/` are copied there.
"""

import base64
import contextlib
import json
import shutil
from pathlib import Path

import msgspec

from rabisite.runtime import files, own_program, pictures
from rabisite.runtime.datadir import StartError
from rabisite.sessions.steering import Prompt

_MENTION_LIMIT = 256 * 1024  # Claude Code silently leaves a larger file out.
_MARK = "// Written by rabisite."
_SETTINGS_FILE = "hooks/settings.js"
_MANIFEST = {"name": "rabisite", "version": "1.0.0", "description": "Lets rabisite reply to and stop this session."}
_COMMAND = """\
---
description: A message with pictures, from rabisite
disable-model-invocation: true
---
$ARGUMENTS
"""


def folder_in(home: Path) -> Path:
    return home / "skills" / "rabisite"


def files_for(site_folder: Path) -> dict[str, bytes]:
    """By their paths in its folder. The manifest is last, since that has it loaded."""
    settings = [
        f"{_MARK} `rabisite install-agent claude --remove` takes this folder out.",
        f"export const PROGRAM = {json.dumps(own_program.words())};",
        f"export const DATA_DIR = {json.dumps(str(site_folder))};\n",
    ]
    found = {_SETTINGS_FILE: "\n".join(settings).encode()}
    for source in sorted(Path(__file__).with_name("plugin").glob("*.js")):
        found[f"hooks/{source.name}"] = source.read_bytes()
    return found | {
        "hooks/hooks.json": json.dumps({"modules": ["./register.js"]}).encode(),
        "commands/reply.md": _COMMAND.encode(),
        ".claude-plugin/plugin.json": json.dumps(_MANIFEST).encode(),
    }


def is_current(home: Path, site_folder: Path) -> bool:
    return all(_content_of(home, name) == wanted for name, wanted in files_for(site_folder).items())


def check_room(home: Path) -> None:
    folder = folder_in(home)
    if any(folder.glob("*")) and not _is_ours(home):
        raise StartError(f"{folder} was not written by rabisite. Nothing was changed.")


def install(home: Path, site_folder: Path) -> None:
    for name, wanted in files_for(site_folder).items():
        if _content_of(home, name) != wanted:
            file = folder_in(home) / name
            file.parent.mkdir(parents=True, exist_ok=True)
            files.replace_file(file, wanted)


def remove(home: Path) -> bool:
    """Returns whether it was there."""
    if not _is_ours(home):
        return False
    shutil.rmtree(folder_in(home))
    with contextlib.suppress(OSError):  # The user has skills of their own.
        folder_in(home).parent.rmdir()
    return True


def with_small_pictures(prompt: Prompt) -> Prompt:
    fitted = (pictures.fitted(base64.b64decode(each.data), _MENTION_LIMIT, each.name) for each in prompt.pictures)
    return msgspec.structs.replace(prompt, pictures=tuple(filter(None, fitted)))


def _is_ours(home: Path) -> bool:
    return _content_of(home, _SETTINGS_FILE).startswith(_MARK.encode())


def _content_of(home: Path, name: str) -> bytes:
    with contextlib.suppress(OSError):
        return (folder_in(home) / name).read_bytes()
    return b""
