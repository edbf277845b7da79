"""The tokens in OpenCode's database. This loads no Django, so that other processes can run it."""

import contextlib
import time
from pathlib import Path

from rabisite.agents.opencode import database
from rabisite.agents.opencode.database import SessionRow
from rabisite.agents.opencode.rows import MessageInfo
from rabisite.sessions.local.replies import UsedTokens, key_for
from rabisite.sessions.local.scanning import FileRead, FileToRead

_LOG = "-wal"  # SQLite writes to this file first, and to the database only now and then.
_COMMIT_TAKES = 10_000  # milliseconds from a row's time until others can read it
_TURN_TAKES = 24 * 3600 * 1000  # A session's own time is sure to move only at a prompt.


def files_of(path: Path) -> list[Path]:
    """Those whose change means that there may be more to count."""
    log = Path(f"{path}{_LOG}")
    with contextlib.suppress(OSError, ValueError):
        if log.stat().st_size:
            return [path, log]
    return [path]


def read(wanted: FileToRead) -> FileRead:
    """Its state is the time up to which all has been counted."""
    since = int(wanted.state or 0)
    until = int(time.time() * 1000) - _COMMIT_TAKES
    replies: list[UsedTokens] = []
    folders = {}
    with database.opened(wanted.path.removesuffix(_LOG)) as stored:
        for session in stored.sessions_since(since - _TURN_TAKES):
            payer = stored.top_of(session)
            for key, info in stored.replies_since(session, since).items():
                used = _used_by(key, info, session, payer)
                if used.is_countable:
                    replies.append(used)
                    folders[payer.id] = payer.directory
    # The site takes what lies past the position for unread, and starts over if nothing does.
    position = wanted.position + wanted.size - 1
    if wanted.path.endswith(_LOG):  # It begins anew with each start of OpenCode.
        position = 0
    return FileRead(wanted.path, wanted.version, position, str(until), folders, replies)


def _used_by(key: str, info: MessageInfo, user: SessionRow, payer: SessionRow) -> UsedTokens:
    return UsedTokens(
        key=key_for(key),
        session_id=payer.id,
        at=int(info.time.completed or info.time.created),
        model=info.model,
        is_a_subagents=user.id != payer.id,
        input=info.tokens.input,
        output=info.tokens.output + info.tokens.reasoning,
        cache_read=info.tokens.cache.read,
        cache_write=info.tokens.cache.write,
    )
