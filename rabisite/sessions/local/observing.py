"""What a session on this machine is doing, from its agent's record and its processes."""

import contextlib
from dataclasses import replace
from datetime import datetime

from rabisite.clients import processes
from rabisite.sessions import doing
from rabisite.sessions.doing import Doing
from rabisite.sessions.local import effort
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.states import State


def recorded(agent: LocalAgent, session: LocalSession) -> Doing:
    """Without its process, nothing says which of the calls in its record still run."""
    with contextlib.suppress(*processes.UNSEEN):
        if session.process and (process := processes.find(session.process)):
            return agent.doing_of(session, effort.start_of(process) - effort.SLACK)
    return Doing()


def completed(agent: LocalAgent, seen: Doing, old: Doing, session: LocalSession, now: datetime) -> Doing:
    """What to store in place of `old`."""
    if not (seen.is_known and session.status.is_in_turn):
        return doing.after(old, doing.between_turns(seen), session.cwd)
    seen = replace(seen, heard_at=min(seen.heard_at or session.status.state_at or now, now))
    if session.status.reported == State.BUSY:
        seen = effort.with_effort(seen, old, session.process, agent.helpers, now)
    return doing.after(old, seen, session.cwd)
