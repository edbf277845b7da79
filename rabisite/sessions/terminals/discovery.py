"""Finding sessions in the config folders that rabisite is installed in."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from rabisite.manager import wire
from rabisite.runtime import cleaning, db, retention
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import events, writer
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models import Host, Session
from rabisite.sessions.sightings import FoundTranscript, TranscriptFacts

_AT_ONCE = 200  # Open sessions are not looked at meanwhile.

# Some transcripts hold no session of a user's, and so get no row that would say that they were read.
_read_at_size: dict[tuple[str, str], int] = {}


@dataclass(frozen=True)
class FoundSession:
    host: Host
    transcript: FoundTranscript
    facts: TranscriptFacts


async def changed(agent: LocalAgent, installed: list[Host]) -> list[FoundSession]:
    """The transcripts that are new or have grown, the latest first."""
    if not installed:
        return []
    known = Session.objects.filter(host__agent_type=agent.key)
    sizes = await db.read(lambda: dict(known.values_list("session_id", "whereabouts__transcript_size")))
    return await in_thread(_read, agent, installed, sizes)


@transaction.atomic
def add(agent: LocalAgent, found: FoundSession) -> Session | None:
    """Its row, to be looked at."""
    path = found.transcript.path
    session = Session.objects.filter(session_id=found.transcript.session_id).first()
    if session is None:
        session = _new(found)
    elif session.agent is not agent or not (session.is_in_terminal and session.host.is_here):
        return None
    elif not session.where.transcript:  # So far only its tools have called.
        writer.apply(session, events.Found(), host=found.host)
    elif not agent.moves_transcripts:
        return session
    writer.locate(session, transcript=path, has_hooks=True)
    return session


def _read(agent: LocalAgent, installed: list[Host], sizes: dict[str, int]) -> list[FoundSession]:
    # Older ones would be dropped as old records, and then found again.
    oldest = (timezone.now() - timedelta(days=retention.DAYS.get() - 1)).timestamp()
    unread = []
    for host in installed:
        for each in agent.transcripts_in(Path(host.home)):
            is_seen = each.size in (sizes.get(each.session_id), _read_at_size.get((each.session_id, each.path)))
            if each.modified > oldest and not is_seen and len(each.session_id) <= wire.ID_LIMIT:
                unread.append((each, host))
    unread.sort(key=lambda pair: pair[0].modified, reverse=True)
    found = []
    for each, host in unread[:_AT_ONCE]:
        _read_at_size[each.session_id, each.path] = each.size
        facts = agent.facts_of(LocalSession(each.session_id, each.path))
        if (facts.first_prompt or facts.turn_end) and not facts.is_subagent:
            found.append(FoundSession(host, each, facts))
    return found


def _new(found: FoundSession) -> Session:
    facts = found.facts
    details = writer.place_of(cleaning.path(facts.cwd)) | {"stored_title": facts.first_prompt}
    if facts.branch not in ("", "HEAD"):  # The folder may be on another by now.
        details["branch"] = facts.branch
    times = [timezone.now(), datetime.fromtimestamp(found.transcript.modified, UTC)]
    if facts.turn_end and facts.turn_end.at:
        times.append(facts.turn_end.at)
    session = Session(host=found.host, session_id=found.transcript.session_id)
    writer.apply(session, events.Found(), min(times), **details)
    return session
