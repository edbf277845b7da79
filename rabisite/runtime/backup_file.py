"""A backup is a ZIP file that holds a SQLite database and a manifest."""

import json
import os
import zipfile
from pathlib import Path

from rabisite import __version__

MANIFEST, DATABASE = "manifest.json", "rabisite.sqlite3"
FORMAT = {"format": "rabisite-backup", "version": 1}


def pack(database: Path, file: Path) -> None:
    """`file` appears whole or not at all. The draft is written beside `database`, which must be on the same disk."""
    draft = database.with_name("draft")
    draft.touch(mode=0o600)
    with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(MANIFEST, json.dumps(FORMAT | {"rabisite": __version__}))
        archive.write(database, DATABASE)
    with draft.open("rb+") as written:
        os.fsync(written.fileno())
    draft.replace(file)
