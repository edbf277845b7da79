"""The record of what agents themselves ask: opening it, and closing it when the agent no longer waits."""

from collections.abc import Collection, Mapping
from datetime import datetime, timedelta
from typing import Any

from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone

from rabisite.manager import key_of, wire
from rabisite.runtime import live
from rabisite.sessions import asks, topics
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.models import Request

State = Request.State

# The ways in which an answer reaches an agent.
HOOK, DIRECT = "hook", "direct"

# An answer that is still on its way after this long died with its process.
_SENDING_TAKES = timedelta(seconds=45)


def fingerprint_of(session_id: str, name: str) -> str:
    """`name` stands for one time of asking, so the same command asked twice is two requests."""
    return key_of(session_id, name)[:20]


def find(session_id: str, fingerprint: str) -> Request | None:
    return Request.objects.filter(session_id=session_id, fingerprint=fingerprint).first()


@transaction.atomic
def note(session_id: str, name: str, ask: AgentAsk, now: datetime, **fields: Any) -> Request:
    """Open a request, unless it is known already."""
    content = wire.dump(asks.within_limit(ask))
    defaults = {"kind": ask.kind, "content": content, "state": State.OPEN, "asked_at": now, "changed_at": now}
    fingerprint = fingerprint_of(session_id, name)
    request, is_new = Request.objects.get_or_create(
        session_id=session_id, fingerprint=fingerprint, defaults=defaults | fields
    )
    if is_new:
        _announce([session_id])
    return request


@transaction.atomic
def keep_only(session_id: str, asked: Mapping[str, AgentAsk], channel: str, now: datetime) -> None:
    """The agent has listed all that it waits for."""
    kept = [note(session_id, name, ask, now, channel=channel).pk for name, ask in asked.items()]
    close(Request.objects.waiting_in(session_id).exclude(pk__in=kept), State.ELSEWHERE)
    # The agent still asks, so whatever closed these was wrong, or their answer never arrived.
    on_its_way = Q(state__in=(State.SENDING, State.ANSWERED), changed_at__gte=now - _SENDING_TAKES)
    closed = Request.objects.filter(pk__in=kept).exclude(state=State.OPEN)
    move(closed.exclude(on_its_way), State.OPEN, reply="", verdict="")


def close(rows: QuerySet[Request], state: str) -> None:
    """A request whose answer is on its way is left to its sender, which learns whether it came first."""
    being_sent = rows.filter(state=State.SENDING, changed_at__gt=timezone.now() - _SENDING_TAKES)
    move(rows.exclude(pk__in=being_sent.values("pk")), state)


@transaction.atomic
def move(rows: QuerySet[Request], state: str, **fields: Any) -> bool:
    """Returns whether any row matched."""
    session_ids = set(rows.values_list("session_id", flat=True))
    if session_ids:
        rows.update(state=state, changed_at=timezone.now(), **fields)
        _announce(session_ids)
    return bool(session_ids)


def _announce(session_ids: Collection[str]) -> None:
    live.publish_on_commit(topic(each) for each in session_ids for topic in (topics.session, topics.transcript))
