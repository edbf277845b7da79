"""What all routes share: the envelope, JSON bodies, identity headers, ETags and idempotency keys."""

import hashlib
import json
import re
from collections.abc import Awaitable, Callable, Collection
from typing import Any
from urllib.parse import unquote

import msgspec
from django.db import Error, transaction
from django.http import HttpRequest, HttpResponse

from rabisite import manager
from rabisite.access import callers, policy
from rabisite.builtin.errors import KeyReused, OtherRun, Refusal, Stale, TooLarge
from rabisite.builtin.models import Identity, Persona, Plan, StoredReply
from rabisite.runtime import db, outages

Handler = Callable[..., HttpResponse]
Waiting = Callable[[HttpRequest], Awaitable[HttpResponse]]

NOT_IN_USE = "This site is connected to another Manager, so its built-in one is off."

_KEY = re.compile(r"[A-Za-z0-9._:-]{1,200}")
_DEPTH_LIMIT = 30
_VALUE_LIMIT = 100_000
_TOO_WIDE = f"The body holds over {_VALUE_LIMIT:,} values. Put long lists in attachments."


def reply(body: object, status: int = 200, etag: str = "") -> HttpResponse:
    response = HttpResponse(msgspec.json.encode(body), status=status, content_type="application/json; charset=utf-8")
    if etag:
        response["ETag"] = etag
    return response


def ok(data: object, status: int = 200, etag: str = "") -> HttpResponse:
    return reply({"code": 0, "data": data}, status, etag)


def failure(status: int, reason: str, message: str) -> HttpResponse:
    return reply({"code": -1, "message": message, "reason": reason, "commitState": "not_started"}, status)


def identity() -> dict[str, str]:
    guid = (Identity.objects.first() or Identity.objects.get_or_create(pk=1)[0]).guid
    return {
        "rabiGuid": str(guid),
        "applicationGenerationId": guid.hex[:16],
        "managerInstanceId": guid.hex[16:],
    }


def answer(handlers: dict[str, Handler], request: HttpRequest, **arguments: str) -> HttpResponse:
    if objection := _objection(handlers, request):
        return objection
    try:
        return handlers[request.method or ""](request, **arguments)
    except Refusal as refusal:
        return failure(refusal.status, refusal.reason, refusal.for_people if is_by_a_person(request) else str(refusal))
    except Error as error:
        if outages.is_busy(error):
            return failure(503, "busy", outages.in_english(error))
        raise


def writing(request: HttpRequest, write: Callable[[], HttpResponse]) -> HttpResponse:
    """Run `write` in one transaction, in its turn. All other writers wait for it, so check the body beforehand."""

    @transaction.atomic
    def locked() -> HttpResponse:
        _check_identity(request)
        return write()

    return db.write_and_wait(locked)


async def answer_later(handlers: dict[str, Waiting], request: HttpRequest) -> HttpResponse:
    """For a handler that waits for a host, and so holds neither a thread nor a transaction."""
    if objection := _objection(handlers, request):
        return objection
    try:
        await db.read(_check_identity, request)
        return await handlers[request.method or ""](request)
    except Refusal as refusal:
        return failure(refusal.status, refusal.reason, str(refusal))


def _objection(methods: Collection[str], request: HttpRequest) -> HttpResponse | None:
    if not manager.config.target().is_in_process:
        return failure(404, "not_found", NOT_IN_USE)
    if request.method in methods:
        return None
    response = failure(405, "method_not_allowed", f"Use {' or '.join(methods)}. See GET /api/agent/help.")
    response["Allow"] = ", ".join(methods)
    return response


def agent_session(request: HttpRequest) -> str | None:
    """The session of the agent that made this request, which may be unknown; None if no agent did."""
    is_from_tool = request.headers.get(policy.MARK_HEADER) == policy.AGENT_MARK
    if not (is_from_tool or callers.of_request(request).is_agent):
        return None
    return unquote(request.headers.get(manager.SESSION_HEADER, ""))


def is_by_a_person(request: HttpRequest) -> bool:
    """Whether it comes from the panel's editor. Anyone outside this process could claim that."""
    is_marked = request.headers.get(policy.MARK_HEADER) == policy.PERSON_MARK
    return is_marked and callers.of_request(request) is callers.THE_SITE


def body_of(request: HttpRequest) -> dict[str, Any]:
    # Counting commas refuses the worst before it is parsed. Those inside texts count too, hence the wide margin.
    if request.body.count(b",") > 10 * _VALUE_LIMIT:
        raise TooLarge(_TOO_WIDE)
    try:
        # `parse_json` would forgive bytes that are not UTF-8, and NaN. A writer should hear of them.
        _check_shape(json.loads(request.body.decode("utf-8-sig"), parse_constant=_refuse_constant))
        body: dict[str, Any] = manager.parse_json(request.body)
    except UnicodeDecodeError as error:
        raise Refusal(f"The body is not UTF-8 (byte {error.start}). Send it encoded as UTF-8.") from None
    except (ValueError, RecursionError, manager.ManagerError) as error:
        raise Refusal(f"The body is not valid JSON: {error}") from None
    return body


def check_etag(request: HttpRequest, plan: Plan) -> None:
    given = request.headers.get("If-Match", "").strip()
    if not given or given == "*" or given.startswith("W/") or "," in given:
        raise Refusal("Send the plan's ETag, from a GET, in the header If-Match.")
    if given.strip('"') != plan.etag.strip('"'):
        raise Stale("The plan or its feedback has changed. GET it again, and send the new ETag with a new key.")


def once(request: HttpRequest, persona: Persona, write: Callable[[], HttpResponse]) -> HttpResponse:
    """Run `write`, unless its key has been answered. A refusal is not stored, so its key stays usable."""
    key = request.headers.get("Idempotency-Key", "").strip()
    if not _KEY.fullmatch(key):
        raise Refusal("Send a header Idempotency-Key: up to 200 letters, digits and . _ : - that name this write.")
    digest = hashlib.sha256(f"{request.method} {request.path}\n".encode() + request.body).hexdigest()
    if stored := StoredReply.objects.filter(persona=persona, key=key).first():
        if stored.request_digest != digest:
            raise KeyReused("This Idempotency-Key was used for another request. Use a new one.")
        response = reply(msgspec.Raw(stored.body), stored.status, stored.etag)
    else:
        response = write()
        StoredReply.objects.create(
            persona=persona,
            key=key,
            path=request.path,
            request_digest=digest,
            status=response.status_code,
            etag=response["ETag"],
            body=response.content.decode(),
        )
    response["Idempotency-Key"] = key
    return response


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _check_identity(request: HttpRequest) -> None:
    expected = {
        "applicationGenerationId": request.headers.get("x-rabiroute-expected-application-generation-id"),
        "managerInstanceId": request.headers.get("x-rabiroute-expected-manager-instance-id"),
    }
    actual = identity()
    if any(value not in (None, actual[name]) for name, value in expected.items()):
        raise OtherRun("This is not the Manager that the identity headers name. GET /meta again.")


def _check_shape(body: Any) -> None:
    level, count = [body], 0
    for _ in range(_DEPTH_LIMIT):
        containers = [
            each.values() if isinstance(each, dict) else each for each in level if isinstance(each, dict | list)
        ]
        count += sum(map(len, containers))
        if count > _VALUE_LIMIT:
            raise TooLarge(_TOO_WIDE)
        level = [item for container in containers for item in container]
    if not isinstance(body, dict) or any(isinstance(each, dict | list) for each in level):
        raise Refusal(f"The body must be one JSON object, nested at most {_DEPTH_LIMIT} deep.")
