"""`POST /api/agent/threads`: the sessions of the connected hosts, in Rabi's shapes."""

import uuid
from typing import Annotated, Any, Literal

from django.db.models import F, Q
from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from msgspec import Meta

from rabisite.access import audience, callers
from rabisite.agents.dsh import create_session
from rabisite.builtin import documents, rules
from rabisite.builtin.api import protocol
from rabisite.builtin.errors import KeyReused, Refusal
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, paths, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import catalogue, envelopes, messages, senders, sessions
from rabisite.sessions.errors import AgentError
from rabisite.sessions.models import Message, Session

Id = Annotated[str, Meta(max_length=wire.ID_LIMIT)]

FIELDS = {
    "action": "list, read, resolve, create, rename, send or open.",
    "query, limit, offset": "For list: part of a title, id or folder; 1 to 200 rows; the last page's nextOffset.",
    "threadId": "The session's full id. For read, rename, send and open.",
    "title, cwd": "For create, and for resolve, which finds the one session with that title there or, unless "
    "createIfMissing is false, creates it. rename takes title.",
    "prompt": "For send; optional for create. At most 200,000 characters. It waits its turn in a busy session.",
    "messageSource": 'Needed with a prompt: {type: "agent", agentAdapter, sessionId, sessionName}, '
    '{type: "plan", planName, planId} or {type: "system", eventType, eventName, eventId}. '
    "What an agent sends always arrives as that agent's.",
    "deliveryId": "Names the prompt, so that sending it again delivers nothing. The default is the Idempotency-Key.",
}

_LIST_LIMIT = 200


class _ThreadsCall(wire.Wire, frozen=True):
    action: Literal["list", "read", "resolve", "create", "rename", "send", "open"]
    agent_adapter: str = ""
    query: documents.Line = ""
    limit: int = 100
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    thread_id: Id = ""
    title: documents.Line = ""
    cwd: documents.Path = ""
    create_if_missing: bool = True
    prompt: Annotated[str, Meta(max_length=200_000)] = ""
    delivery_id: Id = ""
    message_source: dict[str, Any] = {}

    def need(self, name: str, value: str) -> str:
        if not value.strip():
            raise Refusal(f"The action {self.action} needs {name}.")
        return value.strip()

    @property
    def source(self) -> dict[str, str]:
        source = {name: value for name, value in self.message_source.items() if isinstance(value, str)}
        if not envelopes.is_source(source):
            raise Refusal(f"messageSource is incomplete. {FIELDS['messageSource']}")
        return source


async def threads(request: HttpRequest) -> HttpResponse:
    asked = documents.checked(protocol.body_of(request), _ThreadsCall)
    if (adapter := cleaning.narrow(asked.agent_adapter).lower() or "dsh") != "dsh":
        raise Refusal(f"This Manager reaches only DSH sessions, and agentAdapter is {adapter[:50]!r}.")
    answer: Json = {"code": 0, "action": asked.action, "agentAdapter": adapter}
    if asked.action == "list":
        return protocol.reply(answer | await db.read(_page, asked))
    has_prompt = asked.action == "send" or (asked.action == "create" and asked.prompt)
    source = await db.read(_source_of, request, asked) if has_prompt else None
    try:
        session, how = await tasks.finish(_act(asked))
    except AgentError as error:
        return _failure(answer, error, is_uncertain=error.is_uncertain and asked.action != "read")
    answer |= {"threadId": session.session_id, "thread": _thread(session)} | how
    if source is None:
        return protocol.reply(answer)
    delivery_id = asked.delivery_id.strip() or request.headers.get("Idempotency-Key", "")[:200] or uuid.uuid4().hex
    try:
        message = await messages.send(delivery_id, session.session_id, asked.need("prompt", asked.prompt), source)
    except messages.IdInUse:
        raise KeyReused("This deliveryId was used for another prompt. Use a new one.") from None
    if not message.is_with_agent:  # In Rabi's contract, "delivered" means no more than that.
        is_void = message.state in (Message.State.REFUSED, Message.State.WITHDRAWN)
        return _failure(answer, message.error, is_uncertain=not is_void)
    delivery = {"status": "delivered", "deliveryId": delivery_id, "targetThreadId": session.session_id}
    return protocol.reply(answer | {"ok": True, "status": "delivered", "delivery": delivery}, 202)


