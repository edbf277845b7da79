"""`rabisite sessions`."""

import asyncio
import json
import socket
from typing import Any

import click
from django.utils import timezone

from plans.cache import freshness
from plans.inbox.overview import Overview, SessionRow
from rabisite.access import audience
from rabisite.agents import dsh
from rabisite.cli import running_site
from rabisite.runtime import leases, tables
from rabisite.sessions import limit_words
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Session
from rabisite.sessions.terminals import watcher

# Programs are promised four states.
_STATE_OF = {Group.UNKNOWN: Group.ENDED, Group.WAITING: Group.YOUR_TURN}


@audience.of(is_owner=True)
def show(*, as_json: bool) -> None:
    if asyncio.run(running_site.absence()):  # Nothing has kept the list true.
        asyncio.run(watcher.look_at_all())
        if leases.is_alone():
            dsh.forget_lost_connections()
    rows = Overview(freshness.read().source, timezone.now()).not_done()
    if as_json:
        click.echo(json.dumps(list(map(_as_json, rows)), ensure_ascii=False, indent=2))
    elif not rows:
        click.echo("There are no sessions yet. `rabisite install-agent` connects an agent.")
    else:
        _print_table(rows)


def _as_json(row: SessionRow) -> dict[str, Any]:
    session, hosted = row.session, row.session.hosted
    named_kind = next((each.kind for each in session.bindings), "")
    limited_until = hosted.limited_until if hosted else None
    return {
        "id": session.id,
        "agent": hosted.host.kind if hosted else named_kind,
        "state": _STATE_OF.get(row.group, row.group),
        "title": session.title,
        "cwd": hosted.cwd if hosted else session.workspace,
        "repository": hosted.repository if hosted else session.workspace,
        "branch": hosted.branch if hosted else "",
        "planId": session.main.plan.id if session.main else None,
        "updatedAt": hosted.updated_at.isoformat() if hosted and hosted.updated_at else None,
        "activity": _activity_of(hosted) if hosted else None,
        "contextPercent": hosted.context_percent if hosted else None,
        "limitedUntil": limited_until.isoformat() if limited_until else None,
        "goesOnByItself": row.group == Group.WAITING,
        "machine": _machine_of(hosted) if hosted else None,
    }


def _machine_of(session: Session) -> str | None:
    if session.host.is_here:
        return socket.gethostname()
    return session.host.machine.name or None


def _activity_of(session: Session) -> str | None:
    found = session.doing
    if session.state != Session.State.BUSY or not found.is_known:
        return None
    return str(next(iter(found.calls or found.subagents), "Thinking"))


def _state_of(row: SessionRow) -> str:
    hosted = row.session.hosted
    if hosted and hosted.limited_until:
        return limit_words.limited_until(hosted.limited_until)
    return str(row.group.label)


def _print_table(rows: list[SessionRow]) -> None:
    cells = []
    for row in rows:
        hosted = row.session.hosted
        place = ":".join(filter(None, [hosted.repository_name, hosted.branch])) if hosted else ""
        agent = hosted.host.agent_name if hosted else ""
        cells.append([str(each) for each in (_state_of(row), agent, place, row.session.id, row.session.title)])
    click.echo(tables.as_text(cells))
