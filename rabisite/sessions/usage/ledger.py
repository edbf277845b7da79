"""Storing replies, and summing them for the sessions that they belong to."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime
from functools import lru_cache
from typing import Any

from django.conf import settings
from django.db import connection, transaction

from rabisite.manager import wire
from rabisite.runtime import live
from rabisite.sessions import topics
from rabisite.sessions.local.replies import UsedTokens
from rabisite.sessions.models import Bookmark, Session, Span, Spending
from rabisite.sessions.usage import prices

PricedReply = tuple[Any, ...]

_KINDS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens")
_SLOT_MS = 15 * 60 * 1000  # Every time zone begins its day at such a slot.
_AFTER_A_TURN_MS = 5000  # The agent may date its last reply a moment after the hook that ends the turn.

# The first session to be seen with a reply keeps it. The largest count wins: an earlier row of the reply can hold
# a part, and a fork's copy can hold zeros.
_STORE = f"""
    INSERT INTO host_modelreply AS known (key, session_id, at, model, is_a_subagents, {", ".join(_KINDS)}, cost)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
    ON CONFLICT (key) DO UPDATE SET {", ".join(f"{each} = excluded.{each}" for each in (*_KINDS, "cost"))}
    WHERE {" + ".join(f"excluded.{each}" for each in _KINDS)} >= {" + ".join(f"known.{each}" for each in _KINDS)}
"""
# Before the session's first span, only a reply's day matters, so the database sums those itself.
_SUMS = f"""
    SELECT CASE WHEN at < %s THEN at / {_SLOT_MS} * {_SLOT_MS} ELSE at END, model, is_a_subagents, cost IS NULL,
        {", ".join(f"SUM({each})" for each in _KINDS)}, SUM(cost)
    FROM host_modelreply WHERE session_id = %s GROUP BY 1, 2, 3, 4
"""
_ADD_SPENDING = f"""
    INSERT INTO host_spending (session_id, repository, day, model, span_id, {", ".join(_KINDS)}, cost)
    VALUES (%s, %s, %s, %s, %s, %s, %s, %s, %s, %s)
"""


def priced(replies: Iterable[UsedTokens]) -> list[PricedReply]:
    """Call it off the database's thread: the first price takes half a second."""
    return [
        (
            each.key,
            each.session_id[: wire.ID_LIMIT].replace("\0", ""),
            each.at,
            each.model[:200].replace("\0", ""),
            each.is_a_subagents,
            each.input,
            each.output,
            each.cache_read,
            each.cache_write,
            prices.cost_of(each),
        )
        for each in replies
    ]


@transaction.atomic
def store(replies: Sequence[PricedReply], bookmarks: Sequence[Bookmark], repositories: Mapping[str, str]) -> None:
    """`repositories` is by session, for those that the catalogue does not have."""
    with connection.cursor() as cursor:
        cursor.executemany(_STORE, replies)
    kept = ["version", "position", "state"]
    Bookmark.objects.bulk_create(bookmarks, update_conflicts=True, unique_fields=["name"], update_fields=kept)
    _sum_up({each[1] for each in replies}, repositories)


def _sum_up(session_ids: Collection[str], repositories: Mapping[str, str]) -> None:
    earlier = Spending.objects.filter(session_id__in=session_ids)
    listed = Session.objects.filter(session_id__in=session_ids).exclude(repository="")
    places = dict(repositories)
    for known in (earlier.exclude(repository=""), listed):
        places.update(known.values_list("session_id", "repository").distinct())
    spans: dict[str, list[Span]] = {each: [] for each in session_ids}
    for span in Span.objects.filter(turn__session_id__in=session_ids).select_related("turn").order_by("started_at"):
        spans[span.turn.session_id].append(span)
    earlier.delete()
    with connection.cursor() as cursor:
        for session_id in session_ids:
            sums = _sums_of(session_id, spans[session_id])
            cursor.executemany(_ADD_SPENDING, [(session_id, places.get(session_id, ""), *each) for each in sums])
    # A working session would redraw every page with each reply. Its figure catches up when its state changes.
    working = listed.filter(reported=Session.State.BUSY).values_list("session_id", flat=True)
    live.publish_on_commit(map(topics.spending, set(session_ids) - set(working)))


def _sums_of(session_id: str, spans: Sequence[Span]) -> list[tuple[Any, ...]]:
    """Day, model, span, the four kinds of token, and the cost."""
    starts = [_milliseconds(each.started_at) for each in spans]
    sums: dict[tuple[date, str, int | None, bool], list[Any]] = {}
    with connection.cursor() as cursor:
        cursor.execute(_SUMS, [starts[0] if starts else 2**62, session_id])
        for at, model, is_a_subagents, has_no_price, *counts, cost in cursor.fetchall():
            place = bisect_right(starts, at)
            span = spans[place - 1] if place else None
            # A subagent may work on after its turn. Any other later reply is of a turn that the site did not see.
            if span and span.ended_at and not is_a_subagents and at > _milliseconds(span.ended_at) + _AFTER_A_TURN_MS:
                span = None
            key = (_day_of(at // _SLOT_MS), model, span.pk if span else None, has_no_price)
            added = zip(sums.get(key, [0] * 5), [*map(int, counts), cost or 0], strict=True)
            sums[key] = [so_far + more for so_far, more in added]
    return [
        (day.isoformat(), model, span_id, *counts, None if has_no_price else cost)
        for (day, model, span_id, has_no_price), (*counts, cost) in sums.items()
    ]


@lru_cache(maxsize=4096)
def _day_of(slot: int) -> date:
    return datetime.fromtimestamp(slot * _SLOT_MS / 1000, settings.LOCAL_ZONE).date()


def _milliseconds(moment: datetime) -> int:
    return int(moment.timestamp() * 1000)
