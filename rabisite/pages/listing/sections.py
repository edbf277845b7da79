"""Putting sessions, tasks and whatever else needs the user under the list's headings."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from django.utils.translation import gettext as _

from plans.cache.freshness import Freshness
from plans.inbox import needs
from plans.inbox.needs import Item
from plans.inbox.overview import Overview, SessionRow
from plans.models import Need, Task
from plans.starting import rows as task_rows
from plans.starting.rows import TaskRow
from rabisite.pages import repeats
from rabisite.pages.listing import rows
from rabisite.pages.listing.query import FOLD_SIZE, ListQuery
from rabisite.pages.listing.rows import DISCARDED, NEEDS, WAITING, Row
from rabisite.sessions import listing
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Request, Session
from rabisite.sessions.models.sessions import AGENTS_RESUME_WITHIN
from recap import away

PAGE_SIZE = 40

SNOOZED = "snoozed"

_OPEN = (Group.BLOCKED, NEEDS, Group.YOUR_TURN, Group.WORKING, WAITING, Group.UNKNOWN)


@dataclass
class Section:
    group: str
    label: str
    count: int = 0
    rows: list[Row] = field(default_factory=list)

    def add(self, row: Row) -> None:
        self.rows.append(row)
        self.count += 1


@dataclass
class SessionList:
    sections: dict[str, Section]
    page: int
    pages: int
    has_sessions_or_tasks: bool
    has_queue: bool  # Something that waits will start or go on by itself.
    changes_at: datetime | None  # when the clock alone next changes a row

    @property
    def open(self) -> list[Section]:
        return [self.sections[group] for group in _OPEN]

    @property
    def rows(self) -> list[Row]:
        return [row for section in self.sections.values() for row in section.rows]

    @property
    def total(self) -> int:
        return sum(section.count for section in self.sections.values())

    @property
    def first_blocked(self) -> Row | None:
        return next((row for section in self.open for row in section.rows if row.is_blocked), None)

    @property
    def has_unread(self) -> bool:
        return any(row.is_unread for row in self.rows)


def read(overview: Overview, query: ListQuery, state: Freshness, now: datetime) -> SessionList:
    pages = max(1, math.ceil(sum(overview.counts[group] for group in listing.OPEN) / PAGE_SIZE))
    number = min(query.page, pages)
    found = overview.page(listing.OPEN, (number - 1) * PAGE_SIZE, PAGE_SIZE)
    for group, size in ((Group.ENDED, query.ended), (Group.DONE, query.archived)):
        found += overview.page([group], 0, size) if size else []
    overview.keep_for_panes(found)
    sections = _empty_sections(overview.counts)
    tasks = task_rows.unfinished(state.source, query.repository_key)
    _add_needs(sections, overview, found, query)

    # Each thing has one row. A task that is starting has its own until its session has the first message.
    taken = {row.subject.session_id for row in sections[NEEDS].rows if not row.subject.plan}
    starting = {each.task.session_id for each in tasks if each.task.state == Task.State.STARTING}
    left_out = overview.groups_among(taken | starting)
    for row in _rows_of(found, state, now):
        if row.subject.session_id in taken | starting:
            left_out[row.subject.session_id] = Group(row.group)
        else:
            sections[row.group].rows.append(row)
    for group in left_out.values():
        sections[group].count -= 1
    _add_tasks(sections, tasks)
    for row in repeats.rows(state.source, query.repository_key):
        sections[WAITING].add(row)

    moments = (moment for each in found if each.session.hosted for moment in _moments_of(each.session.hosted))
    changes_at = min((each for each in moments if each and each > now), default=None)
    has_queue = any(each.task.state == Task.State.QUEUED for each in tasks)
    has_queue |= overview.counts[Group.WAITING] > 0 or any(row.subject.repeat_id for row in sections[WAITING].rows)
    has_any = bool(tasks or sections[WAITING].rows) or any(overview.counts.values())
    return SessionList(sections, number, pages, has_any, has_queue, changes_at)


def search(words: list[str], state: Freshness, now: datetime) -> list[Row]:
    return _rows_of(Overview(state.source, now).matching(words, FOLD_SIZE), state, now)


def _moments_of(session: Session) -> list[datetime | None]:
    moments = [session.falls_silent_at, session.goes_on_at, session.resets_at]
    if session.resets_at and session.is_resumed_by_agent:
        moments.append(session.resets_at + AGENTS_RESUME_WITHIN)
    return moments


def _empty_sections(counts: dict[str, int]) -> dict[str, Section]:
    sections = {group.value: Section(group, str(group.label), counts[group]) for group in Group}
    labels = {NEEDS: _("Needs you"), SNOOZED: _("Snoozed"), DISCARDED: _("Discarded tasks")}
    return sections | {group: Section(group, label) for group, label in labels.items()}


def _rows_of(found: Sequence[SessionRow], state: Freshness, now: datetime) -> list[Row]:
    hosted = [each.session.id for each in found if each.session.hosted]
    blocked = [each.session.id for each in found if each.group == Group.BLOCKED]
    requests = defaultdict(list)
    for request in Request.objects.waiting_in(*blocked):
        requests[request.session_id].append(request)
    tasks = task_rows.of_sessions(state.source, hosted)
    unread = away.among(state.source, hosted, now)
    drawn = []
    for each in found:
        row = rows.of_session(each, requests[each.session.id], tasks.get(each.session.id), state, now)
        drawn.append(replace(row, is_unread=True) if each.session.id in unread else row)
    return drawn


def _add_needs(sections: dict[str, Section], overview: Overview, found: list[SessionRow], query: ListQuery) -> None:
    # A task that cannot start says so in its own row.
    loose = _one_for_each(each for each in overview.needs_without_a_row(found) if each.kind != Need.UNSTARTED)
    sections[NEEDS].count = len(loose)
    if not query.repository:
        limit = needs.SHOWN_ON_REQUEST if query.needs else needs.SHOWN
        sections[NEEDS].rows = list(map(rows.of_need, needs.described(overview.source, loose[:limit])))
    still_waiting = {each.subject for each in loose}
    snoozed = _one_for_each(each for each in overview.needs.snoozed if each.subject not in still_waiting)
    for item in needs.described(overview.source, snoozed):
        sections[SNOOZED].add(replace(rows.of_need(item), group=SNOOZED))


def _one_for_each(items: Iterable[Item]) -> list[Item]:
    """The most pressing need of each plan or session."""
    first: dict[tuple[str, str], Item] = {}
    for item in items:
        first.setdefault(item.subject, item)
    return list(first.values())


def _add_tasks(sections: dict[str, Section], tasks: Sequence[TaskRow]) -> None:
    """A task that has started is its session's row, wherever that is."""
    for task in tasks:
        if task.is_put_away or not task.is_its_session:
            row = rows.of_task(task)
            sections[row.group].add(row)
