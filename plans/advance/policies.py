"""Finding a persona's rules for a workspace, and keeping what the Manager says about them up to date."""

import asyncio
from typing import Any

from django.db import transaction
from django.utils.translation import gettext as _

from plans import topics
from plans.cache import freshness
from plans.lookup import workspaces
from plans.models import Policy
from rabisite import manager
from rabisite.manager import Api, ManagerError, Problem, wire
from rabisite.runtime import cleaning, db, live

_PATIENCE_SECONDS = 3


class Unrouted(Exception):
    pass


def find(path: str, role_id: str) -> tuple[Policy, list[str]]:
    """The policy, unsaved if it is new, and all the personas of its workspace. The first is the default."""
    state = freshness.read()
    workspace = workspaces.matching(state, path)
    if workspace is None:
        raise Unrouted(_("No persona is routed to that workspace."))
    role_id = cleaning.identifier(role_id) or workspace.role_ids[0]
    if role_id not in workspace.role_ids:
        raise Unrouted(_("That persona is not routed to this workspace."))
    named = {"source": state.source, "role_id": role_id, "workspace": workspace.identity}
    policy = Policy.objects.filter(**named).prefetch_related("rules").first() or Policy(path=workspace.path, **named)
    return policy, workspace.role_ids


async def refresh_from_manager(policy: Policy) -> Problem | None:
    """Read the persona's statuses, and whether Rabi advances. On a failure the last answers stand."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            api = await manager.open_api(policy.source)
            await _note(policy, statuses_body=wire.dump(await api.statuses(policy.role_id)))
            await ask_rabi(api, policy)
    except ManagerError as error:
        return error.problem
    except TimeoutError:
        return Problem(manager.Cause.TIMEOUT)
    return None


async def ask_rabi(api: Api, policy: Policy) -> dict[str, Any] | None:
    """Rabi's own settings for the workspace, if it has any."""
    theirs = await api.advancement(policy.role_id, policy.workspace)
    await _note(policy, rabi_advances=bool(theirs and theirs["policy"].get("enabled")))
    return theirs


async def _note(policy: Policy, **values: Any) -> None:
    if any(getattr(policy, name) != value for name, value in values.items()):
        policy.__dict__.update(values)
        await db.write(_store, policy.pk, values)


@transaction.atomic
def _store(pk: int | None, values: dict[str, Any]) -> None:
    if pk and Policy.objects.filter(pk=pk).update(**values):
        live.publish_on_commit([topics.RECEIPTS])