def _source_of(request: HttpRequest, asked: _ThreadsCall) -> dict[str, str]:
    caller, claimed = callers.of_request(request), asked.source
    if caller.is_agent:
        return senders.of_token(caller.name, claimed)
    if (session_id := protocol.agent_session(request)) is not None:
        return senders.of_session(session_id or "agent", claimed)
    return claimed


async def _act(asked: _ThreadsCall) -> tuple[Session, Json]:
    if asked.action == "create" or (asked.action == "resolve" and not asked.thread_id):
        return await _resolve(asked)
    thread_id = asked.need("threadId", asked.thread_id)
    if asked.action == "rename":
        return await sessions.rename(thread_id, asked.need("title", asked.title)), {}
    if asked.action == "open":
        return await sessions.show(thread_id), {"status": "opened", "owner": "dsh"}
    return await sessions.known(thread_id), {"resolution": "id"}


async def _resolve(asked: _ThreadsCall) -> tuple[Session, Json]:
    title, cwd = " ".join(asked.need("title", asked.title).split()), cleaning.path(asked.cwd)
    if not (workspace := paths.workspace_identity(cwd)):
        raise Refusal(f"The action {asked.action} needs cwd, as a full path.")
    if asked.action == "resolve":
        named = catalogue.rows().filter(stored_title=title, workspace=workspace)
        named = named.exclude(reported=Session.State.ARCHIVED)
        found: list[Session] = await db.read(list, named[:5])
        if len(found) > 1:
            raise Refusal(f"Several sessions have that title. Name one: {', '.join(each.session_id for each in found)}")
        if found:
            return found[0], {"resolution": "name"}
        if not asked.create_if_missing:
            raise Refusal("No session has that title in that folder.")
    return await sessions.known(await create_session(cwd, title)), {"resolution": "created"}


def _page(asked: _ThreadsCall) -> Json:
    query, limit = asked.query.strip(), min(max(1, asked.limit), _LIST_LIMIT)
    in_title = Q(stored_title__icontains=query)
    if not audience.is_owner():
        in_title &= Q(is_named=True)
    matching = in_title | Q(session_id__icontains=query) | Q(cwd__icontains=query)
    rows = catalogue.rows().filter(matching).exclude(is_blank=True, stored_title="")
    found = list(rows.order_by(F("updated_at").desc(nulls_last=True), "pk")[asked.offset : asked.offset + limit + 1])
    following = asked.offset + limit if len(found) > limit else None
    return {
        "query": query,
        "offset": asked.offset,
        "threads": list(map(_thread, found[:limit])),
        "nextOffset": following,
    }


def _thread(session: Session) -> Json:
    is_active = session.state in (Session.State.BUSY, Session.State.WAITING)
    inactive = "idle" if session.host.is_connected else "unknown"
    return {
        "id": session.session_id,
        "title": session.title,
        "cwd": session.cwd,
        "updatedAt": rules.stamp(session.updated_at or timezone.now()),
        "archived": session.state == Session.State.ARCHIVED,
        "active": is_active,
        "status": {"type": "active" if is_active else inactive},
    }


def _failure(answer: Json, error: AgentError, *, is_uncertain: bool) -> HttpResponse:
    detail = {"stage": "target_delivery" if is_uncertain else "request", "message": str(error), "retryable": False}
    failed = {"code": -1, "status": "failed", "message": str(error), "reason": error.fault.value, "error": detail}
    state = {"commitState": "unknown" if is_uncertain else "not_started"}
    return protocol.reply(answer | failed | state, 400)  # Always 400, as in Rabi.
