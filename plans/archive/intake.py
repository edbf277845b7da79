"""Finding new attachments and changed files in sessions' logs, and the plan that each belongs to.

It reads on from where it stopped, so nothing waits for it and nothing is missed while the site is down.
"""

import contextlib
import mimetypes
from typing import Annotated

from django.db import transaction
from django.db.models import F, OuterRef, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone
from msgspec import Meta

from plans.archive import config, destinations
from plans.cache import freshness
from plans.cache.freshness import Freshness
from plans.lookup import sessions
from plans.models import ArchiveItem, ArchiveSession, PlanKey
from rabisite.agents.dsh import bridge_of
from rabisite.manager import key_of, wire
from rabisite.runtime import db, paths
from rabisite.sessions import catalogue
from rabisite.sessions import sessions as host_sessions
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Session
from rabisite.sessions.values import Milliseconds, Number, moment

State, Kind = ArchiveItem.State, ArchiveItem.Kind


class _Found(wire.Wire, frozen=True):
    """A changed file if it has a path, else an attachment."""

    seq: Number
    at: Milliseconds
    index: Annotated[int, Meta(ge=0, le=10_000)] = 0
    name: str = ""
    media_type: str = ""
    size: Number = 0
    path: str = ""
    is_new: bool = False
    tool: str = ""
    sha256: str = ""


class _Batch(wire.Wire, frozen=True):
    found: tuple[_Found, ...]
    through: Number


async def run_once() -> bool:
    """Returns whether a session is left that could not be read."""
    is_left = False
    for session, after in await db.read(_behind):
        try:
            await _read_on(session, after)
        except AgentError:
            is_left = True
    if await db.read(ArchiveItem.objects.filter(state=State.UNASSIGNED, needs_choice=False).exists):
        await db.write(place)
    return is_left


async def catch_up(session_id: str) -> None:
    """Take in what this session's log has now, so that its agent sees the files that it has just been sent."""
    with contextlib.suppress(AgentError):
        await host_sessions.fresh(session_id)
    await run_once()


@transaction.atomic
def place() -> None:
    """Give each new item its plan, mark it as awaiting a choice, or drop it."""
    state = freshness.read()
    new = ArchiveItem.objects.filter(source=state.source, state=State.UNASSIGNED, needs_choice=False)
    for session_id in set(new.values_list("session_id", flat=True)):
        session, of_session = sessions.one(state.source, session_id), new.filter(session_id=session_id)
        if not is_fresh(state, session):
            continue
        target = destinations.target_of(state.source, session_id)
        if target.plan_id:
            # With several plans, the agent's selection applies to changed files, not to later attachments.
            placed = of_session if len(session.current) == 1 else of_session.filter(kind=Kind.CHANGES)
            placed.assign(PlanKey(state.source, target.role_id, target.plan_id), target.step_id)
        if session.current:
            of_session.change(needs_choice=True)
            continue
        # The user may attach a picture and ask for a plan, which then appears in the same turn.
        of_session.filter(kind=Kind.CHANGES).delete()
        of_session.filter(
            pk__in=[item.pk for item in of_session if is_turn_over(item, catalogue.find(session_id))]
        ).delete()


def is_fresh(state: Freshness, session: sessions.SessionPlans) -> bool:
    is_followed = state.link.live or not state.is_stale(timezone.now())
    return state.has_read(session.searched(state)) and is_followed and not (state.problem or state.link.activity)


def is_turn_over(item: ArchiveItem, session: Session | None) -> bool:
    is_working = session and session.state in (Session.State.BUSY, Session.State.WAITING)
    return not is_working or bool(session and session.ended_at and session.ended_at > item.created_at)


def _behind() -> list[tuple[Session, int]]:
    read = Subquery(ArchiveSession.objects.filter(session_id=OuterRef("session_id")).values("seq"))
    rows = (
        catalogue.rows()
        .filter(resource_seq__gte=0)
        .annotate(after=Coalesce(read, -1, output_field=ArchiveSession._meta.get_field("seq")))
    )
    return [(each, each.after) for each in rows.filter(resource_seq__gt=F("after")) if each.host.is_connected]


async def _read_on(session: Session, after: int) -> None:
    source = (await db.read(freshness.read)).source
    while source and after < session.resource_seq:
        batch = _Batch((), session.resource_seq)
        if config.ENABLED.get():
            # Skip what the session held before the bridge was installed.
            asked = {
                "sessionId": session.session_id,
                "after": after,
                "since": session.host.created_at.timestamp() * 1000,
            }
            bridge = await bridge_of(session)
            batch = await bridge.call("resources", asked, _Batch)
        items = [item for found in batch.found if (item := _item(source, session, found))]
        after = batch.through if batch.through > after else session.resource_seq  # A crash has shortened the log.
        await db.write(_store, session.session_id, items, after)


@transaction.atomic
def _store(session_id: str, items: list[ArchiveItem], through: int) -> None:
    ArchiveItem.objects.enqueue(items)
    ArchiveSession.objects.update_or_create(session_id=session_id, defaults={"seq": through})
    place()


def _item(source: str, session: Session, found: _Found) -> ArchiveItem | None:
    item = ArchiveItem(source=source, session_id=session.session_id, state=State.UNASSIGNED, seq=found.seq)
    item.item_id = f"dsh-{key_of(session.session_id, found.seq, found.at, found.index)}"
    item.created_at = moment(found.at) or timezone.now()
    if not found.path:
        item.kind, item.index, item.size, item.mime_type = (
            Kind.ATTACHMENT,
            found.index,
            found.size,
            found.media_type[:160],
        )
        item.name = found.name[-200:] or f"image{mimetypes.guess_extension(found.media_type) or ''}"
        return item
    if path := paths.inside(session.cwd, found.path):
        change = wire.Resource(path, "added" if found.is_new else "modified", found.tool, found.sha256, "tool-observed")
        item.kind, item.resources = Kind.CHANGES, wire.dump([change])
        return item
    return None
