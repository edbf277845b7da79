"""What waits for the user, across all sessions."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from django.db import transaction
from django.db.models import Count, Max, Q
from django.utils.translation import gettext_lazy as _

from plans import config, topics
from plans.lookup import naming, sessions
from plans.models import ArchiveItem, Listing, Need, PlanBinding, PlanRequest, PlanSummary, Receipt, Snooze, Stall, Task
from plans.starting import holds
from rabisite.manager import key_of, wire
from rabisite.runtime import live, versions
from rabisite.sessions import catalogue, listing
from rabisite.sessions.models import Message, Request

SHOWN, SHOWN_ON_REQUEST = 12, 300

# What a notification or the webhook calls each kind of request.
REQUESTS = {
    Need.PERMISSION: _("An agent asks for permission"),
    Need.REVIEW: _("An agent proposes a plan"),
    Need.APPROVAL: _("Your approval is needed"),
    Need.QUESTION: _("The agent has a question"),
    Need.ASKING: _("The agent has a question"),
}

# A session can be seen to wait before its hook says for what. Announcing that at once would announce it twice.
HOOK_TAKES = timedelta(seconds=3)

_BY_REQUEST = {"permission": Need.PERMISSION, "review": Need.REVIEW, "question": Need.ASKING}
_ORDER = {kind: place for place, kind in enumerate(Need.values)}


@dataclass(frozen=True)
class Item:
    kind: Need
    subject: tuple[str, str]  # (persona, plan), or ("", session) for what is about a session
    version: str  # Changes when the same plan needs something new. Empty while that is not known.
    since: datetime | None
    text: str = ""
    plan_pk: int = 0
    is_vague: bool = False  # The session waits, and its hook may yet say for what.
    # Filled in only for the items that are drawn.
    title: str = ""
    session: wire.Binding | None = None
    snoozed_until: datetime | None = None

    @property
    def key(self) -> str:
        return key_of(self.kind.value, self.subject)

    @property
    def heading(self) -> str:
        return str(_("An agent waits for you") if self.is_vague else REQUESTS[self.kind])

    @property
    def route(self) -> str:
        """The name of the page that it opens."""
        if self.kind == Need.UNSTARTED:
            return "task"
        return "panel" if self.plan_pk or self.kind == Need.CONFLICT else "session"

    @property
    def query(self) -> dict[str, str]:
        session_id = self.session.session_id if self.session else ""
        plan_id = self.subject[1] if self.plan_pk else ""
        return {"sessionId": session_id, "roleId": self.subject[0], "planId": plan_id}


@dataclass(frozen=True)
class Needs:
    """Not yet `described`."""

    waiting: list[Item]
    snoozed: list[Item]
    changes_at: datetime | None  # When the list next changes by the clock alone.

    @property
    def count(self) -> int:
        return len(self.waiting)


def gather(source: str, now: datetime) -> Needs:
    snoozes = {each.key: each for each in Snooze.objects.filter(source=source, until__gt=now)}
    waiting, snoozed, upcoming = [], [], [each.until for each in snoozes.values()]
    for item, starts_at in _all(source, now):
        snooze = snoozes.get(item.key)
        if starts_at and starts_at > now:
            upcoming.append(starts_at)
        elif snooze and (snooze.version == item.version or not (snooze.version and item.version)):
            snoozed.append(replace(item, snoozed_until=snooze.until))
        else:
            waiting.append(item)
    waiting.sort(key=lambda item: (_ORDER[item.kind], item.since or now, item.subject))
    return Needs(waiting, snoozed[:SHOWN_ON_REQUEST], min(upcoming, default=None))


def of_kinds(source: str, now: datetime, kinds: Container[Need]) -> list[Item]:
    """Snoozed ones included."""
    found = (*_of_plans(source, now), *_of_sessions(now), *_of_records(source, now))
    return [item for item, _starts_at in found if item.kind in kinds]


@transaction.atomic
def snooze(source: str, key: str, version: str, now: datetime) -> None:
    Snooze.objects.filter(until__lte=now).delete()
    until = now + timedelta(minutes=config.SNOOZE.get())
    Snooze.objects.update_or_create(source=source, key=key, defaults={"version": version, "until": until})
    live.publish_on_commit([topics.LISTING])


def wake(source: str, key: str) -> None:
    Snooze.objects.filter(source=source, key=key).delete()
    live.publish(topics.LISTING)


def _all(source: str, now: datetime) -> list[tuple[Item, datetime | None]]:
    recorded = list(_of_records(source, now))
    # An answer that was not delivered is not also listed as ignored by the agent.
    undelivered = {item.subject for item, _starts_at in recorded if item.kind == Need.UNDELIVERED}
    of_plans = [
        (item, starts_at)
        for item, starts_at in _of_plans(source, now)
        if not (item.subject in undelivered and item.kind in (Need.UNDELIVERED, Need.UNHEEDED))
    ]
    return [*of_plans, *_conflicts(source), *_of_sessions(now), *recorded]


def _of_plans(source: str, now: datetime) -> Iterator[tuple[Item, datetime | None]]:
    """Each plan's possible needs, with the time from which each applies. Only one is shown at a time."""
    patience = timedelta(minutes=config.PATIENCE.get())
    # Each half has an index of its own, which a plain OR would not use.
    needing = Listing.objects.filter(need__gt="").values("pk")
    due = Listing.objects.filter(in_current=True, due_at__isnull=False).values("pk")
    rows = Listing.objects.filter(pk__in=needing.union(due), source=source)
    fields = ("pk", "role_id", "plan__plan_id", "need", "need_version", "need_since", "need_text", "due_at")
    for pk, role_id, plan_id, need, version, since, text, due_at in rows.values_list(*fields):
        if due_at and need in ("", Need.BLOCKED):
            yield Item(Need.OVERDUE, (role_id, plan_id), key_of(due_at), due_at, text, pk), due_at
            need = "" if due_at <= now else need
        if need:
            item = Item(Need(need), (role_id, plan_id), version and key_of(version), since, text, pk)
            yield item, since + patience if need == Need.UNHEEDED and since else None


