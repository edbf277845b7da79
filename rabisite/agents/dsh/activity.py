"""What a bridge says that its sessions are doing. See `bridge/host/activity.js`."""

from typing import Any

from django.db import transaction

from rabisite.agents.dsh.link import BridgeLink
from rabisite.manager import wire
from rabisite.runtime import db
from rabisite.sessions import doing, writer
from rabisite.sessions.doing import Call, Doing
from rabisite.sessions.models import Session
from rabisite.sessions.values import Milliseconds, moment


class BridgeCall(wire.Wire, frozen=True):
    tool: str
    arguments: dict[str, Any] = {}
    since: Milliseconds = 0


class Report(wire.Wire, frozen=True):
    id: str
    calls: tuple[BridgeCall, ...] = ()
    subagents: tuple[BridgeCall, ...] = ()
    background: tuple[BridgeCall, ...] = ()
    heard_at: Milliseconds = 0  # only during a turn


class Batch(wire.Wire, frozen=True):
    reports: tuple[Report, ...] = ()
    whole: bool = False  # No other session does anything.


async def receive(link: BridgeLink, batch: Batch) -> None:
    await db.write(store, link.host_id, batch)


@transaction.atomic
def store(host_id: int, batch: Batch) -> None:
    reports = {each.id: each for each in batch.reports}
    own = Session.objects.filter(host_id=host_id)
    for ids in db.batches(list(reports)):
        for session in own.filter(session_id__in=ids):
            seen = _doing_in(reports[session.session_id])
            writer.note_doing(session, doing.after(doing.load(session.stored_doing), seen, session.cwd))
    if batch.whole:  # DSH may have restarted, which ends all that it was running.
        for session in own.exclude(stored_doing={}):
            if session.session_id not in reports:
                writer.note_doing(session, Doing())


def _doing_in(report: Report) -> Doing:
    return Doing(
        is_known=True,
        calls=tuple(map(_call_in, report.calls)),
        subagents=tuple(map(_call_in, report.subagents)),
        background=tuple(map(_call_in, report.background)),
        heard_at=moment(report.heard_at),
    )


def _call_in(call: BridgeCall) -> Call:
    return doing.call_of(call.tool, call.arguments, moment(call.since))
