"""A backup of the SQLite database each day, in the data folder. PostgreSQL has its own means."""

import asyncio
import errno
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import date, datetime
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import backup_file, options, outages, own_program, services
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.options import Between, Option

KEPT = Option(
    "daily_backups",
    3,
    Between(0, 90),
    _("Daily backups to keep"),
    _("In the data folder, under backups. 0 writes none. `rabisite restore` lists them."),
    owner_only=True,
)
options.register(options.Section("backups", _("Backups"), [KEPT], order=44))

_FIRST_SECONDS, _EVERY_SECONDS = 60, 600
_ROOM_NEEDED = 3  # times the database: its copy, the ZIP file, and room for the site to go on
_SIGN_INS = ("access_pushsubscription", "django_session", "access_signinlink")  # Their rows would let a reader in.

_failure = ""


def folder() -> Path:
    return Path(settings.DATA_DIR, "backups")


def newest_first() -> list[Path]:
    return sorted(folder().glob("daily-????-??-??.zip"), reverse=True)


def last_failure() -> str:
    return _failure


def write_if_due(today: date) -> None:
    """Older ones go only after a new one is whole, so a damaged database pushes none out."""
    source, file = services.sqlite_file(settings.DATABASES["default"]), folder() / f"daily-{today}.zip"
    if source is None or not KEPT.get() or file.exists() or outages.has_met_damage():
        return
    if shutil.disk_usage(settings.DATA_DIR).free < _ROOM_NEEDED * source.stat().st_size:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    scratch = folder() / "unfinished"
    shutil.rmtree(scratch, ignore_errors=True)  # A site that was killed leaves it behind.
    scratch.mkdir(mode=0o700, parents=True)
    try:
        _copy(source, scratch / backup_file.DATABASE)
        backup_file.pack(scratch / backup_file.DATABASE, file)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
    others = [each for each in newest_first() if each != file]
    for old in others[KEPT.get() - 1 :]:
        old.unlink()


async def run() -> None:
    global _failure
    await asyncio.sleep(_FIRST_SECONDS)
    while True:
        try:
            await in_thread(write_if_due, datetime.now(settings.LOCAL_ZONE).date())
            _failure = ""
        except (OSError, sqlite3.Error) as error:
            if outages.is_damage(error):
                outages.note_damage()
            _failure = getattr(error, "strerror", None) or str(error)
        await asyncio.sleep(_EVERY_SECONDS)


def _copy(source: Path, copy: Path) -> None:
    """SQLite does the work, so the site's threads are not held up as they would be by `rabisite backup`."""
    with closing(sqlite3.connect(source, timeout=20)) as database:
        database.execute("VACUUM INTO ?", [str(copy)])
    with closing(sqlite3.connect(copy)) as database, database:
        database.execute("PRAGMA secure_delete = ON")
        for table in _SIGN_INS:
            database.execute(f"DELETE FROM {table}")


def advice() -> str:
    """Which command brings the data back."""
    if not (daily := newest_first()):
        return f"There is no daily backup in {folder()}. Run `rabisite restore FILE` with your own."
    commands = [own_program.typed("restore", str(each)) for each in daily]
    return "\n  ".join(["Stop rabisite, and run one of these. The first has the newest daily backup:", *commands])
