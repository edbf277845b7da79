"""Storing what agents report of their usage windows and context, and saying who is at a limit."""

from datetime import datetime

from django.db import transaction
from django.utils import timezone

from rabisite.runtime import db, live
from rabisite.sessions import allowances, catalogue, topics, writer
from rabisite.sessions.gauges import Gauges
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.models import Host

# A timer stands still while the machine sleeps.
_LOOK_SECONDS = 60


@transaction.atomic
def record(session_id: str, gauges: Gauges) -> None:
    """It writes only what has changed, so it can be called for every reply."""
    session = catalogue.find(session_id)
    if session is None:
        return
    now = timezone.now()
    writer.keep_allowance(session.host, session.host.allowance.with_gauges(gauges, now), now)
    percent, at = allowances.whole_percent(gauges.context_percent), min(gauges.at, now)
    is_older = session.context_at is not None and at < session.context_at <= now
    if percent not in (None, session.context_percent) and not is_older:
        writer.note_context(session, percent, at)


def limited_until(agent_key: str, model: str, now: datetime) -> datetime | None:
    """When the agent that a task names can work again. None if nothing says that it cannot now."""
    found = [each.allowance.limited_until(model, now) for each in measured_hosts() if _runs_tasks_of(each, agent_key)]
    return max(filter(None, found), default=None)


def measured_hosts() -> list[Host]:
    return list(Host.objects.exclude(stored_allowance={}))


async def announce_resets() -> None:
    """Pages and the queue hear of a reset as of any other change."""
    with live.Subscription(topics.ALLOWANCES) as notices:
        while True:
            due_at = await db.read(_next_reset, timezone.now())
            if due_at is None:
                await notices.take()
                continue
            seconds = (due_at - timezone.now()).total_seconds()
            await notices.take(min(max(seconds, 0), _LOOK_SECONDS))
            if timezone.now() >= due_at:
                live.publish(topics.HOSTS)


def _next_reset(now: datetime) -> datetime | None:
    return min(filter(None, [each.allowance.changes_at(now) for each in measured_hosts()]), default=None)


def _runs_tasks_of(host: Host, agent_key: str) -> bool:
    """Another config folder may be signed in to another account."""
    if not (host.is_here and host.kind == agent_key):
        return False
    if isinstance(host.agent, LocalAgent) and host.agent.installation:
        return host.home == str(host.agent.installation.usual_home())
    return True
