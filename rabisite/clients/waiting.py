"""Waiting on the site, through any restart of it."""

import json
import time
from typing import Any

from rabisite.clients import posting, site_access

_PAUSE_SECONDS = 1
_SLACK_SECONDS = 10


def for_answer(data_dir: str, request: str) -> bytes:
    """What the hook prints. The agent ends this hook when it no longer needs it."""
    while True:
        answer = ask(data_dir, site_access.WAIT, {"request": request}, site_access.WAIT_SECONDS)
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
