"""Waiting on the site, through any restart of it."""

import json
import os
import time
from typing import Any

from rabisite.clients import dialogs, posting, site_access

_PAUSE_SECONDS = 1
_SLACK_SECONDS = 10


def to_raise(data_dir: str, path: str, content: bytes) -> tuple[dict[str, str], bytes]:
    """Post a request until the site has it. Its name makes every try the same request."""
    path += f"&name={os.urandom(16).hex()}"
    while True:
        try:
            return posting.post(*site_access.site(data_dir), path, content, site_access.WAIT_SECONDS)
        except (OSError, ValueError, LookupError):
            time.sleep(_PAUSE_SECONDS)
            if dialogs.has_closed():
                raise


def for_answer(data_dir: str, request: str) -> bytes:
    """What the hook prints. The terminal's own dialog is open meanwhile."""
    while True:
        answer = ask(data_dir, site_access.WAIT, {"request": request}, site_access.WAIT_SECONDS)
        if answer is None and dialogs.has_closed():
            return b""
        if answer is None or answer.get("again"):
            continue
        if output := answer.get("output"):
            return json.dumps(output).encode()
        return b""


def ask(data_dir: str, path: str, body: dict[str, Any], seconds: int) -> dict[str, Any] | None:
    """None, after a pause, if the site did not answer."""
    try:
        site = site_access.site(data_dir)  # A restart may have changed its address.
        _headers, answer = posting.post(*site, path, json.dumps(body).encode(), seconds + _SLACK_SECONDS)
        return dict(json.loads(answer))
    except (OSError, ValueError, LookupError):
        time.sleep(_PAUSE_SECONDS)
        return None
