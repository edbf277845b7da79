"""“Search inside plans too”: the Manager's own query, for the texts that summaries lack.

That query takes one piece of text, and also matches wording that nobody sees. So it is asked for the
longest word, and each plan that it returns is checked here for all the words.
"""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import msgspec
from django.db.models import Max

from plans import config
from plans.models import PlanSummary
from rabisite import manager
from rabisite.manager import Api, ManagerError, Problem, wire
from rabisite.runtime import cleaning, db, strings

PAGES = 4  # for each persona

_REMEMBERED = 32
_NOT_PROSE = ("id", "status", "responseStatus", "selectionMode", "action")


@dataclass
class Hits:
    version: datetime | None = None  # When any of the plans last changed.
    pks: list[int] = field(default_factory=list)
    is_partial: bool = False
    problem: Problem | None = None
    read_at: float = field(default_factory=time.monotonic)


_recent: dict[tuple[Any, ...], Hits] = {}


async def search(source: str, role_ids: Sequence[str], words: Sequence[str]) -> Hits:
    """It runs in the caller's task, so a page that leaves cancels it."""
    plans = PlanSummary.objects.filter(source=source, role_id__in=role_ids)
    version = (await db.read(plans.aggregate, last=Max("changed_at")))["last"]
    key = (source, tuple(role_ids), frozenset(words))
    known = _recent.get(key)
    if known and known.version == version and time.monotonic() - known.read_at < config.seconds(config.CACHE_AGE):
        return known
    hits = Hits(version)
    try:
        api = await manager.open_api(source)
        for role_id in role_ids:
            await _search_persona(api, role_id, words, hits)
    except ManagerError as error:
        return Hits(version, [*(known.pks if known else ()), *hits.pks], problem=error.problem)
    _recent.pop(key, None)
    _recent[key] = hits
    if len(_recent) > _REMEMBERED:
        del _recent[next(iter(_recent))]
    return hits


async def _search_persona(api: Api, role_id: str, words: Sequence[str], hits: Hits) -> None:
    # The newer Manager leaves archived plans out of a search unless it is asked for them.
    for view in ("", "archived") if api.connection.identity.newer else ("",):
        cursor = ""
        for _ in range(PAGES):
            plans, cursor = await api.search(role_id, max(words, key=len), view, cursor)
            hits.pks += await db.read(_confirmed, api.connection.source, role_id, plans, words)
            if not cursor:
                break
        hits.is_partial |= bool(cursor)


def _confirmed(source: str, role_id: str, plans: Sequence[wire.Plan], words: Sequence[str]) -> list[int]:
    ids = [plan.id for plan in plans if has_all(plan, words)]
    return list(PlanSummary.objects.of_persona(source, role_id).filter(plan_id__in=ids).values_list("pk", flat=True))


def has_all(plan: wire.Plan, words: Sequence[str]) -> bool:
    written = [plan.title, plan.focus, plan.current_step, plan.next_action, plan.waiting_for, plan.keywords, plan.steps]
    named = [[each.name for each in plan.attachments], [each.session_title for each in plan.bindings.values()]]
    text = " ".join(cleaning.words_of(" ".join(_prose(msgspec.to_builtins([written, named])))))
    return all(word in text for word in words)


def _prose(value: Any) -> Iterator[str]:
    return strings.within(value, lambda key: key in _NOT_PROSE or key.endswith("At"))
