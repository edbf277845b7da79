"""Codex's usage windows and context, from its server or its transcript. Pure.

Both have the same fields. The server writes their names in camel case.
"""

import math
from collections.abc import Sequence
from datetime import datetime, timedelta

from rabisite.agents.shared.records import moment_at, number_at, object_at, text_at, time_of
from rabisite.runtime.strings import Json
from rabisite.sessions.gauges import Gauges, Limit, Window

_ERRORS = ("usageLimitExceeded", "usage_limit_exceeded")  # These also stand for spent credits.

_FOR_ALL_MODELS = ("", "codex")
_NAMES_A_RESET = "try again at"  # The time that follows has no zone and no seconds.
_NEARLY_FULL = 90
# A reading is passed on under the time of the latest, so an old one would overrule another session's newer one.
_STAYS_FRESH = timedelta(minutes=15)


class Allowance:
    """Is told what Codex reports, oldest first."""

    def __init__(self) -> None:
        self._windows: dict[tuple[str, int], tuple[Window, datetime]] = {}  # each with when it was read
        self._context: float | None = None
        self._at: datetime | None = None
        self._of_this_turn: list[Window] = []
        self._lacks_credits = False

    def note_turn(self) -> None:
        self._of_this_turn, self._lacks_credits = [], False

    def note_tokens(self, usage: Json, at: datetime) -> None:
        last = object_at(usage, "last") or object_at(usage, "last_token_usage")
        used = _number(last, "totalTokens", "total_tokens")
        size = _number(usage, "modelContextWindow", "model_context_window")
        if used is not None and size:
            self._context, self._at = min(100, 100 * used / size), at

    def note_limits(self, limits: Json, at: datetime) -> None:
        reached = text_at(limits, "rateLimitReachedType") or text_at(limits, "rate_limit_reached_type")
        self._lacks_credits = reached.startswith("workspace_")  # Its credits are spent, or its spending is capped.
        slots = (_window_in(object_at(limits, slot), _scope_of(limits)) for slot in ("primary", "secondary"))
        if windows := [each for each in slots if each]:
            self._windows |= {(each.scope, each.minutes): (each, at) for each in windows}
            self._of_this_turn, self._at = windows, at

    def gauges(self) -> Gauges | None:
        if self._at is None:
            return None
        fresh = tuple(window for window, at in self._windows.values() if self._at - at <= _STAYS_FRESH)
        return Gauges(self._at, fresh, self._context)

    def limit(self, error: str, message: str, at: datetime) -> Limit | None:
        """The window that has ended the turn at that time, if one has."""
        if error not in _ERRORS or self._lacks_credits:
            return None
        full = [each for each in self._of_this_turn if _is_holding(each, 100, at)]
        if not full and names_a_reset(error, message):  # The refusal itself came without windows.
            nearly = [each for each, _at in self._windows.values() if _is_holding(each, _NEARLY_FULL, at)]
            most = max((each.used_percent or 0 for each in nearly), default=0)
            full = [each for each in nearly if each.used_percent == most]
        limits = [Limit(each.resets_at, scope=each.scope) for each in full if each.resets_at]
        return max(limits, key=lambda each: each.until, default=None)


def after(records: Sequence[Json]) -> Allowance:
    """`records` are the end of a transcript, newest first."""
    allowance = Allowance()
    for record in reversed(records):
        payload = object_at(record, "payload")
        if payload.get("type") == "task_started":
            allowance.note_turn()
        elif payload.get("type") == "token_count" and (at := time_of(record)):
            allowance.note_tokens(object_at(payload, "info"), at)
            allowance.note_limits(object_at(payload, "rate_limits"), at)
    return allowance


def names_a_reset(error: str, message: str) -> bool:
    return error in _ERRORS and _NAMES_A_RESET in message.lower()


def _is_holding(window: Window, percent: float, at: datetime) -> bool:
    return (window.used_percent or 0) >= percent and window.resets_at is not None and window.resets_at > at


def _scope_of(limits: Json) -> str:
    key = text_at(limits, "limitId") or text_at(limits, "limit_id")
    if key in _FOR_ALL_MODELS:
        return ""
    return (text_at(limits, "limitName") or text_at(limits, "limit_name") or key).lower()


def _window_in(slot: Json, scope: str) -> Window | None:
    """Which slot a window has depends on the plan, so only its length names it."""
    minutes = _number(slot, "windowDurationMins", "window_minutes")
    if not minutes:
        return None
    resets_at = moment_at(slot, "resetsAt") or moment_at(slot, "resets_at")
    return Window(math.ceil(minutes), _number(slot, "usedPercent", "used_percent"), resets_at, scope)


def _number(record: Json, camel: str, snake: str) -> float | None:
    if camel in record:
        return number_at(record, camel)
    return number_at(record, snake)
