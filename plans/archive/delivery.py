"""Putting queued items on their plans: read, mark as uncertain, write, read back. One read serves all of a plan's."""

import asyncio
import base64
import hashlib
from collections.abc import Sequence
from datetime import datetime, timedelta
from itertools import groupby
from typing import Any

from django.db.models import Q
from django.utils import timezone

from plans import config as cache
from plans import topics
from plans.archive import config, intake
from plans.cache import freshness, polling
from plans.models import ArchiveItem, PlanKey
from plans.writing import service
from rabisite import manager
from rabisite.access.policy import MIB
from rabisite.agents.dsh import bridge_of
from rabisite.manager import Api, Cause, Feature, FetchedPlan, ManagerError, NotFound, Outcome, limits, wire
from rabisite.runtime import db, live, options
from rabisite.sessions import catalogue, sessions
from rabisite.sessions.errors import AgentError, Fault

State, Kind, Obstacle = ArchiveItem.State, ArchiveItem.Kind, ArchiveItem.Obstacle

_PART = 2 * MIB
_REFUSALS = 3  # After this many refusals, an item waits for a person.
_READ_BACK_LATEST = timedelta(hours=1)


async def run() -> None:
    with live.AfterPages(
        topics.ARCHIVE_DUE, topics.ANY_SESSION, topics.HOSTS, topics.STATE, options.CHANGED
    ) as notices:
        while True:
            is_left = await intake.run_once()
            items = await db.read(_open) if config.ENABLED.get() else []
            for key, of_plan in groupby(await db.read(_due, items, timezone.now()), key=lambda item: item.key):
                await _deliver(key, list(of_plan))
            if is_unplaced := any(item.state == State.UNASSIGNED for item in items):
                polling.note_request()  # Placing an item needs a current cache, so keep polling.
            await asyncio.sleep(cache.seconds(cache.EVENT_DELAY))
            pause = min(cache.seconds(config.RETRY), 1 if is_unplaced else 5)
            await notices.take(pause if items or is_left else None)


def _open() -> list[ArchiveItem]:
    moving = Q(state__in=(State.WAITING, State.UNCERTAIN)) | Q(state=State.UNASSIGNED, needs_choice=False)
    found = list(ArchiveItem.objects.filter(moving).order_by("role_id", "plan_id", "pk"))
    source = freshness.read().source if found else ""
    return [item for item in found if item.source == source]


def _due(items: Sequence[ArchiveItem], now: datetime) -> list[ArchiveItem]:
    """Changed files get their step at once, but are written when the turn is over: each write outdates the
    agent's ETag."""
    hosted = catalogue.among({item.session_id for item in items})

    def is_due(item: ArchiveItem) -> bool:
        if item.state == State.UNASSIGNED or (item.due_at and now < item.due_at <= now + _READ_BACK_LATEST):
            return False
        return (
            item.kind == Kind.ATTACHMENT or not item.step_id or intake.is_turn_over(item, hosted.get(item.session_id))
        )

    return list(filter(is_due, items))


async def _deliver(key: PlanKey, items: list[ArchiveItem]) -> None:
    try:
        api = await manager.open_api(key.source, to_write=True)
        fresh = await _renewed(api).plan(key.role_id, key.plan_id)
        for item in (each for each in items if each.kind == Kind.ATTACHMENT):
            fresh = await _attach(_renewed(api), key, fresh, item)
        await _record(_renewed(api), key, fresh, [each for each in items if each.kind == Kind.CHANGES])
    except NotFound:
        await _set(items, state=State.STUCK, obstacle=Obstacle.NO_PLAN)
    except ManagerError:
        await _set(items, due_at=_later())


async def _attach(api: Api, key: PlanKey, fresh: FetchedPlan, item: ArchiveItem) -> FetchedPlan:
    """Returns the plan as it is afterwards."""
    if _has(fresh.plan, item):
        await _set([item], state=State.DONE, obstacle="", detail="")
    elif item.state == State.UNCERTAIN:
        await _mark_unconfirmed(item)
    elif obstacle := _obstacle(api, fresh.plan, item):
        await _set([item], state=State.STUCK, obstacle=obstacle)
    elif (content := await _bytes_of(item)) is not None:
        item.sha256 = hashlib.sha256(content).hexdigest()
        new = {"id": item.item_id, "name": item.name, "contentBase64": base64.b64encode(content).decode()}
        new |= {"mimeType": item.mime_type} if item.mime_type else {}
        kept = [{"id": each.id} for each in fresh.plan.attachments]
        outcome = await _write(api, key, fresh, [item], {"attachments": [*kept, new]}, sha256=item.sha256)
        fresh = await _renewed(api).plan(key.role_id, key.plan_id)
        if _has(fresh.plan, item):
            await _set([item], state=State.DONE, obstacle="", detail="")
        elif outcome and outcome.state != "refused":
            await _mark_unconfirmed(item)
    return fresh


