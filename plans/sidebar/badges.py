"""What a host draws of plans in its own interface, posted to its bridge as it changes."""

import asyncio
import contextlib
from collections.abc import Collection

from django.utils.translation import gettext as _

from plans import topics
from plans.cache import freshness, polling
from plans.cache.freshness import Freshness
from plans.lookup import naming, sessions, workspaces
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.sidebar import board_sync
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import key_of, wire
from rabisite.runtime import address, db, live
from rabisite.runtime.preferences import in_both
from rabisite.runtime.strings import Json
from rabisite.sessions.models import Session
from rabisite.sessions.todos import TodoList

_IN_A_CARD = 4


async def post(bridge: BridgeLink) -> None:
    await board_sync.follow(bridge, "page.badges", _badges)


async def post_site(bridge: BridgeLink) -> None:
    await bridge.listed.wait()
    with live.Subscription(topics.STATE) as changes:
        while True:
            await bridge.post("page.site", _site(await db.read(freshness.read)), whole=True)
            await changes.take()


async def note_looking(bridge: BridgeLink, is_looking: bool) -> None:
    """A visible page of the host counts as an open list: it shows bindings, which send no events."""
    pages: contextlib.ExitStack = bridge.notes.setdefault("looking", contextlib.ExitStack())
    pages.close()
    if is_looking:
        pages.enter_context(polling.looking(at_list=True))


async def end_looking(bridge: BridgeLink) -> None:
    try:
        await asyncio.Event().wait()
    finally:
        await note_looking(bridge, False)


async def is_routed(bridge: BridgeLink, cwd: str) -> bool:
    return workspaces.matching(await db.read(freshness.read), cwd) is not None


def _badges(session_ids: Collection[str]) -> dict[str, Json | None]:
    source = freshness.read().source
    found = sessions.with_hosts(source, sessions.many(source, list(session_ids)))
    return {key: _badge(each, each.hosted.stored_title if each.hosted else "") for key, each in found.items()}


def _site(state: Freshness) -> Json:
    return {
        "origin": address.public() or None,
        "problem": in_both(lambda: str(state.problem)) if state.problem else None,
        "routes": key_of(sorted(workspaces.every(state))),  # When it changes, pages ask again which are routed.
    }


def _badge(session: SessionPlans, title: str) -> Json | None:
    if todos := session.todos:
        return _todos_badge(todos, title)
    if not (session.role_id or session.plans):
        return None
    several = {"label": in_both(lambda: _("Multiple plans")), "shape": "many", "accent": ""}
    return {
        "opens": bool(session.current),
        "isArchived": session.hosted is not None and session.hosted.reported == Session.State.ARCHIVED,
        "status": _status(session.main.plan) if session.main else several,
        "plans": [_plan(bound) for bound in session.plans[:_IN_A_CARD]],
    }


def _todos_badge(todos: TodoList, title: str) -> Json:
    """It does not open the panel by itself, since the host draws the list too."""
    status = {"label": in_both(lambda: _("To-dos")), "shape": naming.todos_shape(todos), "accent": ""}
    step = todos.current.title if todos.current else ""
    card = {"title": title, "status": status, "step": step, "progress": f"{todos.done_count}/{len(todos)}"}
    return {"opens": False, "status": status, "plans": [card]}


def _plan(bound: BoundPlan) -> Json:
    progress = f"{bound.done_steps}/{bound.steps}" if bound.steps and bound.done_steps is not None else ""
    return {
        "title": bound.plan.name[:300],
        "status": _status(bound.plan),
        "step": bound.step_title[:300],
        "progress": progress,
    }


def _status(plan: wire.Summary) -> Json:
    palette = plan.presentation.palette
    label = in_both(lambda: naming.status_label(plan)[:100])
    return {"label": label, "shape": naming.status_shape(plan), "accent": palette.accent if palette.valid else ""}
