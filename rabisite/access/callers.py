"""Who made a request: a signed-in user, a token's holder, or the site itself."""

import hashlib
import hmac
import secrets
from typing import Any

from django.conf import settings
from django.contrib import auth
from django.contrib.auth.models import Group, User
from django.contrib.sessions.backends.db import SessionStore
from django.db.models import Q
from django.http import HttpRequest, parse_cookie
from django.utils.crypto import constant_time_compare

from rabisite.access import policy
from rabisite.access.models import Token
from rabisite.access.roles import GROUPS, Caller, Role
from rabisite.runtime import db, rawhttp
from rabisite.runtime.rawhttp import Scope

# The guard leaves the caller in the scope: everyone where the site needs sign-in, and elsewhere only agents.
KEY = "rabisite.caller"
THIS_MACHINE = "(this machine)"
THE_SITE = Caller("(the site)", Role.OPERATOR, is_program=True)  # when it asks its own Manager

_UNKNOWN_TOKEN = Caller("(unknown token)", Role.AGENT)


async def of(scope: Scope) -> Caller | None:
    if KEY in scope:
        return scope[KEY]  # type: ignore[no-any-return]
    return await identify(scope)


async def name_in(scope: Scope) -> str:
    caller = await of(scope)
    return caller.name if caller else THIS_MACHINE


def scope_of(request: HttpRequest) -> Scope:
    return getattr(request, "scope", {"headers": [], "path": ""})


def is_agent(request: HttpRequest) -> bool:
    caller: Caller | None = scope_of(request).get(KEY)
    return caller is not None and caller.is_agent


def token_in(scope: Scope) -> str:
    scheme, _, token = (rawhttp.header(scope, b"authorization") or "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


async def identify_agent(scope: Scope) -> Caller | None:
    """The caller, if it is an agent, on a site that trusts everyone else."""
    if not token_in(scope):
        return None
    # Otherwise revoking an agent's token would give its holder more rights.
    caller = await identify(scope) or _UNKNOWN_TOKEN
    return caller if caller.is_agent else None


async def identify(scope: Scope) -> Caller | None:
    token = token_in(scope)
    if token and constant_time_compare(token, policy.command_token()):
        return Caller(THIS_MACHINE, Role.OPERATOR, is_program=True)
    if token and constant_time_compare(token, policy.agent_token()):
        return Caller(THIS_MACHINE, Role.AGENT, is_program=True)
    key = parse_cookie(rawhttp.header(scope, b"cookie") or "").get(settings.SESSION_COOKIE_NAME, "")
    return await db.read(_look_up, token, key) if token or key else None


def with_token(token: str) -> Caller | None:
    digest = digest_of(token)
    # Lowering a token to viewer also disables the agent's token that was made from it.
    traded = Q(agent_digest=digest) & ~Q(role=Role.VIEWER)
    found = Token.objects.filter(Q(digest=digest) | traded).first()
    if found is None:
        return None
    role = Role(found.role) if found.digest == digest else Role.AGENT
    return Caller(f"{found.name} (token)", role, found.digest, is_program=True)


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
    """For templates. Without sign-in there is no caller, and everyone may do all that an admin may."""
    caller = scope_of(request).get(KEY)
    return {"caller": caller, "role": (caller.role if caller else Role.ADMIN).name.lower()}


def _look_up(token: str, session_key: str) -> Caller | None:
    if token and (caller := with_token(token)):
        return caller
    if token and policy.is_bridge_token(token):
        return Caller("(bridge)", Role.AGENT, is_program=True)
    request = HttpRequest()
    request.session = SessionStore(session_key)
    user = auth.get_user(request)
    return Caller(user.get_username(), role_of(user)) if isinstance(user, User) else None