async def _record(api: Api, key: PlanKey, fresh: FetchedPlan, items: list[ArchiveItem]) -> None:
    plan = fresh.plan
    if stepless := [item for item in items if not item.step_id]:
        step = plan.step(plan.current_step_id) or next(reversed(plan.steps), None)
        await _set(stepless, **{"step_id": step.id} if step else {"state": State.KEPT})
    there = {record.id for step in plan.steps for record in step.resource_records}
    await _set([item for item in items if item.item_id in there], state=State.DONE, obstacle="", detail="")
    left = [item for item in items if item.step_id and item.item_id not in there]
    # The panel also shows records from our own table, so one that cannot be sent is simply kept.
    keeps = Feature.RESOURCE_RECORDS in api.connection.features
    sent = [
        item
        for item in left
        if keeps and item.state == State.WAITING and plan.step(item.step_id) and item.refusals < _REFUSALS
    ]
    await _set([item for item in left if item not in sent], state=State.KEPT, obstacle="", detail="")
    if sent:
        await _write(api, key, fresh, sent, {"steps": [_with_records(step, sent) for step in fresh.raw["steps"]]})
        live.publish(topics.ARCHIVE_DUE)  # The next round reads it back.


async def _write(
    api: Api, key: PlanKey, fresh: FetchedPlan, items: list[ArchiveItem], changes: dict[str, Any], **values: Any
) -> Outcome | None:
    waiting = ArchiveItem.objects.filter(pk__in=[item.pk for item in items], state=State.WAITING)
    if await db.write(waiting.change, state=State.UNCERTAIN, obstacle="", due_at=None, **values) < len(items):
        return None  # A person has dismissed one meanwhile.
    outcome = (await service.update(api, key.role_id, fresh, changes)).outcome
    if outcome.state == "refused":
        is_race = bool(outcome.problem and outcome.problem.cause == Cause.CONFLICT)
        refusals = items[0].refusals + (outcome.reply is not None and not is_race)
        is_stuck = refusals >= _REFUSALS and items[0].kind == Kind.ATTACHMENT
        why = {"obstacle": Obstacle.REFUSED, "detail": str(outcome.problem), "refusals": refusals}
        await _set(items, state=State.STUCK if is_stuck else State.WAITING, due_at=None if is_race else _later(), **why)
    return outcome


async def _bytes_of(item: ArchiveItem) -> bytes | None:
    content, asked = b"", {"sessionId": item.session_id, "seq": item.seq, "index": item.index, "length": _PART}
    try:
        bridge = await bridge_of(await sessions.known(item.session_id))
        while len(content) <= limits.FILE_SIZE:
            part = await bridge.call("attachment", asked | {"offset": len(content)}, bytes)
            content += part
            if len(part) < _PART:
                return content
        await _set([item], state=State.STUCK, obstacle=Obstacle.TOO_LARGE)
    except AgentError as error:
        if error.fault in (Fault.AWAY, Fault.GONE, Fault.TIMEOUT):
            await _set([item], due_at=_later())
        else:
            await _set([item], state=State.STUCK, obstacle=Obstacle.NO_FILE, detail=error.detail)
    return None


async def _mark_unconfirmed(item: ArchiveItem) -> None:
    """Mark an upload as unconfirmed. It is never sent again, only looked for, at growing intervals."""
    wait = min(max(timezone.now() - item.created_at, _later() - timezone.now()), _READ_BACK_LATEST)
    news = {} if item.obstacle == Obstacle.UNCONFIRMED else {"obstacle": Obstacle.UNCONFIRMED, "detail": ""}
    await _set([item], due_at=timezone.now() + wait, **news)


async def _set(items: Sequence[ArchiveItem], **values: Any) -> None:
    if items:
        rows = ArchiveItem.objects.filter(pk__in=[item.pk for item in items], state__in=ArchiveItem.OPEN)
        await db.write(rows.change, **values)


def _has(plan: wire.Plan, item: ArchiveItem) -> bool:
    return any(each.id == item.item_id and item.sha256 in ("", each.sha256 or item.sha256) for each in plan.attachments)


def _obstacle(api: Api, plan: wire.Plan, item: ArchiveItem) -> str:
    if item.size > config.FILE_MIB.get() * MIB:
        return Obstacle.TOO_LARGE
    if Feature.FILE_BATCHES in api.connection.features:
        return ""  # Each file is an upload of its own.
    if len(plan.attachments) >= limits.FILE_COUNT:
        return Obstacle.TOO_MANY
    return Obstacle.NO_ROOM if item.size + sum(each.size for each in plan.attachments) > limits.FILES_SIZE else ""


def _with_records(step: Any, items: Sequence[ArchiveItem]) -> Any:
    """Untyped, so that whatever else the Manager keeps in a step goes back as it came."""
    of_step = [item for item in items if isinstance(step, dict) and item.step_id == step.get("id")]
    new = [
        wire.ResourceRecord(each.item_id, each.session_id, each.created_at.isoformat(), tuple(each.changes))
        for each in of_step
    ]
    return (
        step | {"resourceRecords": [*(step.get("resourceRecords") or []), *wire.load(wire.dump(new), list)]}
        if new
        else step
    )


def _renewed(api: Api) -> Api:
    return api.within(cache.seconds(config.BUDGET))


def _later() -> datetime:
    return timezone.now() + timedelta(milliseconds=config.RETRY.get())
