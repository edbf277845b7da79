"""What is logged. The file has no exception's own message, since that may quote a plan, a prompt or a secret."""

import logging
import time
import traceback
from logging.handlers import RotatingFileHandler
from pathlib import Path

from django.core.exceptions import RequestAborted

from rabisite.runtime import outages

_OWN = ("rabisite", "plans", "recap", "speech", "django.request")
_FILE_BYTES, _OLD_FILES = 1024 * 1024, 4
_REPEAT_SECONDS = 60


class OutageFilter(logging.Filter):
    """A full disk or a missing database fails every task and request. That is one line a minute."""

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if getattr(record, "status_code", 0) in (502, 503) and not record.exc_info:
            return False  # The site chose that answer: speech is not installed, or an outage has been logged.
        if record.name == "asyncio" and "RedisChannelLayer" in str(record.msg):
            return False  # channels_redis leaves a task behind when Redis stops. `peers.py` logs that outage.
        if record.exc_info and isinstance(record.exc_info[1], RequestAborted):
            return False  # A browser left just as its request was cancelled, and Django leaves that task behind.
        # No `translation.override` here. asyncio logs from finalisers, and Python 3.11 can crash when a context
        # variable is set during garbage collection: https://github.com/python/cpython/issues/148891
        outage = getattr(record, "outage", "") or outages.in_english(record.exc_info[1] if record.exc_info else None)
        if not outage:
            return True
        record.msg, record.args, record.exc_info, record.outage = outage, (), None, outage
        if time.monotonic() - self._said.get(outage, -_REPEAT_SECONDS) < _REPEAT_SECONDS:
            return False
        self._said[outage] = time.monotonic()
        return True


class WithoutContent(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        message = record.getMessage() if record.name.startswith(_OWN) else str(record.msg).partition("\n")[0]
        lines = [f"{self.formatTime(record)} {record.levelname} {record.name}: {message[:500]!r}"]
        error = record.exc_info[1] if record.exc_info else None
        while error and len(lines) < 200:
            frames = traceback.extract_tb(error.__traceback__)
            lines += [
                f"  {type(error).__name__}",
                *(f"    {each.filename}:{each.lineno} {each.name}" for each in frames),
            ]
            error = error.exceptions[0] if isinstance(error, BaseExceptionGroup) else error.__cause__
        return "\n".join(lines)


class _File(RotatingFileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, the console has the line."""


def keep_in(file: Path) -> None:
    file.parent.mkdir(exist_ok=True)
    handler = _File(file, maxBytes=_FILE_BYTES, backupCount=_OLD_FILES, encoding="utf-8", delay=True)
    handler.setFormatter(WithoutContent())
    handler.addFilter(OutageFilter())
    logging.getLogger().addHandler(handler)
