"""One round of bringing the cache up to date: after events, or to check everything."""

import asyncio
from collections import defaultdict
from collections.abc import Collection, Set
from dataclasses import dataclass

from django.utils import timezone

from plans import topics
from plans.cache import details, directory, freshness, scan, store
from plans.models import Link, Persona, PlanKey, PlanSummary
from rabisite import manager
from rabisite.manager import Api, ManagerError, ManagerEvent
from rabisite.runtime import db, live

# Up to this many changed plans are read one by one. More are cheaper to find at the head of the list.
READ_SINGLY = 4

# One round at a time for a target, so that Reload during a scan starts no second one.
_turns: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)


@dataclass
class CacheSync:
    """`retry_scans` also repeats the scans that failed before, which can be long and so are rationed."""

    events: Collection[ManagerEvent] = ()
    check_all: bool = False
    retry_scans: bool = False
    found_changes: bool = False

    async def run(self) -> bool:
        """Returns whether the cache is whole and current afterwards."""
        target = manager.config.target().key
        async with _turns[target]:
            try:
                api = await self._connect(target)
                if api:
                    await self._read(api)
            finally:
                await db.write(freshness.update_link, target, activity=Link.Activity.IDLE)
        if api:
            self._announce()
        return (await db.read(freshness.read)).problem is None

    def _named(self, *kinds: str) -> dict[str, set[str]]:
        names = defaultdict(set)
        for event in self.events:
            if event.kind in kinds:
                names[event.role_id].add(event.name)
        return names

    def _to_scan(self, known: Set[str]) -> Set[str]:
        strangers = self._named("plan", "list").keys() - known
        return strangers | (known if self._named("open", "unknown") else self._named("catalogue").keys())

    async def _connect(self, target: str) -> Api | None:
        state = await db.read(freshness.read)
        # Store what the events ask for first, so that it is not forgotten if the Manager is down.
        await db.write(store.outdate, self._feedback_keys(state.source))
        await db.write(freshness.want_scans, state.source, self._to_scan(state.personas.keys()))
        self.check_all |= bool(self._named("open", "unknown")) or bool(state.unreachable) or not state.link.listed
        roles = self._named("plan", "list", "catalogue").keys()
        if not (self.check_all or self._named("directory") or roles - state.personas.keys()):
            try:
                return await manager.open_api(state.source)
            except ManagerError as error:
                if error.problem.cause != manager.Cause.OTHER_MANAGER:
                    await db.write(freshness.update_link, target, problem=error.problem.dump())
                    return None
        is_plain_poll = state.link.routes_read and not (self.events or self.retry_scans)
        api = await directory.refresh(with_routes=not is_plain_poll)
        # The Manager is another one now, and its cached plans may be very old.
        if api and api.connection.source != state.source:
            returned = await db.read(freshness.read)
            await db.write(freshness.want_scans, returned.source, returned.personas)
        self.found_changes |= (await db.read(freshness.read)).personas.keys() != state.personas.keys()
        return api

    async def _read(self, api: Api) -> None:
        changed, listed = self._named("plan"), self._named("list")
        # First, because these reads bring the whole plan, which then need not be read for its own event.
        for key in await self._read_feedback(api):
            changed[key.role_id].discard(key.plan_id)
        for persona in (await db.read(freshness.read)).personas.values():
            try:
                await self._read_persona(api, persona, changed[persona.role_id], listed[persona.role_id])
            except ManagerError as error:
                await db.write(freshness.update_persona, persona, problem=error.problem.dump())
        if self.check_all:
            await db.write(freshness.update_link, api.connection.target.key, checked_at=timezone.now())

    async def _read_persona(self, api: Api, persona: Persona, changed: set[str], guessed: set[str]) -> None:
        may_scan = self.retry_scans or not persona.problem
        if not (persona.wants_scan and may_scan):
            found: set[str] = set()
            # A persona whose scan keeps failing is not polled; its retries do that.
            polled = self.check_all and not persona.wants_scan
            if polled or guessed or len(changed) > READ_SINGLY:
                found = await scan.catch_up(api, persona, len(changed | guessed))
            # A file edited by hand keeps its `updatedAt`, and so its place far down the list.
            unexplained = (changed | guessed) - found - {""}
            self.found_changes |= bool(found)
            for plan_id in unexplained if len(unexplained) <= READ_SINGLY else ():
                key = PlanKey(persona.source, persona.role_id, plan_id)
                self.found_changes |= await details.check(api.renewed(), key)
        if persona.wants_scan and may_scan:
            await db.write(freshness.update_link, api.connection.target.key, activity=Link.Activity.SCAN)
            self.found_changes |= await scan.scan(api, persona)

    async def _read_feedback(self, api: Api) -> list[PlanKey]:
        """Only for plans that someone has opened. Returns those that were read.

        Rabi may answer a read with an event. Reading here lets the pacer see that nothing changed, and slow down.
        """
        keys = self._feedback_keys(api.connection.source)
        with_detail = PlanSummary.objects.exclude(detail=None)
        opened = await db.read(lambda: [key for key in keys if with_detail.at(key).exists()])
        if len(opened) > READ_SINGLY:
            await db.write(store.mark_changed, opened)
            return []
        read = []
        for key in opened:
            try:
                self.found_changes |= await details.read(api.renewed(), key)
                read.append(key)
            except ManagerError:
                await db.write(store.mark_changed, [key])
        return read

    def _feedback_keys(self, source: str) -> list[PlanKey]:
        return [PlanKey(source, role, plan) for role, plans in self._named("feedback").items() for plan in plans]

    def _announce(self) -> None:
        catalogues = self._named("catalogue")
        live.publish(*(topics.catalogue(role, key) for role, keys in catalogues.items() for key in keys))
        live.publish(*(topics.recheck(role, plan) for role, plans in self._named("feedback").items() for plan in plans))
        if self._named("open", "unknown"):
            live.publish(topics.READY)
