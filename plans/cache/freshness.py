"""How far the cache can be trusted, and the writes that keep that true."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from django.db import transaction

from plans import config, topics
from plans.models import Link, Persona
from rabisite import manager
from rabisite.manager import Problem
from rabisite.runtime import live, quick_sql


@dataclass(frozen=True)
class Freshness:
    link: Link
    personas: dict[str, Persona]

    @property
    def source(self) -> str:
        return self.link.source

    @property
    def target(self) -> manager.Target:
        return manager.config.target()

    @property
    def unreachable(self) -> Problem | None:
        return Problem.load(self.link.problem)

    @property
    def problem(self) -> Problem | None:
        """Why the cache may be behind, if anything is wrong."""
        stored = (self.link.problem, *(persona.problem for persona in self.personas.values()))
        return Problem.load(next(filter(None, stored), ""))

    @property
    def workspace_problem(self) -> Problem | None:
        """Why the workspaces may be unknown or out of date."""
        return Problem.load(self.link.problem or self.link.routes_problem)

    @property
    def unreadable(self) -> int:
        return sum(persona.unreadable for persona in self.personas.values())

    @property
    def routed(self) -> list[str]:
        return [role_id for role_id, persona in self.personas.items() if persona.route_id]

    def route_of(self, role_id: str) -> str:
        return self.personas[role_id].route_id if role_id in self.personas else ""

    def has_read(self, role_ids: Iterable[str]) -> bool:
        """Whether every plan of these personas has been read at least once."""
        personas = (self.personas.get(role_id) for role_id in role_ids)
        return self.link.listed and all(persona and persona.verified_at for persona in personas)

    @property
    def complete(self) -> bool:
        return self.has_read(self.personas)

    @property
    def verified_at(self) -> datetime | None:
        if not self.complete:
            return None
        times = (persona.verified_at for persona in self.personas.values() if persona.verified_at)
        return min(times, default=self.link.checked_at)

    def age(self, now: datetime) -> float:
        return (now - self.verified_at).total_seconds() if self.verified_at else float("inf")

    def is_stale(self, now: datetime) -> bool:
        is_old = not 0 <= self.age(now) < config.seconds(config.CACHE_AGE)
        return bool(is_old or self.link.activity or self.problem)


def read() -> Freshness:
    target = manager.config.target().key
    link = quick_sql.first(Link, target=target) or Link(target=target)
    personas = sorted(quick_sql.rows(Persona, source=link.source), key=lambda each: (each.position, each.role_id))
    return Freshness(link, {persona.role_id: persona for persona in personas})


def update_link(target: str, **values: Any) -> bool:
    """Store `values`, and return whether any differed."""
    if Link.objects.filter(target=target, **values).exists():
        return False
    with transaction.atomic():
        Link.objects.update_or_create(target=target, defaults=values)
        if not values.keys() <= {"activity", "checked_at"}:  # No page shows those two.
            live.publish_on_commit([topics.STATE])
    return True


@transaction.atomic
def update_persona(persona: Persona, **values: Any) -> None:
    def shown() -> tuple[object, ...]:
        return (persona.problem, persona.unreadable, persona.verified_at is None)

    before = shown()
    Persona.objects.filter(pk=persona.pk).update(**values)
    for name, value in values.items():
        setattr(persona, name, value)
    if shown() != before:
        live.publish_on_commit([topics.STATE])


def want_scans(source: str, role_ids: Iterable[str]) -> None:
    """Ask for a scan of these personas. It stays owed until one completes."""
    for role_id in role_ids if source else ():
        Persona.objects.update_or_create(source=source, role_id=role_id, defaults={"wants_scan": True})
