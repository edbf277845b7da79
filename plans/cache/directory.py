"""Personas, their routes and their sessions. None of them sends events, so they are read whole."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction

from plans import config, topics
from plans.cache import freshness
from plans.models import Persona, SessionBinding
from rabisite import manager
from rabisite.manager import Api, ManagerError, wire
from rabisite.runtime import db, live

# One at a time for a target, so that an earlier read never lands on top of a later one.
_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
_routes_seen: object = None
_routes_read_at = float("-inf")


async def refresh(*, with_routes: bool = False) -> Api | None:
    """Read them now, and return the connection that served. A failure is recorded, and gives None."""
    target = manager.config.target().key
    async with _turns[target]:
        try:
            api = await manager.open_api()
            personas = await api.personas()
            sessions = await api.session_bindings()
        except ManagerError as error:
            await db.write(freshness.update_link, target, problem=error.problem.dump())
            return None
        await db.write(_store, api.connection.target.key, api.connection.source, personas, sessions)
        await _refresh_workspaces(api, personas, force=with_routes)
        return api


async def _refresh_workspaces(api: Api, personas: Sequence[wire.Persona], *, force: bool) -> None:
    """Only the full routes name workspaces. They are large, so they are read when they may have changed."""
    global _routes_seen, _routes_read_at
    target, seen = api.connection.target.key, (api.connection.source, tuple(personas))
    is_old = time.monotonic() - _routes_read_at >= config.seconds(config.CACHE_AGE)
    if not (force or is_old or seen != _routes_seen):
        return
    try:
        routes = await api.routes()
    except ManagerError as error:
        _routes_seen = None
        await db.write(freshness.update_link, target, routes_problem=error.problem.dump())
    else:
        _routes_seen, _routes_read_at = seen, time.monotonic()
        await db.write(_store_workspaces, target, api.connection.source, routes)


@transaction.atomic
def _store_workspaces(target: str, source: str, routes: Sequence[wire.Route]) -> None:
    for persona in Persona.objects.filter(source=source):
        own_routes = (route for route in routes if route.enabled and route.agent_role_id == persona.role_id)
        paths = list(dict.fromkeys(path for route in own_routes for path in route.workspaces))
        if paths != persona.workspaces:
            Persona.objects.filter(pk=persona.pk).update(workspaces=paths)
            live.publish_on_commit([topics.STATE])
    freshness.update_link(target, routes_read=True, routes_problem="")


@transaction.atomic
def _store(target: str, source: str, personas: Sequence[wire.Persona], sessions: Sequence[wire.SessionBinding]) -> None:
    _store_sessions(source, sessions)
    if _store_personas(source, personas, {session.role_id for session in sessions}):
        live.publish_on_commit([topics.STATE, topics.WANTED])
    freshness.update_link(target, source=source, listed=True, problem="")


def _store_sessions(source: str, sessions: Sequence[wire.SessionBinding]) -> None:
    rows = SessionBinding.objects.filter(source=source)
    known = {session_id: tuple(rest) for session_id, *rest in rows.values_list("session_id", "role_id", "workspace")}
    incoming = {session.session_id: (session.role_id, session.cwd) for session in sessions}
    changed = [each for each in known.keys() | incoming.keys() if known.get(each) != incoming.get(each)]
    for session_id in known.keys() & changed:
        rows.filter(session_id=session_id).delete()
    SessionBinding.objects.bulk_create(
        SessionBinding(source=source, session_id=each, role_id=incoming[each][0], workspace=incoming[each][1])
        for each in incoming.keys() & changed
    )
    live.publish_on_commit(map(topics.session, changed))


def _store_personas(source: str, personas: Sequence[wire.Persona], bound: set[str]) -> bool:
    known = {persona.role_id: persona for persona in Persona.objects.filter(source=source)}
    listed = {persona.persona_id: _fields(persona, position) for position, persona in enumerate(personas)}
    changed = False
    for role_id in known.keys() | listed.keys() | bound:
        row = known.get(role_id) or Persona(source=source, role_id=role_id)
        # A persona that left the list keeps its plans until a scan shows that they are gone too.
        unlisted = {"listed": False, "route_id": "", "wants_scan": row.wants_scan or row.listed}
        fields = listed.get(role_id, unlisted)
        if row.pk is None or any(getattr(row, name) != value for name, value in fields.items()):
            Persona.objects.update_or_create(source=source, role_id=role_id, defaults=fields)
            changed = True
        elif not (row.listed or row.wants_scan or role_id in bound or row.has_plans()):
            row.delete()
    return changed


def _fields(persona: wire.Persona, position: int) -> dict[str, object]:
    routes = sorted(persona.routes, key=lambda route: not route.enabled)
    route_id = routes[0].route_id if routes else ""
    return {"listed": True, "name": persona.name, "position": position, "route_id": route_id}
