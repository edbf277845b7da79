"""The owner, and the one-time links that sign them in."""

import hashlib
import secrets
from datetime import timedelta

from django.contrib import auth
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.contrib.sessions.backends.db import SessionStore
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from rabisite.access.models import SignInLink
from rabisite.runtime import address

LINK_LIFE = timedelta(minutes=30)
OWNER = "owner"


def new_link() -> str:
    now = timezone.now()
    token = secrets.token_urlsafe(32)
    SignInLink.objects.filter(expires_at__lte=now).delete()
    SignInLink.objects.create(digest=_digest(token), expires_at=now + LINK_LIFE)
    return f"{address.public() or address.own()}{reverse('sign-in')}?token={token}"


def redeem(token: str) -> User | None:
    """The owner, if this call is the one that used the link up."""
    deleted, _ = SignInLink.objects.filter(digest=_digest(token), expires_at__gt=timezone.now()).delete()
    if not deleted:
        return None
    rights = {"is_staff": True, "is_superuser": True, "is_active": True}
    return User.objects.update_or_create(
        username=OWNER, defaults=rights, create_defaults={**rights, "password": make_password(None)}
    )[0]


def is_signed_in(session_key: str) -> bool:
    request = HttpRequest()
    request.session = SessionStore(session_key)
    return auth.get_user(request).is_authenticated


async def is_owner(request: HttpRequest) -> bool:
    return bool((await request.auser()).is_superuser)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
