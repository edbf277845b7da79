"""Who made a request: a signed-in user, a token's holder, or the site itself."""

import hashlib
import secrets
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest, parse_cookie
from django.utils.crypto import constant_time_compare

from rabisite.access import policy
from rabisite.access.models import Token
from rabisite.access.roles import GROUPS, Caller, Role
from rabisite.runtime import db, rawhttp
from rabisite.runtime.rawhttp import Scope

KEY = "rabisite.caller"  # Where the site needs sign-in, the guard leaves the caller in the scope.
THIS_MACHINE = "(this machine)"


async def of(scope: Scope) -> Caller | None:
    if KEY in scope:
        return scope[KEY]  # type: ignore[no-any-return]
    return await identify(scope)


async def name_in(scope: Scope) -> str:
    caller = await of(scope)
    return caller.name if caller else THIS_MACHINE


def scope_of(request: HttpRequest) -> Scope:
    return getattr(request, "scope", {"headers": [], "path": ""})


async def identify(scope: Scope) -> Caller | None:
    scheme, _, token = (rawhttp.header(scope, b"authorization") or "").strip().partition(" ")
    token = token.strip() if scheme.lower() == "bearer" else ""
    if policy.is_manager_path(scope["path"]) and constant_time_compare(token, policy.builtin_token()):
        return Caller("", Role.OPERATOR, is_program=True)
    if token and constant_time_compare(token, policy.command_token()):
        return Caller(THIS_MACHINE, Role.OPERATOR, is_program=True)
    key = parse_cookie(rawhttp.header(scope, b"cookie") or "").get(settings.SESSION_COOKIE_NAME, "")
    return await db.read(_look_up, token, key, scope["path"]) if token or key else None


def with_token(token: str) -> Caller | None:
    found = Token.objects.filter(digest=digest_of(token)).first()
    return Caller(f"{found.name} (token)", Role(found.role), found.digest, is_program=True) if found else None


def new_token(row: Token) -> str:
    """It is shown once. Only its digest is stored."""
    token = secrets.token_urlsafe(32)
    row.digest = digest_of(token)
    row.save()
    return token


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


def role_of(user: User) -> Role:
    its = {GROUPS[Role.ADMIN]} if user.is_superuser else set(user.groups.values_list("name", flat=True))
    return max((role for role, name in GROUPS.items() if name in its), default=Role.VIEWER)


def give_role(user: User, role: Role) -> None:
    user.groups.remove(*Group.objects.filter(name__in=GROUPS.values()))
    user.groups.add(Group.objects.get_or_create(name=GROUPS[role])[0])
    user.is_staff = user.is_superuser or role == Role.ADMIN
    user.save(update_fields=["is_staff"])


def context(request: HttpRequest) -> dict[str, Any]:
    """For templates. Without sign-in there is no caller, and everyone may do all that an admin may."""
    caller = scope_of(request).get(KEY)
    return {"caller": caller, "role": (caller.role if caller else Role.ADMIN).name.lower()}


def _look_up(token: str, session_key: str, path: str) -> Caller | None:
    if token and (caller := with_token(token)):
        return caller
    if token and policy.admits(token, path):
        return Caller("(bridge)", Role.OPERATOR)
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = auth.get_user(request)
    return Caller(user.get_username(), role_of(user)) if isinstance(user, User) else None
