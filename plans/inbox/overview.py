"""Every session under its heading, with what it needs from the user: for the home page and `rabisite sessions`."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import Count, F, Max, Min, QuerySet

from plans import topics
from plans.checks import verdicts
from plans.inbox import needs, standings
from plans.inbox.needs import Item, Needs
from plans.inbox.standings import Standings
from plans.lookup import sessions
from plans.lookup.asking import PLAN_REQUESTS
from plans.lookup.sessions import SessionPlans
from plans.models import PlanBinding, SessionBinding, Task
from rabisite.runtime import db, paths, versions
from rabisite.sessions import catalogue, listing
from rabisite.sessions.listing import Group
from rabisite.sessions.models import Session
from rabisite.sessions.states import State

_KEPT_IDS = 200
# For a session that is empty, or that its own agent has archived.
_UNLISTED = {State.IDLE: Group.YOUR_TURN, State.ENDED: Group.ENDED, State.ARCHIVED: Group.ENDED}


@dataclass
class SessionRow:
    session: SessionPlans
    group: Group
    needs: list[Item] = field(default_factory=list)


class Overview:
    """`repository` narrows it to one, in normal form."""

    def __init__(self, source: str, now: datetime, repository: str = "") -> None:
        self.source, self.repository = source, repository
        self._read_at = versions.of(standings.TOPICS)
        self.needs: Needs = needs.gather(source, now)
        self._session_of = _task_sessions(source, self.needs)
        asking = {self._holder(each) for each in self.needs.waiting if each.kind in PLAN_REQUESTS}
        self._unmerged = _sessions_with_work(source)
        self._all = listing.grouped(now, asking - {""}, self._unmerged, verdicts.sessions_in_checks(source, now))
        self.rows = self._all.filter(repository_key=repository) if repository else self._all

    @cached_property
    def _census(self) -> list[tuple[str, str, str, int]]:
        """One pass over all sessions gives both the headings' counts and the repositories."""
        counted = self._all.order_by().values_list("group", "repository_key")
        return list(counted.annotate(path=Min("repository"), count=Count("pk")))

    @cached_property
    def counts(self) -> dict[str, int]:
        found = dict.fromkeys(Group.values, 0)
        for group, key, _path, count in self._census:
            if self.repository in ("", key):
                found[group] += count
        found[Group.UNKNOWN] += self._without_a_host[0]
        return found

    @property
    def repositories(self) -> list[tuple[str, str]]:
        """Paths, each with its name. Two of one name show their whole paths."""
        found = {key: path for group, key, path, _count in self._census if key and group != Group.DONE}
        named = defaultdict(list)
        for path in found.values():
            named[paths.workspace_name(path)].append(path)
        pairs = [(path, name if len(same) == 1 else path) for name, same in named.items() for path in same]
        return sorted(pairs, key=lambda pair: pair[1].casefold())

    def page(self, groups: Sequence[Group], start: int, size: int) -> list[SessionRow]:
        """A stretch of these groups, one after the other."""
        chosen: list[tuple[str, Group]] = []
        for group in groups:
            if start < self.counts[group] and len(chosen) < size:
                chosen += [(each, group) for each in self._ids(group, start, start + size - len(chosen))]
            start = max(0, start - self.counts[group])
        return self._described(chosen)

    def not_done(self) -> list[SessionRow]:
        """All groups come from one query, so a session that changes its group meanwhile is there once."""
        groups = (*listing.OPEN, Group.ENDED)
        hosted = self.rows.filter(group__in=groups).order_by(*listing.NEWEST_FIRST)
        found = {each: Group(group) for each, group in hosted.values_list("session_id", "group")}
        for each in self._all_without_a_host():
            found.setdefault(each, Group.UNKNOWN)
        chosen = sorted(found.items(), key=lambda pair: groups.index(pair[1]))
        return [row for part in db.batches(chosen) for row in self._described(part)]

    def standings_of(self, groups: dict[str, Group]) -> Standings:
        return Standings(groups, [(each, self._holder(each)) for each in (*self.needs.waiting, *self.needs.snoozed)])

    def keep_for_panes(self, rows: Sequence[SessionRow]) -> None:
        found = self.standings_of({each.session.id: each.group for each in rows})
        standings.keep(self.source, self._read_at, found)

    def groups_among(self, session_ids: Collection[str]) -> dict[str, Group]:
        """Of those that `counts` includes."""
        found = self.rows.filter(session_id__in=session_ids).values_list("session_id", "group") if session_ids else []
        return {session_id: Group(group) for session_id, group in found}

    def group_of(self, session_id: str) -> Group:
        """As the list has it, whichever page that is on."""
        if group := self.groups_among([session_id]).get(session_id):
            return group
        hosted = catalogue.find(session_id)
        return _UNLISTED.get(hosted.state, Group.UNKNOWN) if hosted else Group.UNKNOWN

    def matching(self, words: Sequence[str], size: int) -> list[SessionRow]:
        """The latest sessions that a search finds, whatever their group."""
        found = listing.matching(self._all, words).order_by(*listing.NEWEST_FIRST)
        return self._described(
            [(each, Group(group)) for each, group in found.values_list("session_id", "group")[:size]]
        )

    def needs_without_a_row(self, rows: Sequence[SessionRow]) -> list[Item]:
        """These must stay in sight although their session has ended, is on another page, or was never there."""
        drawn = {each.session.id for each in rows if each.group in standings.KNOWN}
        return [each for each in self.needs.waiting if self._holder(each) not in drawn]

    def _holder(self, item: Item) -> str:
        return self._session_of.get(item.plan_pk, "") if item.plan_pk else item.subject[1]

    def _ids(self, group: Group, start: int, end: int) -> list[str]:
        hosted = listing.of_group(self.rows, group, self._unmerged).values_list("session_id", flat=True)
        if group == Group.UNKNOWN:
            others = self._without_a_host[1] if end <= _KEPT_IDS else self._all_without_a_host()
            return [*hosted[:end], *others][start:end]
        return list(hosted[start:end])

    @cached_property
    def _without_a_host(self) -> tuple[int, list[str]]:
        """Their number, and the first of them. Finding them takes a pass over all bindings."""

        def find() -> tuple[int, list[str]]:
            found = self._all_without_a_host()
            return len(found), found[:_KEPT_IDS]

        # Sessions change all the time, but seldom in the ways that matter here.
        sessions_now = Session.objects.aggregate(last=Max("pk"), count=Count("pk"))
        blank = list(Session.objects.filter(is_blank=True).order_by("pk").values_list("pk", "reported"))
        bound = SessionBinding.objects.aggregate(last=Max("pk"), count=Count("pk"))
        watched = [topics.ANY_PLAN, topics.STATE, topics.HOSTS]
        return versions.remembered(
            ("hostless", self.source, self.repository), watched, find, (sessions_now, blank, bound)
        )

    def _all_without_a_host(self) -> list[str]:
        """Sessions that only a Manager names, the latest first."""
        hosted: QuerySet[Any] = catalogue.rows().values("session_id")
        planned = PlanBinding.objects.filter(source=self.source).exclude(session_id__in=hosted.filter(is_blank=False))
        latest = planned.values_list("session_id").annotate(place=Max("workspace"), at=Max("updated_at"))
        places = dict(latest.order_by(F("at").desc(nulls_last=True), "session_id").values_list("session_id", "place"))
        bound = SessionBinding.objects.filter(source=self.source).exclude(session_id__in=hosted)
        for session_id, cwd in bound.values_list("session_id", "workspace"):
            places[session_id] = places.get(session_id) or paths.workspace_identity(cwd)
        # An empty session has a row of its own while a terminal has it open.
        listed = set(self._all.filter(is_blank=True).values_list("session_id", flat=True)) if places else set()
        return [each for each, place in places.items() if self.repository in ("", place) and each not in listed]

    def _described(self, chosen: Sequence[tuple[str, Group]]) -> list[SessionRow]:
        if not chosen:
            return []
        found = sessions.with_hosts(self.source, sessions.many(self.source, [each for each, _group in chosen]))
        rows = {session_id: SessionRow(found[session_id], group) for session_id, group in chosen}
        for item in self.needs.waiting:
            if (row := rows.get(self._holder(item))) and row.group in standings.KNOWN:
                row.needs.append(item)
        return list(rows.values())


def _task_sessions(source: str, found: Needs) -> dict[int, str]:
    """For each plan that needs something, its task session, if a host has that."""
    pks = {each.plan_pk for each in (*found.waiting, *found.snoozed) if each.plan_pk}
    if not pks:
        return {}
    hosted = catalogue.rows().exclude(reported=State.ENDED).values("session_id")
    bindings = PlanBinding.objects.filter(source=source, is_task=True, session_id__in=hosted)
    return {pk: session_id for pk, session_id in bindings.values_list("plan_id", "session_id") if pk in pks}


def _sessions_with_work(source: str) -> list[str]:
    """Those of the tasks that still have a worktree."""
    tasks = Task.objects.filter(source=source, state=Task.State.STARTED, branch__has_worktree=True)
    return list(tasks.values_list("session_id", flat=True))
