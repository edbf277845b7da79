"""`rabiroute_plan_resources`, with which an agent says where its files belong, and the gate that can demand it."""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import Meta

from plans.archive import config, destinations, intake
from plans.cache import freshness
from plans.lookup import sessions
from plans.models import ArchiveItem, PlanKey
from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import ManagerError, key_of, wire
from rabisite.runtime import db, paths
from rabisite.runtime.strings import Json
from rabisite.tools.requests import InvalidArguments, with_lists

Id = Annotated[str, Meta(max_length=wire.ID_LIMIT)]

_WRITERS = ("write", "edit", "bash", "pwsh", "powershell", "terminal", "terminal_open", "terminal_send")


class _Reported(wire.Wire, frozen=True, forbid_unknown_fields=True):
    path: Annotated[str, Meta(max_length=1000)]
    change: Literal["added", "modified", "deleted"]
    summary: Annotated[str, Meta(max_length=500)] = ""


class _ResourcesCall(wire.Wire, frozen=True, forbid_unknown_fields=True):
    action: Literal["list", "select", "record_changes"]
    role_id: Id | None = None
    plan_id: Id | None = None
    step_id: Id | None = None
    item_ids: Annotated[list[Id], Meta(max_length=200)] | None = None
    resources: Annotated[list[_Reported], Meta(max_length=100)] | None = None


class Attempt(wire.Wire, frozen=True):
    session_id: str
    tool_name: str
    command: str = ""  # of `str_replace_editor`


async def act(session_id: str, cwd: str, call_id: str, arguments: Any) -> Json:
    try:
        asked = msgspec.convert(with_lists(arguments, "itemIds", "resources"), _ResourcesCall)
    except msgspec.ValidationError as error:
        raise InvalidArguments(f"{error}. See this tool's parameters.") from None
    if not config.ENABLED.get():
        raise InvalidArguments("The user has turned resource archiving off. Carry on without it.")
    await intake.catch_up(session_id)
    if asked.action == "select":
        await _select(session_id, asked)
    elif asked.action == "record_changes":
        await _record(session_id, cwd, call_id, asked)
    return await db.read(_state, session_id)


async def gate(bridge: BridgeLink, attempt: Attempt) -> str:
    """Why the tool must wait, or an empty text."""
    if config.ENABLED.get() and config.NEEDS_STEP.get():
        return await db.read(_objection, attempt)
    return ""


async def _select(session_id: str, asked: _ResourcesCall) -> None:
    if not (asked.role_id and asked.plan_id):
        raise InvalidArguments("select needs roleId and planId. Your plan context has both.")
    key = await _verified(session_id, asked.role_id, asked.plan_id, asked.step_id or "")
    if unknown := await db.write(destinations.select, session_id, key, asked.step_id or "", asked.item_ids or []):
        raise InvalidArguments(
            f"These itemIds await no plan in this session: {', '.join(unknown)}. Use list. Nothing was changed."
        )


async def _record(session_id: str, cwd: str, call_id: str, asked: _ResourcesCall) -> None:
    if not asked.resources:
        raise InvalidArguments("record_changes needs resources: a list of {path, change, summary}.")
    changes = []
    for each in asked.resources:
        if not (path := paths.inside(cwd, each.path)):
            raise InvalidArguments(f"{each.path!r} is not a file inside the workspace, {cwd}. Nothing was recorded.")
        changes.append(wire.Resource(path, each.change, each.summary, attribution="agent-reported"))
    source = (await db.read(freshness.read)).source
    target = await db.read(destinations.target_of, source, session_id)
    role_id, plan_id = asked.role_id or target.role_id, asked.plan_id or target.plan_id
    if not (role_id and plan_id):
        raise InvalidArguments("This session is not on exactly one current plan. Use select first.")
    step_id = asked.step_id or ""
    if (role_id, plan_id) == (target.role_id, target.plan_id):
        step_id = step_id or target.step_id
    key = await _verified(session_id, role_id, plan_id, step_id)
    item = ArchiveItem(**key._asdict(), step_id=step_id, session_id=session_id, kind=ArchiveItem.Kind.CHANGES)
    item.item_id, item.resources = f"dsh-{key_of(session_id, call_id, changes)}", wire.dump(changes)
    await db.write(ArchiveItem.objects.enqueue, [item])


async def _verified(session_id: str, role_id: str, plan_id: str, step_id: str) -> PlanKey:
    try:
        api = await manager.open_api()
        plan = (await api.plan(role_id, plan_id)).plan
    except ManagerError as error:
        raise InvalidArguments(f"The plan could not be read, so nothing was changed. {error.problem}") from None
    if all(binding.session_id != session_id for binding in plan.bindings.values()):
        raise InvalidArguments("That plan is not bound to this session. Choose one from your plan context.")
    if step_id and plan.step(step_id) is None:
        raise InvalidArguments(
            f"The plan has no step {step_id!r}. Its steps: {', '.join(step.id for step in plan.steps)}."
        )
    return PlanKey(api.connection.source, role_id, plan_id)


def _state(session_id: str) -> Json:
    state = freshness.read()
    choice = destinations.choice_of(state.source, session_id)
    selected = {}
    if choice:
        selected["selected"] = {"roleId": choice.role_id, "planId": choice.plan_id, "stepId": choice.step_id}
    items = ArchiveItem.objects.open().filter(source=state.source, session_id=session_id)
    pending = [_described(item) for item in items[:100]]
    return {"failure": str(state.problem or ""), **selected, "pending": pending}


def _described(item: ArchiveItem) -> Json:
    given = {
        "name": item.label,
        "target": item.plan_id and {"roleId": item.role_id, "planId": item.plan_id},
        "stepId": item.step_id,
        "error": item.reason,
        "uncertain": item.state == ArchiveItem.State.UNCERTAIN,
    }
    return {"id": item.item_id, "kind": item.kind} | {name: value for name, value in given.items() if value}


def _objection(attempt: Attempt) -> str:
    source = freshness.read().source
    current = sessions.many(source, [attempt.session_id])[attempt.session_id].current
    target = destinations.target_of(source, attempt.session_id)
    if len(current) > 1 and (not target.plan_id or ArchiveItem.objects.unassigned_counts(source, [attempt.session_id])):
        return (
            "This session is on several plans. Select one, and assign the waiting files, with rabiroute_plan_resources."
        )
    writes = attempt.tool_name in _WRITERS or (attempt.tool_name == "str_replace_editor" and attempt.command != "view")
    has_steps = any(each.steps for each in current if (each.role_id, each.plan.id) == (target.role_id, target.plan_id))
    if writes and has_steps and not target.step_id:
        return "Select the plan step that this work belongs to with rabiroute_plan_resources, then try again."
    return ""
