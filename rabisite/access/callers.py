"""Who made a request: a signed-in user, a token's holder, or the site itself."""

import hashlib
import hmac
import secrets
from collections.abc import Callable, Mapping
from typing import Any, cast

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.core.handlers.asgi import ASGIRequest
from django.http import HttpRequest, parse_cookie
from django.utils.crypto import constant_time_compare

from rabisite.access import policy
from rabisite.access.models import Token
from rabisite.access.roles import GROUPS, Caller, Role
from rabisite.runtime import db, quick_sql, rawhttp
from rabisite.runtime.rawhttp import Scope

KEY = "rabisite.caller"  # under which the guard leaves the caller in the scope
THIS_MACHINE = "(this machine)"
THE_SITE = Caller("(the site)", Role.OPERATOR, is_program=True)  # when it asks its own Manager
SOCKET_PROTOCOL = "rabisite"

_recognisers: list[Callable[[str], Caller | None]] = []


def recognise(holder_of: Callable[[str], Caller | None]) -> None:
    """Let a higher room name the holder of a token that it has given out. It may read the database."""
    _recognisers.append(holder_of)


def of(scope: Mapping[str, Any]) -> Caller:
    """For a route that the guard opens only to those whom it knows."""
    caller: Caller = scope[KEY]
    return caller


def of_request(request: HttpRequest) -> Caller:
    return of(cast(ASGIRequest, request).scope)


def if_known(request: HttpRequest) -> Caller | None:
    """For code that also runs for the sign-in pages."""
    caller: Caller | None = getattr(request, "scope", {}).get(KEY)
    return caller


def is_owner(request: HttpRequest) -> bool:
    return of_request(request).is_owner


def token_in(scope: Mapping[str, Any]) -> str:
    offered: list[str] = scope.get("subprotocols") or []
    if len(offered) == 2 and offered[0] == SOCKET_PROTOCOL:  # A browser's WebSocket can send no other header.
        return offered[1]
    scheme, _, token = (rawhttp.header(scope, b"authorization") or "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def identify(scope: Scope, frame_key: str = "") -> Caller | None:
    """A token comes before a cookie, and that before the `frame_key` of a ticket."""
    token = token_in(scope)
    if token and constant_time_compare(token, policy.agent_token()):
        return Caller(THIS_MACHINE, Role.AGENT, is_program=True)
    if token and constant_time_compare(token, policy.command_token()):
        return Caller(THIS_MACHINE, Role.ADMIN, is_program=True, is_owner=True)
    key = parse_cookie(rawhttp.header(scope, b"cookie") or "").get(settings.SESSION_COOKIE_NAME, "")
    if not (token or key or frame_key):
        return None
    return await db.read(lambda: _holder_of(token) or _signed_in_with(key) or _holder_of(frame_key))


def with_token(token: str) -> Caller | None:
    digest = digest_of(token)
    found = quick_sql.first(Token, digest=digest) or quick_sql.first(Token, agent_digest=digest)
    if found is None:
        return None
    if found.digest != digest and found.role == Role.VIEWER:
        return None  # Lowering a token to viewer also disables the agent's token that was made from it.
    role = Role(found.role) if found.digest == digest else Role.AGENT
    return Caller(f"{found.name} (token)", role, found.digest, is_program=True, token_name=found.name)


def trade(caller: Caller, token: str) -> str:
    """An agent's token in place of the caller's `token`, which stays valid."""
    if caller.is_agent:
        return token
    if caller.name == THIS_MACHINE:
        return policy.agent_token()
    # It is the same every time, so that one install does not lock out another with the same token.
    traded = hmac.new(token.encode(), b"rabisite.agent", "sha256").hexdigest()
    Token.objects.filter(digest=caller.token_digest).update(agent_digest=digest_of(traded))
    return traded


def new_token(row: Token) -> str:
    """It is shown once. Only its digest is stored."""
    token = secrets.token_urlsafe(32)
    row.digest = digest_of(token)
    row.save()
    return token


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def role_of(user: User) -> Role:
    groups = {GROUPS[Role.ADMIN]} if user.is_superuser else set(user.groups.values_list("name", flat=True))
    return max((role for role, name in GROUPS.items() if name in groups), default=Role.VIEWER)


def give_role(user: User, role: Role) -> None:
    user.groups.remove(*Group.objects.filter(name__in=GROUPS.values()))
    user.groups.add(Group.objects.get_or_create(name=GROUPS[role])[0])
    user.is_staff = user.is_superuser or role == Role.ADMIN
    user.save(update_fields=["is_staff"])


def context(request: HttpRequest) -> dict[str, Any]:
    """For templates."""
    caller = if_known(request)
    if caller is None:
        return {"caller": None, "role": "", "is_owner": False}
    known = {"caller": caller, "role": caller.role.name.lower(), "is_owner": caller.is_owner}
    return known | {"proof_digest": digest_of(policy.page_token())}


def _holder_of(token: str) -> Caller | None:
    if not token:
        return None
    return next(filter(None, (look_up(token) for look_up in (with_token, *_recognisers))), None)


def _signed_in_with(session_key: str) -> Caller | None:
    if not session_key:
        return None
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = auth.get_user(request)
    if not isinstance(user, User):
        return None
    return Caller(user.get_username(), role_of(user), is_owner=user.is_superuser)
