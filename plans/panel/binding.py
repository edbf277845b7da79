"""Binding a session to a persona, and attaching it to a plan or detaching it."""

from collections.abc import Callable
from typing import Any

import msgspec
from django.utils.translation import gettext_lazy as _

from plans.cache import details, directory
from plans.lookup.sessions import SessionPlans
from plans.models import FormerBinding, PlanKey
from plans.panel import notices
from plans.panel.notices import Notice
from plans.writing import service
from rabisite import manager
from rabisite.manager import ManagerError, key_of, wire
from rabisite.runtime import db, tasks

_READ_BACK_SECONDS = 3
_TITLE_LIMIT = 300


async def bind_persona(source: str, session_id: str, role_id: str, nonce: str) -> Notice:
    try:
        api = await manager.open_api(source, to_write=True)
        outcome = await api.bind_session(session_id, role_id, key_of(session_id, role_id, nonce))
    except ManagerError as error:
        return notices.refused(error.problem)
    await tasks.wait_briefly(tasks.spawn(directory.refresh()), _READ_BACK_SECONDS)
    return notices.of_outcome(outcome)


async def attach(plan: PlanKey, session: SessionPlans, replacing: str) -> Notice:
    """Make `session` the plan's task session, if that is still `replacing` (empty for none)."""

    def changes(fresh: wire.Plan) -> dict[str, Any] | Notice:
        holder = fresh.task_binding.session_id if fresh.task_binding else ""
        if holder == session.id:
            return notices.DONE
        if holder != replacing:
            return Notice("conflict", _("The plan has gone to another session in the meantime, so it was left alone."))
        # The only two that Rabi knows are DSH and Codex.
        guess = session.hosted.host.kind if session.hosted else wire.Binding(session.id).kind or "codex"
        agent_type = next((each.agent_type for each in session.bindings if each.agent_type), guess)
        # A plan without a workspace would drop out of its dialog.
        workspace = session.workspace or (fresh.task_binding.workspace if fresh.task_binding else "")
        binding = wire.Binding(session.id, agent_type, session.public_title[:_TITLE_LIMIT], workspace)
        return {"taskBinding": msgspec.to_builtins(binding)}

    return await _patch(plan, changes)


async def detach(plan: PlanKey, session_id: str) -> Notice:
    def changes(fresh: wire.Plan) -> dict[str, Any] | Notice:
        kinds = [kind for kind, binding in fresh.bindings.items() if binding.session_id == session_id]
        return {f"{kind}Binding": None for kind in kinds} or notices.DONE

    return await _patch(plan, changes)


async def _patch(plan: PlanKey, changes: Callable[[wire.Plan], dict[str, Any] | Notice]) -> Notice:
    try:
        api = await manager.open_api(plan.source, to_write=True)
        fresh = await api.plan(plan.role_id, plan.plan_id)
        result = changes(fresh.plan)
        if not isinstance(result, Notice):
            for kind, binding in fresh.plan.bindings.items():
                if f"{kind}Binding" in result:
                    await db.write(FormerBinding.keep, plan.source, binding)
            written = await service.update(api, plan.role_id, fresh, result)
            result = notices.of_outcome(written.outcome)
    except ManagerError as error:
        return notices.refused(error.problem)
    await tasks.wait_briefly(tasks.spawn(details.reread(plan)), _READ_BACK_SECONDS)
    return result
