"""The catalogue of sessions: what hosts report, stored, and read back by the rest of the site."""

from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from msgspec import Meta

from rabisite.agents.dsh import hosts
from rabisite.agents.dsh.link import BridgeLink
from rabisite.agents.dsh.requests import BridgeRequest, ask_of
from rabisite.machine import repositories
from rabisite.manager import wire
from rabisite.runtime import db, live, paths
from rabisite.sessions import requests, todos, topics
from rabisite.sessions.models import Host, Request, Session

State = Session.State
Number = Annotated[int, Meta(ge=-1, le=2**53)]
Milliseconds = Annotated[float, Meta(ge=0, le=32e12)]

_BATCH = 500
_GENERATIONS = 10  # It also ends a circle of forks, which a host could report.
_TITLE_LIMIT = 500
LAST_WORDS_LIMIT = 4000
# This field changes with every event and no list shows it, so its changes are not announced.
_UNLISTED = {"seq"}


class Ending(wire.Wire, frozen=True):
    kind: str
    at: Milliseconds = 0
    code: str = ""
    seq: Number | None = None


class Report(wire.Wire, frozen=True):
    """A session as its host describes it."""

    id: Annotated[str, Meta(min_length=1, max_length=wire.ID_LIMIT)]
    title: str = ""
    named: bool = False  # Someone gave it that title.
    cwd: str = ""
    running: bool = False
    archived: bool = False
    blank: bool = False
    asked_at: Milliseconds = 0
    turns: Annotated[int, Meta(ge=0, le=2**31 - 1)] = 0
    ending: Ending | None = None
    seq: Number = -1
    resource_seq: Number = -1
    updated_at: Milliseconds = 0
    last_words: str = ""
    todos: Any = None
    forked_from: Annotated[str, Meta(max_length=wire.ID_LIMIT)] = ""
    requests: tuple[BridgeRequest, ...] = ()

    @property
    def state(self) -> State:
        if self.archived:
            return State.ARCHIVED
        if self.asked_at:
            return State.WAITING
        return State.BUSY if self.running else State.IDLE


class Batch(wire.Wire, frozen=True):
    """Sessions that changed. With `cursor`, nothing up to there is missing; with `whole`, all have been sent."""

    reports: tuple[Report, ...] = ()
    cursor: Number | None = None
    whole: bool = False


def rows() -> QuerySet[Session]:
    return Session.objects.filter(hosts.current()).select_related("host")


def find(session_id: str) -> Session | None:
    return rows().filter(session_id=session_id).first()


def among(session_ids: Collection[str]) -> dict[str, Session]:
    return rows().in_bulk(session_ids, field_name="session_id") if session_ids else {}


def ids_of(host_id: int, named: Collection[str] | None) -> list[str]:
    of_host = Session.objects.filter(host_id=host_id)
    return list(
        (of_host if named is None else of_host.filter(session_id__in=named)).values_list("session_id", flat=True)
    )


def origins_of(session: Session) -> list[str]:
    """The sessions whose plans a fork may share: the one that it came from, and then that one's origins."""
    found: list[str] = []
    row: Session | None = session
    while row and row.plans_from and len(found) < _GENERATIONS:
        found.append(row.plans_from)
        row = Session.objects.filter(session_id=row.plans_from).first()
    return found


def branches_of(session_ids: Collection[str]) -> list[Session]:
    """The forks of these sessions that have not inherited their plans, and then the forks of those."""
    found: list[Session] = []
    for _ in range(_GENERATIONS):
        forks = list(Session.objects.filter(forked_from__in=session_ids, has_inherited=False).order_by("pk"))
        if not forks:
            break
        found += forks
        session_ids = [each.session_id for each in forks]
    return found


def worktrees_of(workspace: str) -> "QuerySet[Session, str]":
    """The worktrees of this repository in which sessions have worked, in normal form."""
    found = Session.objects.filter(is_worktree=True, repository_key=workspace)
    return found.values_list("workspace", flat=True).distinct()


def last_words_of(text: str) -> str:
    """The end is kept, because that is where an agent asks."""
    text = text.strip()
    return text if len(text) <= LAST_WORDS_LIMIT else "…" + text[-LAST_WORDS_LIMIT:]


def in_mid_turn(host_id: int) -> list[str]:
    """After a crash the host's own list lags for these, so its bridge reads their logs."""
    in_turn = Session.objects.filter(host_id=host_id, reported__in=(State.BUSY, State.WAITING, State.UNKNOWN))
    return list(in_turn.values_list("session_id", flat=True)[:_BATCH])


