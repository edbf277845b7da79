"""Answering the finder from the cache, in a few queries however many plans there are.

They run on every keystroke, and the ORM would take longer to build them than SQLite takes to run them.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from django.db import connection

from plans.cache import index
from plans.cache.listings import TAG_SEPARATOR
from plans.finder.filters import VIEWS, Filters
from plans.lookup.workspaces import Workspace
from rabisite.manager import wire
from rabisite.runtime import paths
from rabisite.sessions import catalogue
from rabisite.sessions.models import Host

PAGE_SIZE = 20

_NEWEST = "updated_at DESC NULLS LAST"
_ORDERS = {
    "status": f"rank, {_NEWEST}",
    "updated": f"{_NEWEST}, rank",
    "importance": f"importance, rank, {_NEWEST}",
    "urgency": f"urgency, rank, {_NEWEST}",
}
_VIEW_COLUMNS = {view: f"in_{view}" for view in VIEWS if view}
_ROW_COLUMNS = "plan_id, role_id, step_title, done_steps, steps"


@dataclass(frozen=True)
class _Where:
    """A condition on the listings. Whatever a user typed is in `params`, never in `sql`."""

    sql: str
    params: tuple[object, ...] = ()

    def also(self, sql: str, *params: object) -> "_Where":
        return _Where(f"{self.sql} AND ({sql})", (*self.params, *params))


@dataclass(frozen=True)
class Row:
    role_id: str
    plan: wire.Summary
    step_title: str
    done_steps: int | None
    steps: int | None
    sessions: list[wire.Binding]


@dataclass
class StatusFacet:
    key: str
    count: int = 0  # The count before the status and tag filters, which is how the Manager counts.
    chosen: int = 0  # After every filter.
    rank: int = 2**31
    sample: int = 0  # One plan with this status, to take its label and colours from.
    plan: wire.Summary | None = None
    rows: list[Row] = field(default_factory=list)


class Tag(NamedTuple):
    name: str
    plans: int


@dataclass(frozen=True)
class SearchResults:
    rows: list[Row]
    total: int
    start: int
    views: dict[str, int]
    statuses: list[StatusFacet]
    tags: list[Tag]

    @property
    def page(self) -> int:
        return self.start // PAGE_SIZE + 1

    @property
    def pages(self) -> int:
        return max(1, -(-self.total // PAGE_SIZE))


def search(
    source: str, workspace: Workspace | None, filters: Filters, also: Collection[int] = (), start: int | None = None
) -> SearchResults:
    """`also` are plans that match besides those in the index. Without `start`, the nearest page is used."""
    known = catalogue.complete_hosts() if workspace else []
    folders = _folders_of(workspace) if workspace else set()
    matching = _matching(source, filters, also)
    if workspace:
        matching = _in_workspace(matching, workspace, folders)
    if known:
        matching = _with_a_session(matching, folders, known)
    views, statuses, tags = _count(matching, filters)
    total = sum(status.chosen for status in statuses)
    if start is None:
        start = min(filters.page - 1, max(0, total - 1) // PAGE_SIZE) * PAGE_SIZE
    listed = _listed(_narrowed(matching, filters), filters, start) if total else []
    wanted = {*(each[0] for each in listed), *(status.sample for status in statuses)}
    bodies = _fetch(f"SELECT id, body FROM plans_plansummary WHERE id IN ({_marks(wanted)})", *wanted)
    plans = {pk: wire.load(body, wire.Summary) for pk, body in bodies}
    gone = _gone(plans.values(), folders, known)
    rows = [
        Row(role_id, plans[pk], title, done, steps, _sessions(plans[pk], folders, gone))
        for pk, role_id, title, done, steps in listed
        if pk in plans  # A plan may have been deleted between the two queries.
    ]
    for status in statuses:
        status.plan = plans.get(status.sample)
        status.rows = [row for row in rows if row.plan.status_key == status.key]
    return SearchResults(rows, total, start, views, statuses, tags)


def _fetch(sql: str, *params: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, params)
        return list(cursor.fetchall())


def _marks(values: Collection[object]) -> str:
    return ", ".join(["%s"] * len(values)) or "NULL"


def _folders_of(workspace: Workspace) -> set[str]:
    """A worktree belongs to its repository."""
    return {workspace.identity, *catalogue.worktrees_of(workspace.identity)}


def _matching(source: str, filters: Filters, also: Collection[int]) -> _Where:
    where = _Where("FALSE") if filters.is_refused else _Where("source = %s", (source,))
    if filters.words:
        in_index = index.matching(filters.words)
        others = f" OR plan_id IN ({', '.join(str(int(pk)) for pk in also)})" if also else ""
        where = where.also(f"plan_id IN ({in_index.sql}){others}", *in_index.params)
    return where


def _in_workspace(where: _Where, workspace: Workspace, folders: set[str]) -> _Where:
    marks = _marks(folders)
    where = where.also(f"task_workspace IN ({marks}) OR secretary_workspace IN ({marks})", *folders, *folders)
    return where.also(f"role_id IN ({_marks(workspace.role_ids)})", *workspace.role_ids)


def _with_a_session(where: _Where, folders: set[str], known: Sequence[Host]) -> _Where:
    """Plans whose session exists. A session of an unknown host cannot be checked, so it counts."""
    kinds, ids = {host.kind for host in known}, [host.pk for host in known]
    there = f"SELECT 1 FROM host_session s WHERE s.session_id = b.session_id AND {_exists(folders, ids)}"
    bound = "SELECT 1 FROM plans_planbinding b WHERE b.plan_id = plans_listing.plan_id"
    bound += f" AND b.workspace IN ({_marks(folders)})"
    sql = f"EXISTS ({bound} AND (b.agent_type NOT IN ({_marks(kinds)}) OR EXISTS ({there})))"
    return where.also(sql, *folders, *kinds, *folders, *ids)


def _gone(plans: Iterable[wire.Summary], folders: set[str], known: Sequence[Host]) -> set[str]:
    kinds, ids = {host.kind for host in known}, [host.pk for host in known]
    named = {each.session_id for plan in plans for each in plan.bindings.values() if each.kind in kinds}
    if not named:
        return set()
    sql = f"SELECT session_id FROM host_session s WHERE session_id IN ({_marks(named)}) AND {_exists(folders, ids)}"
    return named - {each for (each,) in _fetch(sql, *named, *folders, *ids)}


def _exists(folders: set[str], host_ids: Sequence[int]) -> str:
    """As the host's own list has it: in this workspace, and with at least one turn."""
    return f"s.workspace IN ({_marks(folders)}) AND NOT s.is_blank AND s.host_id IN ({_marks(host_ids)})"


