"""Every write to a plan goes through here: from the panel, the archive queue and an agent's tools.

A write that has begun is finished even if its caller is cancelled. The plan that the Manager answers with
goes into the cache at once, because the writer's next read comes sooner than the Manager's event.
"""

import contextlib
import re
from collections.abc import Coroutine, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any
from urllib.parse import unquote

from django.utils import timezone

from plans.cache import details
from plans.models import PlanKey
from rabisite import manager
from rabisite.manager import Api, Author, FetchedPlan, Outcome, Relayed, RelayRequest, wire
from rabisite.runtime import db, tasks

Json = Mapping[str, Any]

_PLAN_PATH = re.compile(r"/api/roles/([^/?]+)/plans(?:/[^/?]+)?/?(?:\?.*)?")


@dataclass(frozen=True)
class WriteResult:
    outcome: Outcome
    plan: wire.Plan | None = None  # As it is afterwards, if the Manager said so.


async def author_for(api: Api, role_id: str) -> Author:
    keys = {}
    with contextlib.suppress(manager.NotFound):  # The built-in Manager makes a persona with its first plan.
        keys = {each.role: each.key for each in await api.statuses(role_id)}
    now = timezone.now().isoformat(timespec="milliseconds").replace("+00:00", "Z")
    return Author(api.connection.features, keys, now)


async def create(api: Api, role_id: str, body: Json, key: str) -> WriteResult:
    return await _write(api, role_id, api.create_plan(role_id, body, key))


async def update(api: Api, role_id: str, fresh: FetchedPlan, changes: Json) -> WriteResult:
    return await _write(api, role_id, api.patch_plan(role_id, fresh, changes))


async def add_feedback(api: Api, role_id: str, fresh: FetchedPlan, body: Json, key: str) -> Outcome:
    return await tasks.finish(api.send_feedback(role_id, fresh, body, key))


async def relay(request: RelayRequest) -> tuple[Relayed, bool]:
    """A request that a model spelt out itself. Also returns whether it wrote a plan."""
    if not request.is_write:
        return await manager.relay(request), False
    started = timezone.now()
    relayed = await tasks.finish(manager.relay(request))
    path = _PLAN_PATH.fullmatch(request.path)
    if not (path and relayed.connection):
        return relayed, False
    plan = await _cache_answer(relayed.connection.source, unquote(path[1]), relayed.outcome, started)
    return relayed, plan is not None


async def _write(api: Api, role_id: str, sending: Coroutine[Any, Any, Outcome]) -> WriteResult:
    started = timezone.now()
    outcome = await tasks.finish(sending)
    return WriteResult(outcome, await _cache_answer(api.connection.source, role_id, outcome, started))


async def _cache_answer(source: str, role_id: str, outcome: Outcome, started: datetime) -> wire.Plan | None:
    if outcome.state != "done" or outcome.reply is None:
        return None
    plan = manager.salvage(outcome.reply.fields.get("data"), wire.Plan)
    if plan and plan.presentation.status:
        await db.write(details.note, PlanKey(source, role_id, plan.id), plan, started)
    return plan
