"""Whether the sessions of open plans are working or idle. The Manager sends no events for that."""

import contextlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from django.db import transaction

from plans import topics
from plans.models import PlanDetail
from rabisite.manager import Api, ManagerError, wire
from rabisite.runtime import db, live

_PER_REQUEST = 40  # Keeps the address well under a server's header limit.


async def refresh(api: Api, plans: Iterable[tuple[str, str]]) -> None:
    by_role = defaultdict(list)
    for role_id, plan_id in plans:
        by_role[role_id].append(plan_id)
    for role_id, plan_ids in by_role.items():
        for asked in db.batches(plan_ids, _PER_REQUEST):
            found: list[wire.PlanAgents] = []
            with contextlib.suppress(ManagerError):  # Then their state is unknown, and shown so.
                found = await api.agents(role_id, asked)
            await db.write(_store, api.connection.source, role_id, asked, found)


@transaction.atomic
def _store(source: str, role_id: str, asked: Sequence[str], found: Sequence[wire.PlanAgents]) -> None:
    states = {each.plan_id: each for each in found}
    rows = PlanDetail.objects.filter(plan__source=source, plan__role_id=role_id, plan__plan_id__in=asked)
    for pk, plan_id, stored in rows.values_list("pk", "plan__plan_id", "agents_body"):
        state = states.get(plan_id, wire.PlanAgents())
        body = wire.dump(wire.PlanAgents("", state.task_agent, state.secretary_agent))
        if body != (stored or "{}"):
            PlanDetail.objects.filter(pk=pk).update(agents_body=body)
            live.publish_on_commit([topics.detail(role_id, plan_id)])
