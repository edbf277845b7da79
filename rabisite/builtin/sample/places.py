"""Where the sample keeps its files. All of them are in the site's data folder."""

from pathlib import Path

from django.conf import settings


def folder() -> Path:
    return Path(settings.DATA_DIR, "sample")


def transcript_of(session_id: str) -> Path:
    return folder() / "transcripts" / f"{session_id}.json"


def checkout() -> Path:
    """The repository into which its task can be merged."""
    return folder() / "orchard-shop"


def worktree_of(session_id: str) -> Path:
    """Only a task's is really made. For other sessions it just names their snapshots."""
    return folder() / "worktrees" / session_id