def _conflicts(source: str) -> Iterator[tuple[Item, None]]:
    """Sessions with several current plans. That is normal for a secretary, so those are left out."""
    bindings = PlanBinding.objects.filter(source=source, is_current=True)
    counted = bindings.values_list("session_id").annotate(
        plans=Count("pk"), tasks=Count("pk", filter=Q(is_task=True)), since=Max("updated_at")
    )
    several = counted.filter(plans__gt=1, tasks__gt=0)
    found = versions.remembered(("conflicts", source), [topics.ANY_PLAN, topics.STATE], lambda: list(several))
    for session_id, plans, _tasks, since in found:
        yield Item(Need.CONFLICT, ("", session_id), str(plans), since, str(plans)), None


def _of_sessions(now: datetime) -> Iterator[tuple[Item, None]]:
    """What a host says of its sessions, whether or not they have a plan."""
    latest = {each.session_id: each for each in Request.objects.waiting().defer("content")}
    for row in listing.needing_the_user():
        subject = ("", row.session_id)
        if row.has_failed:
            yield Item(Need.FAILED, subject, key_of(row.ended_at), row.ended_at, row.ending_code), None
        elif request := latest.get(row.session_id):
            yield Item(_BY_REQUEST[request.kind], subject, request.fingerprint, request.asked_at), None
        else:
            yield Item(Need.ASKING, subject, key_of(row.asked_at), row.asked_at, is_vague=True), None
    # Nothing can be done about a reply that the agent already has.
    replies = (each for each in _stuck_messages("", now) if not each.is_with_agent)
    for session_id, message in {each.session_id: each for each in replies}.items():
        yield Item(Need.UNDELIVERED, ("", session_id), key_of(message.pk), message.started_at), None


def _of_records(source: str, now: datetime) -> Iterator[tuple[Item, None]]:
    """For each plan, the latest of each kind of trouble that the site's own records hold."""
    stuck = ArchiveItem.objects.needing_a_person().filter(source=source, kind=ArchiveItem.Kind.ATTACHMENT)
    doubts = Receipt.objects.uncertain().filter(source=source).order_by()
    stalls = Stall.objects.filter(source=source, is_holding=True)
    found = {
        (Need.STUCK, each.role_id, each.plan_id): (each.created_at, f"{each.label}: {each.reason}") for each in stuck
    }
    found |= {(Need.UNCERTAIN, each.role_id, each.plan_id): (each.created_at, "") for each in doubts}
    found |= {(Need.STALLED, each.role_id, each.plan_id): (each.since, "") for each in stalls}
    is_held = Q(state=Task.State.QUEUED, hold__in=holds.FOR_THE_OWNER)
    for task in Task.objects.filter(Q(state=Task.State.FAILED) | is_held, source=source):
        why = task.problem
        if task.state == Task.State.QUEUED:
            why = str(holds.Hold(task.hold, task.hold_subject))
        found[Need.UNSTARTED, task.role_id, task.plan_id] = (task.claimed_at or task.created_at, why)
    for message in _stuck_messages(source, now):
        found[Need.UNDELIVERED, message.role_id, message.plan_id] = (message.started_at, "")
    for gate in PlanRequest.objects.filter(source=source, needs_notice=True).order_by("pk"):
        found[Need.DROPPED, gate.role_id, gate.plan_id] = (gate.changed_at, str(gate))
    named = PlanSummary.objects.filter(
        source=source, role_id__in={key[1] for key in found}, plan_id__in={key[2] for key in found}
    )
    rows = {(row.role_id, row.plan_id): row for row in named.defer("body")}
    for (kind, role_id, plan_id), (since, text) in found.items():
        row = rows.get((role_id, plan_id))
        if row and not (kind == Need.UNDELIVERED and _has_ended_since(row, since)):
            yield Item(kind, (role_id, plan_id), key_of(since), since, text, row.pk), None


def _has_ended_since(row: PlanSummary, moment: datetime) -> bool:
    return not row.is_current and row.updated_at is not None and row.updated_at > moment


def _stuck_messages(source: str, now: datetime) -> list[Message]:
    """The user's feedback, or without a source their replies, that will not reach the model unless they act."""
    unfinished = [
        each for each in Message.State.values if each not in (Message.State.RECEIVED, Message.State.WITHDRAWN)
    ]
    written = Message.objects.filter(source=source, state__in=unfinished).exclude(kind=Message.Kind.PROMPT)
    rows = list(written.defer("body").order_by("pk"))
    hosted = catalogue.among({each.session_id for each in rows})
    return [each for each in rows if each.is_stuck(hosted.get(each.session_id), now)]


def described(source: str, items: list[Item]) -> list[Item]:
    if not items:
        return []
    plans = PlanSummary.objects.in_bulk([item.plan_pk for item in items])
    named = sessions.with_hosts(source, sessions.many(source, [item.subject[1] for item in items if not item.plan_pk]))
    found = []
    for item in items:
        if row := plans.get(item.plan_pk):
            found.append(replace(item, title=row.title, session=next(iter(row.summary.bindings.values()), None)))
        elif not item.plan_pk:
            session = named[item.subject[1]]
            title = naming.short_title(session.title) or session.id
            place = session.hosted.repository if session.hosted else session.workspace
            found.append(replace(item, title=title, session=wire.Binding(session.id, workspace=place)))
    return found
