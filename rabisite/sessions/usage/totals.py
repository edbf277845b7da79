"""Sums of tokens and money, as pages, rules and `rabisite usage` ask for them."""

from collections.abc import Collection
from dataclasses import astuple, dataclass
from datetime import date, datetime
from typing import Any

from django.conf import settings
from django.db.models import F, Q, QuerySet, Sum

from rabisite.sessions.models import ModelReply, Spending

_ALL_KINDS = F("input_tokens") + F("output_tokens") + F("cache_read_tokens") + F("cache_write_tokens")
_SUMS = {
    "input": Sum("input_tokens", default=0),
    "output": Sum("output_tokens", default=0),
    "cache_read": Sum("cache_read_tokens", default=0),
    "cache_write": Sum("cache_write_tokens", default=0),
    "known_cost": Sum("cost", default=0.0),
    "unpriced": Sum(_ALL_KINDS, filter=Q(cost=None), default=0),
}


@dataclass(frozen=True)
class Total:
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0
    known_cost: float = 0.0  # in US dollars
    unpriced: int = 0  # tokens of models that have no known price

    def __add__(self, other: "Total") -> "Total":
        return Total(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    @property
    def cost(self) -> float | None:
        """None unless every token has a price."""
        return None if self.unpriced else self.known_cost

    @property
    def money(self) -> str:
        """Empty where no token has a price."""
        if self.unpriced == self.tokens:
            return ""
        amount = f"${self.known_cost:,.2f}"
        if self.known_cost < 0.01:
            amount = f"${max(self.known_cost, 0.0001):.4f}"
        if self.unpriced:
            return f"≥ {amount}"
        return amount


def of(rows: QuerySet[Spending] | QuerySet[ModelReply]) -> Total:
    return Total(**rows.aggregate(**_SUMS))


def by(rows: QuerySet[Spending], *fields: str, limit: int | None = None) -> dict[Any, Total]:
    """The dearest first. With several fields, a key is a tuple of them."""
    order = ["-known_cost", "-unpriced", *fields]
    grouped = rows.values_list(*fields).annotate(**_SUMS).order_by(*order)[:limit]
    size = len(fields)
    return {each[0] if size == 1 else each[:size]: Total(*each[size:]) for each in grouped}


def of_sessions(session_ids: Collection[str]) -> dict[str, Total]:
    return by(Spending.objects.filter(session_id__in=session_ids), "session_id")


def today() -> date:
    return datetime.now(settings.LOCAL_ZONE).date()
