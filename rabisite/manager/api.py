"""The Manager's routes that the site uses, as typed calls."""

import asyncio
import hashlib
import time
import uuid
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from rabisite.manager import config, decoding, wire
from rabisite.manager.client import Connection, Outcome, connect
from rabisite.manager.errors import Cause, ManagerError, NotFound, Rejected, Unreachable
from rabisite.manager.features import Feature
from rabisite.manager.transport import Reply, path_of
from rabisite.manager.wire.base import Count, Wire
from rabisite.manager.wire.directory import PersonaRoute
from rabisite.manager.wire.statuses import OLDER

PAGE_SIZE = 250
THREADS_PATH = "/api/agent/threads"

_WARM_UP_WAITS = 3
_THREADS_A_PAGE = 150  # At its own maximum, 200, Rabi can fail to notice a further page.


class _Listing(Wire, frozen=True):
    items: tuple[Any, ...]
    total: Count
    next_cursor: str | Count = ""


class _Verdict(Wire, frozen=True):
    plan_id: str
    eligible: bool = False
    reason: str = ""


@dataclass(frozen=True)
class SummaryPage:
    items: list[wire.Summary]
    unreadable: int  # Rows without a usable id.
    total: int
    next_cursor: str


class _Paging(Wire, frozen=True):
    count: Count = 0
    next_cursor: str = ""


@dataclass(frozen=True)
class HistoryPage:
    records: list[wire.HistoryRecord]
    total: int
    next_cursor: str


@dataclass(frozen=True)
class FetchedPlan:
    """A plan that was just read, with what a write based on it must send back."""

    plan: wire.Plan
    etag: str
    raw: dict[str, Any]


def _plan_path(role_id: str, *rest: str) -> str:
    return path_of("api", "roles", role_id, "plans", *rest)


def _advance_path(role_id: str, part: str) -> str:
    return path_of("api", "roles", role_id, "plan-advance", part)


def _field(body: Any, name: str) -> Any:
    return body.get(name) if isinstance(body, dict) else None


def key_of(*parts: object) -> str:
    """An idempotency key made of what a write changes, never of the clock or the attempt."""
    return hashlib.sha256(wire.dump(parts).encode()).hexdigest()[:32]