async def receive(link: BridgeLink, batch: Batch) -> None:
    seen: set[str] = link.notes.setdefault("sessions", set())
    if not link.listed.is_set():
        seen.update(report.id for report in batch.reports)
    await db.write(_store_batch, link.host_id, batch, seen)
    if batch.cursor is not None:
        seen.clear()
        link.listed.set()


@transaction.atomic
def _store_batch(host_id: int, batch: Batch, seen: Collection[str]) -> None:
    progress = {} if batch.cursor is None else {"cursor": batch.cursor}
    host = Host.objects.filter(pk=host_id)
    if not (host.update(**progress) if progress else host.exists()):
        return  # The bridge has been removed.
    store(host_id, batch.reports)
    if batch.whole:
        keep_only(host_id, seen)
        # The bridge now reports these sessions, so drop what a Manager relayed about them.
        Host.objects.exclude(target="").delete()


@transaction.atomic
def store(host_id: int, reports: Sequence[Report]) -> None:
    """Write the rows that differ, and announce them."""
    is_here = not Host.objects.get(pk=host_id).is_elsewhere
    checkout_of = cache(repositories.of if is_here else repositories.Checkout)
    if not is_here:
        reports = _without_this_machines(reports)
    incoming = {each.id: _columns(each, checkout_of(each.cwd)) | {"host_id": host_id} for each in reports}
    known = Session.objects.in_bulk(incoming, field_name="session_id")
    added = [Session(session_id=each, **columns) for each, columns in incoming.items() if each not in known]
    Session.objects.bulk_create(added)
    notices = [topic(row.session_id) for row in added for topic in (topics.session, topics.transcript)]
    for session_id, row in known.items():
        changed = {name: value for name, value in incoming[session_id].items() if getattr(row, name) != value}
        if changed:
            Session.objects.filter(pk=row.pk).update(**changed)
            notices.append(topics.transcript(session_id))
        if changed.keys() - _UNLISTED:
            notices.append(topics.session(session_id))
    _store_requests(reports)
    live.publish_on_commit(notices)


def _without_this_machines(reports: Sequence[Report]) -> list[Report]:
    """Any agent's token can connect as a bridge. By naming a session it would get that one's messages and digests."""
    known = among([each.id for each in reports]).values()
    taken = {each.session_id for each in known if not (each.host.is_elsewhere or each.host.target)}
    return [each for each in reports if each.id not in taken]


def _store_requests(reports: Sequence[Report]) -> None:
    were_waiting = set(Request.objects.waiting().values_list("session_id", flat=True))
    for report in reports:
        if report.requests or report.id in were_waiting:
            asked = {each.id: ask_of(each) for each in report.requests}
            requests.keep_only(report.id, asked, requests.DIRECT, timezone.now())


@transaction.atomic
def keep_only(host_id: int, session_ids: Collection[str]) -> None:
    """Delete the sessions that are missing from a complete list."""
    of_host = Session.objects.filter(host_id=host_id)
    gone = list(set(of_host.values_list("session_id", flat=True)) - set(session_ids))
    for start in range(0, len(gone), _BATCH):
        of_host.filter(session_id__in=gone[start : start + _BATCH]).delete()
    is_first = Host.objects.filter(pk=host_id, listed=False).update(listed=True)
    live.publish_on_commit([*map(topics.session, gone), *([topics.HOSTS] if is_first else [])])


def _columns(report: Report, checkout: repositories.Checkout) -> dict[str, Any]:
    ending = report.ending or Ending("")
    columns: dict[str, Any] = {
        **checkout.columns,
        "last_words": last_words_of(report.last_words),
        "stored_todos": todos.from_items(report.todos),
        "forked_from": report.forked_from,
        "stored_title": " ".join(report.title[:_TITLE_LIMIT].split()),
        "is_named": report.named and not report.forked_from,  # A fork is named after its origin's title.
        "cwd": report.cwd,
        "workspace": paths.workspace_identity(report.cwd),
        "reported": report.state,
        "is_blank": report.blank,
        "turns": report.turns,
        "ending": ending.kind[:30],
        "ending_code": ending.code[:100],
        "ended_at": moment(ending.at),
        "ended_seq": ending.seq,
        "asked_at": moment(report.asked_at),
        "seq": report.seq,
        "resource_seq": report.resource_seq,
        "updated_at": moment(report.updated_at),
    }
    return columns | {"search_text": Session(**columns).words_to_find()}


def moment(milliseconds: float) -> datetime | None:
    return datetime.fromtimestamp(milliseconds / 1000, UTC) if milliseconds else None
