"""The product's settings, on a throw-away data folder and home, and with none of the caller's own variables."""

import atexit
import os
import shutil
import tempfile
from pathlib import Path

import polib

from tests.support import databases

# No test may read the developer's own agents or git settings, nor depend on them.
_OWN_FOLDERS = ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME")


def _throw_away_folder():
    folder = tempfile.mkdtemp(prefix="rabisite-tests-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


for _name in [name for name in os.environ if name.startswith("RABISITE_") or name in _OWN_FOLDERS]:
    del os.environ[_name]
os.environ["HOME"] = os.environ["USERPROFILE"] = _throw_away_folder()
os.environ["RABISITE_DATA_DIR"] = _throw_away_folder()
if databases.ON_POSTGRES:
    os.environ["RABISITE_DATABASE_URL"] = databases.postgres().url()

# Installing compiles them too, but only as they were then.
for _source in Path(__file__).parents[1].glob("rabisite/locale/*/*/*.po"):
    polib.pofile(str(_source)).save_as_mofile(str(_source.with_suffix(".mo")))

from rabisite.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]  # The real one is slow on purpose.

if not databases.ON_POSTGRES:  # In memory, a read on one thread fails while another thread writes.
    DATABASES["default"]["TEST"] = {"NAME": str(DATA_DIR / "test.sqlite3")}  # noqa: F405
