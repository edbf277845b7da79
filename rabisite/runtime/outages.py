"""Failures that are the machine's and not the site's, in words that say what to do."""

import errno
import sqlite3
import time

from django.db import DatabaseError, InterfaceError, OperationalError
from django.utils.translation import gettext, gettext_noop

FULL = gettext_noop("The disk is full, or cannot be written to. Free some space, and rabisite goes on by itself.")
DAMAGED = gettext_noop(
    "The database is damaged. Stop rabisite, and run `rabisite restore`, which lists the daily backups."
)

_DISK_FULL, _CORRUPTED = "53100", ("XX001", "XX002")  # in PostgreSQL
_FULL_SECONDS = 30  # The lease is written more often, so a disk that stays full fails again within this time.

_full_until = 0.0
_has_met_damage = False


def note(error: BaseException) -> None:
    """Most failures are a background job's, which has no page to show them on."""
    global _full_until
    if is_full_disk(error):
        _full_until = time.monotonic() + _FULL_SECONDS
    elif is_damage(error):
        note_damage()


def note_damage() -> None:
    """It lasts, because only a restore mends it, and that needs the site stopped."""
    global _has_met_damage
    _has_met_damage = True


def has_met_damage() -> bool:
    return _has_met_damage


def has_just_been_full() -> bool:
    return time.monotonic() < _full_until


def is_damage(error: BaseException) -> bool:
    cause = error.__cause__ if isinstance(error, DatabaseError) else error
    code = getattr(cause, "sqlite_errorcode", 0) & 0xFF  # The upper bytes only say which part is damaged.
    return code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB) or getattr(cause, "sqlstate", "") in _CORRUPTED


def is_full_disk(error: BaseException) -> bool:
    if isinstance(error, OperationalError):
        is_sqlites = "disk is full" in str(error) or "disk I/O error" in str(error)
        return is_sqlites or getattr(error.__cause__, "sqlstate", "") == _DISK_FULL
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EFBIG)


def is_busy(error: BaseException) -> bool:
    """Another writer kept the database for too long. The transaction never began."""
    return isinstance(error, OperationalError) and "database is locked" in str(error)


def explain(error: BaseException | None) -> str:
    """In the active language. Empty for any other failure."""
    words = in_english(error)
    return words and gettext(words)


def in_english(error: BaseException | None) -> str:
    if isinstance(error, BaseExceptionGroup):
        return next(filter(None, map(in_english, error.exceptions)), "")
    if error and is_full_disk(error):
        return FULL
    if error and is_damage(error):
        return DAMAGED
    if error and is_busy(error):
        return gettext_noop("The database is busy with other writes. Try again in a moment.")
    # SQLite calls a mistake in a query operational too. Only PostgreSQL's errors have a state.
    if isinstance(error, OperationalError | InterfaceError) and hasattr(error.__cause__, "sqlstate"):
        return gettext_noop("The database cannot be reached. rabisite goes on by itself when it is back.")
    return ""
