"""`/rabiroute/plan-statuses`: a badge for every session that has a plan. It never waits."""

from typing import Any

import msgspec
from django.http import HttpRequest
from django.utils import timezone

from plans import config
from plans.cache import freshness, polling
from plans.lookup import sessions
from plans.lookup.sessions import BoundPlan, SessionPlans
from plans.models import Link
from plans.routes.base import json_get
from rabisite.runtime import db


@json_get
async def plan_statuses(request: HttpRequest) -> dict[str, Any]:
    polling.note_request()
    return await db.read(_snapshot)


def _snapshot() -> dict[str, Any]:
    state, now = freshness.read(), timezone.now()
    pending = state.link.activity != Link.Activity.IDLE or not (state.complete or state.problem)
    until_next = config.CACHE_AGE.get() - min(state.age(now) * 1000, config.CACHE_AGE.get())
    return {
        "entries": _entries(state.source),
        "updatedAt": round(state.verified_at.timestamp() * 1000) if state.verified_at else 0,
        "stale": state.is_stale(now),
        "pending": pending,
        "retryAfterMs": 2000 if pending else max(1000, round(until_next)),
    }


def _entries(source: str) -> msgspec.Raw:
    """One JSON object, written piece by piece. As 20,000 Python values, each reader thread would keep 16 MB."""
    encoder, written = msgspec.json.Encoder(), bytearray(b"{")
    for session in sessions.with_plans(source):
        if len(written) > 1:
            written += b","
        encoder.encode_into(session.id, written, -1)
        written += b":"
        encoder.encode_into(_entry(session), written, -1)
    written += b"}"
    return msgspec.Raw(written)


def _entry(session: SessionPlans) -> dict[str, Any]:
    plans = [_summary(bound) for bound in session.plans]
    if len(plans) > 1:
        return {"status": "", "conflict": True, "plans": plans}
    entry = {name: plans[0][name] for name in ("status", "planId", "roleId", "label")}
    palette = session.plans[0].plan.presentation.palette
    return entry | ({"palette": palette} if palette.valid else {}) | {"plans": plans}


def _summary(bound: BoundPlan) -> dict[str, Any]:
    plan = bound.plan
    optional = {
        "title": plan.title,
        "markerStatus": plan.marker_status,
        "activationStatus": plan.activation_status,
        "currentStep": plan.current_step,
        "stepCount": plan.step_count,
        "completedStepCount": plan.completed_step_count,
        "updatedAt": plan.updated_at,
    }
    given = {name: value for name, value in optional.items() if value not in (None, "")}
    return {"planId": plan.id, "roleId": bound.role_id, "status": plan.status, "label": plan.label, **given}
