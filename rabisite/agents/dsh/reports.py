"""The sessions that a bridge reports."""

from collections.abc import Collection
from typing import Annotated

from django.db import transaction
from django.utils import timezone
from msgspec import Meta

from rabisite.agents.dsh.link import BridgeLink
from rabisite.agents.dsh.models import Bridge
from rabisite.agents.dsh.requests import BridgeRequest, ask_of
from rabisite.manager import wire
from rabisite.runtime import db
from rabisite.sessions import events, metering, states, writer
from rabisite.sessions.gauges import Gauges
from rabisite.sessions.models import Host, Session
from rabisite.sessions.values import Number

_UNSURE_LIMIT = 500


class Report(events.Report, frozen=True):
    requests: tuple[BridgeRequest, ...] = ()
    context_percent: Annotated[int, Meta(ge=0, le=100)] | None = None


class Batch(wire.Wire, frozen=True):
    """Sessions that changed. With `cursor`, nothing up to there is missing; with `whole`, all have been sent."""

    reports: tuple[Report, ...] = ()
    cursor: Number | None = None
    whole: bool = False


def in_mid_turn(host_id: int) -> list[str]:
    """After a crash DSH's own list lags for these, so its bridge reads their logs."""
    unsure = Session.objects.filter(host_id=host_id, reported__in=(*states.IN_TURN, states.State.UNKNOWN))
    return list(unsure.values_list("session_id", flat=True)[:_UNSURE_LIMIT])


async def receive(link: BridgeLink, batch: Batch) -> None:
    seen: set[str] = link.notes.setdefault("sessions", set())
    if not link.listed.is_set():
        seen.update(report.id for report in batch.reports)
    await db.write(_store, link.host_id, batch, seen)
    if batch.cursor is not None:
        seen.clear()
        link.listed.set()


@transaction.atomic
def _store(host_id: int, batch: Batch, seen: Collection[str]) -> None:
    host = Host.objects.filter(pk=host_id).first()
    if host is None:  # The bridge has been removed.
        return
    if batch.cursor is not None:
        Bridge.objects.filter(pk=host_id).update(cursor=batch.cursor)
    asked = {report.id: {each.id: ask_of(each) for each in report.requests} for report in batch.reports}
    writer.store(host, batch.reports, asked)
    for report in batch.reports:
        if report.context_percent is not None:
            metering.record(report.id, Gauges(timezone.now(), context_percent=report.context_percent))
    if batch.whole:
        writer.keep_only(host, seen)
        # The bridge now reports these sessions, so drop what a Manager relayed about them.
        Host.objects.exclude(target="").delete()
