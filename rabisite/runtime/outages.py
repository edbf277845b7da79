"""Failures that are the machine's and not the site's, in words that say what to do."""

import errno

from django.db import InterfaceError, OperationalError
from django.utils.translation import gettext, gettext_noop

_DISK_FULL = "53100"  # in PostgreSQL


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
        return gettext_noop(
            "The disk is full, or cannot be written to. Free some space, and rabisite goes on by itself."
        )
    if error and is_busy(error):
        return gettext_noop("The database is busy with other writes. Try again in a moment.")
    # SQLite calls a mistake in a query operational too. Only PostgreSQL's errors have a state.
    if isinstance(error, OperationalError | InterfaceError) and hasattr(error.__cause__, "sqlstate"):
        return gettext_noop("The database cannot be reached. rabisite goes on by itself when it is back.")
    return ""
