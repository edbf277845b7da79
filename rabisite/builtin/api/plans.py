"""Routes about one plan."""

import re
from collections.abc import Callable
from itertools import chain, pairwise
from typing import Any

import msgspec
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header

from rabisite.access import callers
from rabisite.access.models import Act
from rabisite.access.policy import MIB
from rabisite.builtin import documents, feedback, present, rules, spelling, store
from rabisite.builtin.api import listing
from rabisite.builtin.api.protocol import agent_session, body_of, check_etag, is_by_a_person, ok, once, reply, writing
from rabisite.builtin.errors import Missing
from rabisite.builtin.models import Feedback, Plan
from rabisite.manager import decisions, wire
from rabisite.sessions import catalogue
from rabisite.sessions.models import Session

_RANGE = re.compile(r"bytes=(\d{0,15})-(\d{0,15})", re.ASCII)
_NAMED_AT_MOST = 20
_HISTORY_PAGE_BYTES = 4 * MIB
# Rabi's agentStatus and sessionStatus.
_STATUSES = {
    Session.State.IDLE: ("idle", "idle"),
    Session.State.ENDED: ("idle", "idle"),
    Session.State.BUSY: ("working", "active"),
    Session.State.WAITING: ("working", "active"),
    Session.State.ARCHIVED: ("idle", "archived"),
    Session.State.UNKNOWN: ("unknown", "unknown"),
}


def create(request: HttpRequest, role_id: str) -> HttpResponse:
    body, ignored = spelling.corrected(body_of(request))
    if (session_id := agent_session(request)) and "taskBinding" not in body:
        body["taskBinding"] = {"sessionId": session_id}

    def write() -> HttpResponse:
        persona = store.ensure_persona(role_id)
        return once(request, persona, lambda: _written(store.write(Plan(persona=persona), body), 201, ignored))

    return writing(request, write)


def _written(plan: Plan, status: int, ignored: list[str]) -> HttpResponse:
    answer = {"code": 0, "data": present.detail(plan)}
    if ignored:
        answer["ignoredFields"] = ignored[:_NAMED_AT_MOST]
    return reply(answer, status, plan.etag)


def read(request: HttpRequest, role_id: str, plan_id: str) -> HttpResponse:
    plan = store.plan_named(role_id, plan_id)
    return ok(present.detail(plan), etag=plan.etag)


def update(request: HttpRequest, role_id: str, plan_id: str) -> HttpResponse:
    body, ignored = spelling.corrected(body_of(request))

    def change(plan: Plan) -> HttpResponse:
        check_etag(request, plan)
        return _written(store.write(plan, body, by_person=is_by_a_person(request)), 200, ignored)

    return _change_once(request, role_id, plan_id, change)


def _change_once(
    request: HttpRequest, role_id: str, plan_id: str, change: Callable[[Plan], HttpResponse]
) -> HttpResponse:
    def write() -> HttpResponse:
        plan = store.plan_named(role_id, plan_id, lock=True)
        return once(request, plan.persona, lambda: change(plan))

    return writing(request, write)


def history(request: HttpRequest, role_id: str, plan_id: str) -> HttpResponse:
    """The latest records that fit into a page, oldest first. Each holds the whole plan twice."""
    rows = store.plan_named(role_id, plan_id).history.order_by("-pk")
    cursor = listing.whole_number(request.GET, "cursor")
    limit = listing.whole_number(request.GET, "limit")
    older = rows.filter(pk__lt=cursor) if cursor else rows
    records: list[dict[str, Any]] = []
    size, next_cursor = 0, ""
    for row, earlier in pairwise(chain(older.iterator(chunk_size=8), [None])):
        assert row
        named = {"id": f"history-{row.pk}", "planId": plan_id, "kind": row.kind}
        before = {"before": msgspec.Raw(earlier.document)} if earlier else {}
        after = msgspec.Raw(row.document)
        records.append({**named, "recordedAt": rules.stamp(row.recorded_at), **before, "after": after})
        size += 2 * len(after)
        if earlier and (size > _HISTORY_PAGE_BYTES or len(records) == limit):
            next_cursor = str(row.pk)
            break
    more = {"nextCursor": next_cursor} if next_cursor else {}
    return ok({"count": rows.count(), "records": records[::-1], **more})


