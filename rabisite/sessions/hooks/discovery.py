"""Finding sessions in the folders of the agents that rabisite is installed in."""

import contextlib
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from rabisite.machine import repositories
from rabisite.manager import wire
from rabisite.runtime import cleaning, paths, retention
from rabisite.sessions.hooks import claude_files, reports, rollouts, transcript_facts
from rabisite.sessions.hooks.kinds import CLAUDE, KINDS
from rabisite.sessions.hooks.sightings import TranscriptFacts
from rabisite.sessions.models import Host, Session

_AT_ONCE = 200  # Open sessions are not looked at meanwhile.

# Some files hold no session of a user's, and so get no row that would say that they were read.
_read_at_size: dict[Path, int] = {}


@dataclass(frozen=True)
class KnownSessions:
    hosts: list[Host]
    sizes: dict[str, int]  # of each session's transcript, when that was last seen
    days: int


@dataclass(frozen=True)
class FoundSession:
    host: Host
    session_id: str
    transcript: str
    facts: TranscriptFacts


def known() -> KnownSessions:
    hosts = list(Host.objects.filter(agent_type__in=KINDS).exclude(home=""))
    sizes = dict(Session.objects.filter(host__in=hosts).values_list("session_id", "transcript_size"))
    return KnownSessions(hosts, sizes, retention.DAYS.get())


def changed(before: KnownSessions) -> list[FoundSession]:
    """The transcripts that are new or have grown, the latest first."""
    # Older ones would be dropped as old records, and then found again.
    oldest = (timezone.now() - timedelta(days=before.days - 1)).timestamp()
    files = []
    for host in before.hosts:
        listing = claude_files.transcripts_in if host.agent_type == CLAUDE.key else rollouts.transcripts_in
        for session_id, file in listing(Path(host.home)):
            with contextlib.suppress(OSError):
                status = file.stat()
                is_seen = status.st_size in (before.sizes.get(session_id), _read_at_size.get(file))
                if status.st_mtime > oldest and not is_seen:
                    files.append((status.st_mtime, status.st_size, host, session_id, file))
    found = []
    for _modified, size, host, session_id, file in sorted(files, key=lambda each: -each[0])[:_AT_ONCE]:
        _read_at_size[file] = size
        facts = transcript_facts.read(KINDS[host.agent_type], str(file))
        is_a_users = (facts.first_prompt or facts.turn_end) and not facts.is_subagent
        if is_a_users and len(session_id) <= wire.ID_LIMIT:
            found.append(FoundSession(host, session_id, str(file), facts))
    return found


@transaction.atomic
def add(found: FoundSession) -> Session | None:
    """Its row, to be looked at. A new one counts as ended until its process is seen."""
    row = Session.objects.select_related("host").filter(session_id=found.session_id).first()
    if row and row.host_id != found.host.pk:
        return None
    if row is None:
        cwd, end = cleaning.path(found.facts.cwd), found.facts.turn_end
        row = Session(host=found.host, session_id=found.session_id, reported=Session.State.ENDED, cwd=cwd)
        place = repositories.of(cwd).columns | {"workspace": paths.workspace_identity(cwd)}
        if found.facts.branch not in ("", "HEAD"):  # The folder may be on another by now.
            place["branch"] = found.facts.branch
        spoke_at = min(filter(None, [end.at if end else None, found.facts.modified_at, timezone.now()]))
        reports.change(
            row, transcript=found.transcript, stored_title=found.facts.first_prompt, updated_at=spoke_at, **place
        )
    elif not row.transcript:  # So far only its tools have called.
        reports.change(row, transcript=found.transcript, state_at=None)
    elif rollouts.id_of(Path(row.transcript)) and row.transcript != found.transcript:  # rewound, archived or compressed
        reports.change(row, transcript=found.transcript)
    return row
