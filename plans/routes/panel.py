"""`/rabiroute/plan-panel`: the address of the panel for a session, or why it has none."""

from typing import Any, cast
from urllib.parse import urlencode

from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest
from django.utils import timezone

from plans.cache import blocking_reads, freshness, polling
from plans.cache.freshness import Freshness
from plans.lookup import sessions
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.routes.base import json_get
from rabisite.runtime import cleaning, db, rawhttp

_REMEMBERED = 10_000

# Sessions that were already looked up and have no plan. The cache does not record that.
_answered: dict[tuple[str, str], None] = {}


@json_get
async def plan_panel(request: HttpRequest) -> dict[str, Any]:
    session_id = cleaning.identifier(request.GET.get("sessionId", ""))
    if not session_id:
        return _unavailable("no-session") | {"stale": False}
    state, session = await db.read(_load, session_id)
    if _is_first_question(state, session):
        await blocking_reads.for_first_answer(
            lambda now: now.has_read(_searched(now, sessions.one(now.source, session_id)))
        )
        state, session = await db.read(_load, session_id)
        if not state.unreachable:
            _remember(state.source, session_id)
    else:
        polling.note_request()
    origin = rawhttp.origin(cast(ASGIRequest, request).scope)
    return resolve(state, session, origin) | {"stale": state.is_stale(timezone.now())}


def _load(session_id: str) -> tuple[Freshness, SessionPlans]:
    state = freshness.read()
    return state, sessions.one(state.source, session_id)


def _remember(source: str, session_id: str) -> None:
    _answered[source, session_id] = None
    if len(_answered) > _REMEMBERED:
        del _answered[next(iter(_answered))]


def _is_known(state: Freshness, session: SessionPlans) -> bool:
    return bool(session.role_id or session.plans) or (state.source, session.id) in _answered


def _searched(state: Freshness, session: SessionPlans) -> list[str]:
    return [session.role_id] if session.role_id else state.routed


def _is_first_question(state: Freshness, session: SessionPlans) -> bool:
    return not state.problem and not (_is_known(state, session) and state.has_read(_searched(state, session)))


def resolve(state: Freshness, session: SessionPlans, origin: str) -> dict[str, Any]:
    searched = _searched(state, session)
    found = [bound for role_id in searched for bound in session.current if bound.role_id == role_id]
    if not state.has_read(searched) or (state.unreachable and not _is_known(state, session)):
        return _unavailable("unreachable", message=str(state.problem or "The first scan is still running."))
    if not found:
        return _unavailable("no-plan", roleId=session.role_id) if session.role_id else _unavailable("unbound")
    entries = [_entry(state, session, bound, origin) for bound in found]
    first = entries[0]
    if len(found) > 1:
        shared = {"available": True, "roleId": first["roleId"], "managerBaseUrl": origin, "url": ""}
        return shared | {"reason": "multiple-plans", "planCount": len(found), "plans": entries}
    if not first["routeId"]:
        return _unavailable("unrouted", **{name: first[name] for name in ("roleId", "planId", "planTitle")})
    del first["accent"]
    shared = {"available": True, "reason": "bound", "managerBaseUrl": origin}
    return first | shared | {"planStatus": found[0].plan.status}


def _entry(state: Freshness, session: SessionPlans, bound: BoundPlan, origin: str) -> dict[str, Any]:
    plan, route_id = bound.plan, state.route_of(bound.role_id)
    query = urlencode({"sessionId": session.id, "roleId": bound.role_id, "planId": plan.id})
    return {
        "roleId": bound.role_id,
        "routeId": route_id,
        "planId": plan.id,
        "planTitle": plan.name,
        "planStatus": plan.label,
        "accent": plan.presentation.palette.accent if plan.presentation.palette.valid else "",
        "url": f"{origin}/panel/?{query}" if route_id else "",
    }


def _unavailable(reason: str, **more: str) -> dict[str, Any]:
    blanks = dict.fromkeys(("roleId", "routeId", "planId", "url", "managerBaseUrl"), "")
    return {"available": False, "reason": reason, **blanks, **more}
