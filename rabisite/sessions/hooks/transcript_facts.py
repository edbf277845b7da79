"""What the two ends of a transcript say of its session, read again only when the file has changed."""

from datetime import UTC, datetime
from functools import lru_cache
from pathlib import Path

from rabisite.sessions.errors import AgentError
from rabisite.sessions.hooks import claude_files, codex_files, rollouts
from rabisite.sessions.hooks.kinds import CLAUDE, Kind
from rabisite.sessions.hooks.sightings import TranscriptFacts


def read(kind: Kind, path: str) -> TranscriptFacts:
    """Empty if the file is not on this machine."""
    try:
        file = rollouts.present_place(Path(path))
        status = file.stat()
        return _read(kind, str(file), status.st_size, status.st_mtime)
    except (OSError, ValueError, AgentError):
        return TranscriptFacts()


@lru_cache(maxsize=256)
def _read(kind: Kind, path: str, size: int, modified: float) -> TranscriptFacts:
    facts = claude_files.read(path) if kind is CLAUDE else codex_files.read(path)
    facts.size, facts.modified_at = size, datetime.fromtimestamp(modified, UTC)
    return facts