def _narrowed(where: _Where, filters: Filters) -> _Where:
    if filters.view:
        where = where.also(_VIEW_COLUMNS[filters.view])
    if filters.statuses:
        where = where.also(f"status IN ({_marks(filters.statuses)})", *filters.statuses)
    if filters.tags:
        keys = (connection.ops.prep_for_like_query(tag.casefold()) for tag in filters.tags)
        patterns = [f"%{TAG_SEPARATOR}{key}{TAG_SEPARATOR}%" for key in keys]
        where = where.also(" OR ".join([r"tag_keys LIKE %s ESCAPE '\'"] * len(patterns)), *patterns)
    return where


def _listed(where: _Where, filters: Filters, start: int) -> list[Any]:
    by_bytes = "" if connection.vendor == "sqlite" else ' COLLATE "C"'
    order = f"ORDER BY {_ORDERS[filters.sort]}, role_id{by_bytes}, order_id{by_bytes}"
    if filters.layout == "board":  # The head of every column.
        placed = f"SELECT {_ROW_COLUMNS}, ROW_NUMBER() OVER (PARTITION BY status {order}) AS place FROM plans_listing"
        sql = f"SELECT {_ROW_COLUMNS} FROM ({placed} WHERE {where.sql}) AS placed WHERE place <= %s ORDER BY place"
        return _fetch(sql, *where.params, PAGE_SIZE)
    sql = f"SELECT {_ROW_COLUMNS} FROM plans_listing WHERE {where.sql} {order} LIMIT %s OFFSET %s"
    return _fetch(sql, *where.params, PAGE_SIZE, start)


def _count(where: _Where, filters: Filters) -> tuple[dict[str, int], list[StatusFacet], list[Tag]]:
    """Every count, from one pass that groups the plans by all that can be filtered on."""
    keys = f"status, tags, {', '.join(_VIEW_COLUMNS.values())}"
    sql = f"SELECT {keys}, COUNT(*), MIN(rank), MIN(plan_id) FROM plans_listing WHERE {where.sql} GROUP BY {keys}"
    views = dict.fromkeys(VIEWS, 0)
    statuses = {key: StatusFacet(key) for key in filters.statuses}
    spelling: dict[str, str] = {}
    tags: Counter[str] = Counter()
    wanted_tags = {tag.casefold() for tag in filters.tags}
    for key, joined, *flags, count, rank, sample in sorted(_fetch(sql, *where.params)):
        its_views = [view for view, has in zip(VIEWS, (True, *flags), strict=True) if has]
        for view in its_views:
            views[view] += count
        if filters.view not in its_views:
            continue
        its_tags = {tag.casefold(): tag for tag in joined.split(TAG_SEPARATOR) if tag}
        for tag_key, tag in its_tags.items():
            spelling.setdefault(tag_key, tag)
            tags[tag_key] += count
        status = statuses.get(key) or statuses.setdefault(key, StatusFacet(key))
        status.count, status.rank, status.sample = status.count + count, min(status.rank, rank), sample
        if (not filters.statuses or key in filters.statuses) and (not wanted_tags or wanted_tags & its_tags.keys()):
            status.chosen += count
    by_count = sorted(tags.items(), key=lambda item: (-item[1], item[0]))
    by_rank = sorted(statuses.values(), key=lambda status: (status.rank, status.key))
    return views, by_rank, [Tag(spelling[key], count) for key, count in by_count]


def _sessions(plan: wire.Summary, folders: set[str], gone: Collection[str]) -> list[wire.Binding]:
    bindings: Iterable[wire.Binding] = (each for each in plan.bindings.values() if each.session_id not in gone)
    if folders:
        bindings = (each for each in bindings if _is_in(each, folders))
    found: dict[str, wire.Binding] = {}
    for binding in bindings:
        found.setdefault(binding.session_id, binding)
    return list(found.values())


def _is_in(binding: wire.Binding, folders: set[str]) -> bool:
    """A binding that names no workspace counts in any."""
    folder = paths.workspace_identity(binding.workspace)
    return not folder or folder in folders
