"""A fork keeps its plan. It shares it while the original session is open, and becomes its task session afterwards."""

import asyncio

from plans import topics
from plans.cache import freshness
from plans.lookup import sessions
from plans.models import PlanBinding, PlanKey
from plans.panel import binding
from rabisite.runtime import db, live
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

State = Session.State

_PAUSE_SECONDS, _RETRY_SECONDS = 1, 15


async def run() -> None:
    with live.AfterPages(topics.ANY_SESSION, topics.READY) as notices:
        while True:
            results = [await _inherit(fork) for fork in await db.read(_heirs)]
            await asyncio.sleep(_PAUSE_SECONDS if all(results) else _RETRY_SECONDS)
            if all(results):
                await notices.take()


def _heirs() -> list[Session]:
    over = Session.objects.filter(reported__in=(State.ENDED, State.ARCHIVED)).values("session_id")
    open_ones = catalogue.rows().filter(reported__in=(State.IDLE, State.BUSY, State.WAITING), has_inherited=False)
    found = list(open_ones.exclude(forked_from="").filter(forked_from__in=over).order_by("-updated_at"))
    return found if found and freshness.read().complete else []


async def _inherit(fork: Session) -> bool:
    """Returns whether that is settled. It is not while the Manager cannot be reached."""
    source = (await db.read(freshness.read)).source
    heir = await db.read(sessions.described, source, fork.session_id)
    bound = PlanBinding.objects.filter(source=source, session_id=fork.forked_from, is_task=True, is_current=True)
    plans: list[tuple[str, str]] = await db.read(list, bound.values_list("plan__role_id", "plan__plan_id"))
    for role_id, plan_id in plans:
        notice = await binding.attach(PlanKey(source, role_id, plan_id), heir, fork.forked_from)
        if notice.kind not in ("done", "conflict"):
            return False
    await db.write(Session.objects.filter(pk=fork.pk).update, has_inherited=True)
    return True