def list_feedback(request: HttpRequest, role_id: str, plan_id: str) -> HttpResponse:
    plan = store.plan_named(role_id, plan_id)
    records = present.thread(plan)
    latest = {"latest": records[0]} if records else {}
    return ok({"count": len(records), **latest, "records": records}, etag=plan.etag)


def add_feedback(request: HttpRequest, role_id: str, plan_id: str) -> HttpResponse:
    body = body_of(request)

    def change(plan: Plan) -> HttpResponse:
        has_etag = "If-Match" in request.headers
        if has_etag:
            check_etag(request, plan)
        by_agent = agent_session(request) is not None
        record = feedback.record(plan, body, timezone.now(), by_agent=by_agent, is_current=has_etag)
        _record_who(request, record)
        return ok(present.feedback(record), 202, plan.etag)

    return _change_once(request, role_id, plan_id, change)


def _record_who(request: HttpRequest, record: Feedback) -> None:
    """Record who sent this feedback. The panel has already done so for its own users."""
    caller = callers.of_request(request)
    if caller is callers.THE_SITE or record.kind.endswith("_response"):
        return
    verdict = decisions.split(documents.checked(present.feedback(record), wire.Feedback))[0] or ""
    Act.objects.get_or_create(
        feedback_id=record.feedback_id,
        subject=f"{record.plan.persona.role_id} / {record.plan.plan_id}",
        kind=Act.Kind.COMMENT if record.kind == "guidance" else Act.Kind.ANSWER,
        defaults={"who": caller.name, "detail": verdict},
    )


def attachment(request: HttpRequest, role_id: str, plan_id: str, attachment_id: str) -> HttpResponse:
    file = store.plan_named(role_id, plan_id).files.filter(attachment_id=attachment_id).first()
    if file is None:
        raise Missing(f"Plan attachment not found: {attachment_id}")
    content, status = bytes(file.content), 200
    headers = {
        "Content-Type": file.mime_type,
        # This route shares the site's origin, so a browser must never open the file as a page.
        "Content-Disposition": content_disposition_header(True, file.name),
        "Content-Security-Policy": "sandbox",
        "Accept-Ranges": "bytes",
    }
    if (asked := _RANGE.fullmatch(request.headers.get("Range", ""))) and any(asked.groups()):
        size, (first, last) = len(content), asked.groups()
        start = int(first) if first else max(0, size - int(last))
        end = min(size, int(last) + 1) if first and last else size
        content, status = content[start:end], 206 if start < end else 416
        headers["Content-Range"] = f"bytes {start}-{end - 1}/{size}" if start < end else f"bytes */{size}"
    return HttpResponse(content, status=status, headers=headers)


def agents(request: HttpRequest, role_id: str) -> HttpResponse:
    wanted = request.GET.getlist("planId")
    rows = Plan.objects.filter(persona__role_id=role_id, plan_id__in=wanted)
    found = [documents.load(stored) for stored in rows.values_list("document", flat=True)]
    bindings = (each for plan in found for each in (plan.task_binding, plan.secretary_binding) if each)
    sessions = catalogue.among([binding.session_id for binding in bindings])

    def state(binding: documents.StoredBinding | None) -> dict[str, object]:
        if binding is None:
            return {"configured": False, "working": False, "agentStatus": "unknown", "sessionStatus": "unbound"}
        session = sessions.get(binding.session_id)
        agent, session_status = _STATUSES[session.state if session else Session.State.UNKNOWN]
        named = {"configured": True, "threadId": binding.session_id}
        return named | {"working": agent == "working", "agentStatus": agent, "sessionStatus": session_status}

    items = [
        {
            "planId": plan.id,
            "taskAgent": state(plan.task_binding),
            "secretaryAgent": state(plan.secretary_binding),
        }
        for plan in found
    ]
    return ok({"items": items, "missingPlanIds": sorted(set(wanted) - {plan.id for plan in found})})
