"""The skills of the personas that are routed to a workspace, as a host lists and loads them."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Awaitable
from typing import TypeVar

from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import Api, Cause, ManagerError, NotFound, wire
from rabisite.runtime import paths, tasks
from rabisite.sessions.errors import AgentError, Fault
from rabisite.tools import breaker, config

T = TypeVar("T")
Found = dict[str, list[tuple[str, wire.Skill]]]

_DESCRIPTION_LIMIT = 2000

_discoveries: tasks.Shared[Found] = tasks.Shared()


class Offered(wire.Wire, frozen=True):
    name: str
    description: str


class SkillCall(wire.Wire, frozen=True):
    cwd: str
    name: str


def name_of(role_id: str, skill_id: str) -> str:
    """The host allows only these characters, so different skills can share a name. They are then merged."""
    slugs = (re.sub("[^a-z0-9]+", "-", each.lower()).strip("-") or "skill" for each in (role_id, skill_id))
    return "-".join(["rabi", *slugs])


async def for_host(bridge: BridgeLink, cwd: str) -> list[Offered]:
    """A failure is an error, never an empty list. A turn waits for this, so it has a hook's deadline."""
    if breaker.is_tripped(cwd):
        raise AgentError(Fault.MANAGER)
    found = await asyncio.shield(_discoveries.run(cwd, lambda: _in_time(_discover(cwd), cwd)))
    return [Offered(name, "\n".join(_describe(*each) for each in variants)) for name, variants in sorted(found.items())]


async def load_for_host(bridge: BridgeLink, wanted: SkillCall) -> str | None:
    """The workspace and each skill's status are checked again. None if nothing is left."""
    try:
        api = await manager.open_api()
        found = (await _discover(wanted.cwd, api)).get(wanted.name, [])
        bodies = [(role_id, body) for role_id, skill in found if (body := await _active(api, role_id, skill.id))]
    except ManagerError as error:
        raise AgentError(Fault.MANAGER, str(error.problem)) from None
    if len(bodies) == 1:
        return bodies[0][1].content
    return "\n\n---\n\n".join(f"# [{role_id}] {skill.id}\n\n{skill.content}" for role_id, skill in bodies) or None


async def _discover(cwd: str, api: Api | None = None) -> Found:
    place, found = paths.workspace_identity(cwd), defaultdict(list)
    if not (place and config.SKILLS.get()):
        return {}
    api = api or await manager.open_api()
    routes = (route for route in await api.routes() if route.enabled and route.agent_role_id)
    role_ids = {route.agent_role_id for route in routes if place in map(paths.workspace_identity, route.workspaces)}
    for role_id in sorted(role_ids):
        for skill in {each.id: each for each in await api.skills(role_id) if each.status == "active"}.values():
            found[name_of(role_id, skill.id)].append((role_id, skill))
    return dict(found)


async def _in_time(work: Awaitable[T], cwd: str) -> T:
    try:
        return await asyncio.wait_for(work, config.HOOK_DEADLINE.get() / 1000)
    except TimeoutError:
        breaker.trip(cwd)
        raise AgentError(Fault.MANAGER) from None
    except ManagerError as error:
        if error.problem.cause == Cause.TIMEOUT:
            breaker.trip(cwd)
        raise AgentError(Fault.MANAGER, str(error.problem)) from None


async def _active(api: Api, role_id: str, skill_id: str) -> wire.Skill | None:
    try:
        skill = await api.skill(role_id, skill_id)
    except NotFound:
        return None
    if skill.id == skill_id and skill.status == "active":
        return skill
    return None


def _describe(role_id: str, skill: wire.Skill) -> str:
    keywords = f" ({', '.join(skill.keywords)})" if skill.keywords else ""
    return f"[{role_id}] {skill.title or skill.id}: {skill.summary}{keywords}"[:_DESCRIPTION_LIMIT]