@dataclass(frozen=True)
class Api:
    connection: Connection

    def within(self, seconds: float) -> "Api":
        """The same checked connection with a new deadline, for work that has a budget of its own."""
        return Api(replace(self.connection, deadline=time.monotonic() + seconds))

    def renewed(self) -> "Api":
        """The same checked connection, with the whole budget of an operation again."""
        return self.within(self.connection.budgets.operation)

    def for_agent(self, session_id: str) -> "Api":
        return Api(self.connection.for_agent(session_id))

    def for_person(self, language: str) -> "Api":
        return Api(self.connection.for_person(language))

    async def personas(self) -> list[wire.Persona]:
        try:
            reply = await self.connection.read("/api/personas")
        except NotFound:
            return _personas_of(await self.routes())
        return decoding.each(_field(reply.json, "personas"), wire.Persona)

    async def routes(self) -> list[wire.Route]:
        """A large answer that holds tokens, so it is typed here and goes no further."""
        return decoding.each((await self.connection.read("/api/gateways")).json, wire.Route)

    async def session_bindings(self) -> list[wire.SessionBinding]:
        reply = await self.connection.read("/api/codex-hook/sessions")
        return decoding.each(_field(reply.data, "sessions"), wire.SessionBinding)

    async def summaries(self, role_id: str, cursor: str = "", limit: int = PAGE_SIZE, **filters: Any) -> SummaryPage:
        """One page, most recently updated first unless `filters` has another `sort`."""
        asked = {"limit": limit, "detail": "summary", "facets": "0", "sort": "updated", "cursor": cursor}
        listing = await self._listing(role_id, asked | filters)
        items = decoding.each(list(listing.items), wire.Summary)
        return SummaryPage(items, len(listing.items) - len(items), listing.total, str(listing.next_cursor))

    async def search(self, role_id: str, text: str, view: str, cursor: str) -> tuple[list[wire.Plan], str]:
        """One page of the whole plans in which the Manager finds `text`, and the next cursor."""
        asked = {"limit": PAGE_SIZE, "facets": "0", "sort": "updated", "query": text, "view": view, "cursor": cursor}
        listing = await self._listing(role_id, asked)
        return decoding.each(list(listing.items), wire.Plan), str(listing.next_cursor)

    async def plan(self, role_id: str, plan_id: str) -> FetchedPlan:
        reply = await self.connection.read(_plan_path(role_id, plan_id))
        plan = decoding.require(reply.data, wire.Plan)
        if plan.id != plan_id:
            raise ManagerError(Cause.BAD_SHAPE)
        steps = reply.data.get("steps") or []
        if not isinstance(steps, list) or len(steps) != len(plan.steps):
            plan = msgspec.structs.replace(plan, has_unreadable_steps=True)
        return FetchedPlan(plan, reply.headers.get("etag", ""), reply.data)

    async def feedback(self, role_id: str, plan_id: str) -> list[wire.Feedback]:
        """Newest first."""
        reply = await self.connection.read(_plan_path(role_id, plan_id, "feedback"))
        return decoding.each(_field(reply.data, "records"), wire.Feedback)

    async def history(self, role_id: str, plan_id: str, cursor: str = "") -> HistoryPage:
        """The latest records, or those before `cursor`. Rabi has only one page."""
        query = {"cursor": cursor} if cursor else {}
        reply = await self.connection.read(_plan_path(role_id, plan_id, "history"), query)
        records = decoding.each(_field(reply.data, "records"), wire.HistoryRecord)
        paging = decoding.require(reply.data, _Paging)
        return HistoryPage(records, max(paging.count, len(records)), paging.next_cursor)

    async def agents(self, role_id: str, plan_ids: Sequence[str]) -> list[wire.PlanAgents]:
        path = path_of("api", "roles", role_id, "plan-agents", "status")
        reply = await self.connection.read(path, {"planId": list(plan_ids)})
        return decoding.each(_field(reply.data, "items"), wire.PlanAgents)

    async def attachment(self, role_id: str, plan_id: str, attachment_id: str, byte_range: str = "") -> Reply:
        path = _plan_path(role_id, plan_id, "attachments", attachment_id)
        return await self.connection.get(path, headers={"Range": byte_range} if byte_range else None)

    async def send_feedback(self, role_id: str, fresh: FetchedPlan, body: Mapping[str, Any], key: str) -> Outcome:
        path = _plan_path(role_id, fresh.plan.id, "feedback")
        etag = "" if Feature.FREE_FEEDBACK in self.connection.features else fresh.etag
        return await self.connection.write("POST", path, body, key=key_of(key, fresh.etag), etag=etag)

    async def create_plan(self, role_id: str, body: Mapping[str, Any], key: str) -> Outcome:
        return await self.connection.write("POST", _plan_path(role_id), body, key=key)

    async def patch_plan(self, role_id: str, fresh: FetchedPlan, changes: Mapping[str, Any]) -> Outcome:
        """0.2.0 ignores the ETag, so there only the freshness of `fresh` protects another's change."""
        key = key_of(role_id, fresh.plan.id, fresh.etag, fresh.plan.updated_at, changes)
        path = _plan_path(role_id, fresh.plan.id)
        return await self.connection.write("PATCH", path, changes, key=key, etag=fresh.etag)

    async def bind_session(self, session_id: str, role_id: str, key: str) -> Outcome:
        path = path_of("api", "codex-hook", "sessions", session_id)
        return await self.connection.write("PUT", path, {"roleId": role_id}, key=key)

    async def threads(self, adapter: str, offset: int) -> tuple[list[wire.Thread], int | None]:
        """One page of a host's sessions, and the offset of the next, if there is one."""
        asked = {"action": "list", "agentAdapter": adapter, "limit": _THREADS_A_PAGE, "offset": offset}
        fields = (await self.connection.query(THREADS_PATH, asked)).fields
        following = fields.get("nextOffset")
        found = decoding.each(fields.get("threads"), wire.Thread)
        return found, following if type(following) is int and following > offset else None

    async def thread(self, adapter: str, thread_id: str) -> wire.Thread:
        asked = {"action": "read", "agentAdapter": adapter, "threadId": thread_id}
        found = decoding.require((await self.connection.query(THREADS_PATH, asked)).fields.get("thread"), wire.Thread)
        if found.id != thread_id:
            raise ManagerError(Cause.BAD_SHAPE)
        return found

    async def act_on_thread(self, adapter: str, action: str, fields: Mapping[str, Any], key: str = "") -> Outcome:
        body = {"action": action, "agentAdapter": adapter, **fields}
        return await self.connection.write("POST", THREADS_PATH, body, key=key or uuid.uuid4().hex)

    async def hook(self, event: Mapping[str, Any], key: str) -> Outcome:
        return await self.connection.write("POST", "/api/codex-hook/context", event, key=key)

    async def statuses(self, role_id: str) -> list[wire.Status]:
        if not self.connection.identity.newer:
            return list(OLDER)
        data = (await self.connection.read(path_of("api", "roles", role_id, "plan-statuses"))).data
        roles = _field(data, "roles")
        named = {key: role for role, key in roles.items() if isinstance(key, str)} if isinstance(roles, dict) else {}
        found = (each for each in decoding.each(_field(data, "statuses"), wire.Status) if each.state == "enabled")
        return [msgspec.structs.replace(each, role=named.get(each.key, "")) for each in found]

    async def advancement(self, role_id: str, workspace: str) -> dict[str, Any] | None:
        """The settings of Rabi's own advancement, with `policy` and `revision`. None if it has no such thing."""
        if Feature.ADVANCEMENT not in self.connection.features:
            return None
        try:
            data = (await self.connection.read(_advance_path(role_id, "settings"), {"workspace": workspace})).data
        except NotFound:
            return None
        if not isinstance(_field(data, "policy"), dict):
            raise ManagerError(Cause.BAD_SHAPE)
        return dict(data)

    async def set_advancement(self, role_id: str, workspace: str, policy: Mapping[str, Any], revision: Any) -> Outcome:
        body = {"workspace": workspace, "policy": policy, "revision": revision}
        return await self.connection.write("PUT", _advance_path(role_id, "settings"), body, key=key_of(role_id, body))

    async def advancement_verdicts(self, role_id: str, workspace: str, session_ids: Sequence[str]) -> dict[str, str]:
        """For each plan, why Rabi would not send it; an empty text if it would."""
        found: dict[str, str] = {}
        cursors = [""]
        while len(cursors) == len(set(cursors)):  # The last page leads back to "".
            asked = {"workspace": workspace, "sessionIds": session_ids, "trigger": "manual", "cursor": cursors[-1]}
            data = (await self.connection.query(_advance_path(role_id, "check"), asked)).data
            items = decoding.each(_field(data, "items"), _Verdict)
            found |= {each.plan_id: "" if each.eligible else each.reason or "unknown" for each in items}
            cursors.append(str(_field(data, "nextCursor") or ""))
        return found

    async def skills(self, role_id: str) -> list[wire.Skill]:
        return decoding.each((await self.connection.read(path_of("api", "roles", role_id, "skills"))).data, wire.Skill)

    async def skill(self, role_id: str, skill_id: str) -> wire.Skill:
        reply = await self.connection.read(path_of("api", "roles", role_id, "skills", skill_id))
        return decoding.require(reply.data, wire.Skill)

    async def _listing(self, role_id: str, asked: Mapping[str, Any]) -> _Listing:
        params = {name: value for name, value in asked.items() if value}
        return decoding.require((await self._read_when_warm(_plan_path(role_id), params)).data, _Listing)

    async def _read_when_warm(self, path: str, params: Mapping[str, Any]) -> Reply:
        """A Manager that has just started answers lists with 503 and says when to come back."""
        for _ in range(_WARM_UP_WAITS):
            try:
                return await self.connection.read(path, params)
            except Rejected as error:
                if error.status != 503 or not 0 < (error.retry_after or 0) < min(self.connection.remaining, 10):
                    raise
                await asyncio.sleep(error.retry_after or 0)
        return await self.connection.read(path, params)


def _personas_of(routes: list[wire.Route]) -> list[wire.Persona]:
    found: dict[str, list[PersonaRoute]] = {}
    for route in routes:
        if route.agent_role_id:
            found.setdefault(route.agent_role_id, []).append(PersonaRoute(route.id, route.enabled))
    return [wire.Persona(role_id, role_id, tuple(workspaces)) for role_id, workspaces in found.items()]


async def open_api(source: str = "", *, to_write: bool = False) -> Api:
    """Begin an operation on the configured Manager, which must be `source` if one is named."""
    connection = await connect(config.target(), config.budgets(), to_write=to_write)
    if source and connection.source != source:
        raise Unreachable(Cause.OTHER_MANAGER)
    return Api(connection)
