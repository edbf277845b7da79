"""The one file that rabisite puts into OpenCode's config folder.

It only loads `plugin/main.js` from this installation. So an upgrade needs no new file,
and once rabisite is deleted it does nothing.
"""

import contextlib
import json
import os
import re
import shutil
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from rabisite.agents.opencode import database, notes
from rabisite.manager import key_of
from rabisite.runtime import cleaning, files, own_program
from rabisite.runtime.datadir import StartError
from rabisite.sessions.local.installing import Copies, Installation, Installed

_MARK = "// Written by rabisite."
_SETTINGS = re.compile(r"^const settings = (.*);$", re.MULTILINE)
_TEMPLATE = """\
%(mark)s `rabisite install-agent opencode --remove` takes it out.
const settings = %(settings)s;

export const Rabisite = async (input) => {
  try {
    return (await import(settings.plugin)).start(input, settings);
  } catch {
    return {};
  }
};
"""


class PluginFile(Installation):
    def usual_home(self) -> Path:
        """OpenCode reads this folder on every system, whatever OPENCODE_CONFIG_DIR adds."""
        above = cleaning.path(os.environ.get("XDG_CONFIG_HOME", "")) or "~/.config"
        return Path(above, "opencode").expanduser().resolve()

    def files_of(self, home: Path) -> list[Path]:
        return [_file_in(home)]

    def first_step(self) -> str:
        return _("Start OpenCode again.")

    def read(self, home: Path) -> Installed:
        text = _text_in(home)
        site_folder = _site_folder_in(text)
        wanted = _text_for(site_folder or settings.DATA_DIR)
        return Installed(
            site_folder,
            has_tools=site_folder is not None,  # The plugin adds them.
            is_current=text == wanted,
            edition=key_of(wanted),
        )

    def install(self, home: Path, site_folder: Path) -> Copies:
        file, text, wanted = _file_in(home), _text_in(home), _text_for(site_folder)
        if text.strip() and not text.startswith(_MARK):
            raise StartError(f"{file} was not written by rabisite. Nothing was changed.")
        if text != wanted and (copy := files.replace_keeping_a_copy(file, wanted.encode())):
            return {file: copy}
        return {}

    def remove(self, home: Path) -> tuple[bool, Copies]:
        if not _text_in(home).startswith(_MARK):
            return False, {}
        _file_in(home).unlink()
        shutil.rmtree(notes.folder_beside(database.usual_path()), ignore_errors=True)
        return True, {}


def _file_in(home: Path) -> Path:
    return home / "plugins" / "rabisite.js"


def _text_in(home: Path) -> str:
    with files.plain_errors(home), contextlib.suppress(FileNotFoundError):
        return _file_in(home).read_text(encoding="utf-8-sig", errors="replace")
    return ""


def _text_for(site_folder: Path) -> str:
    values = {
        "plugin": (Path(__file__).resolve().parent / "plugin" / "main.js").as_uri(),
        "program": own_program.words(),
        "dataDir": str(site_folder),
    }
    return _TEMPLATE % {"mark": _MARK, "settings": json.dumps(values)}


def _site_folder_in(text: str) -> Path | None:
    if line := _SETTINGS.search(text):
        with contextlib.suppress(ValueError, LookupError, TypeError):
            return Path(json.loads(line[1])["dataDir"])
    return None
