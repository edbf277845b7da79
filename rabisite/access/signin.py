"""The owner, and the one-time links that sign people in."""

import secrets
from datetime import timedelta
from typing import Any

from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import User
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone

from rabisite.access.callers import digest_of
from rabisite.access.models import SignInLink
from rabisite.runtime import address, cleaning

LINK_LIFE = timedelta(minutes=30)
OWNER = "owner"
BACKEND = "django.contrib.auth.backends.ModelBackend"


def new_link(user: User | None = None, origin: str = "") -> str:
    """For the owner, unless a user is given."""
    token = secrets.token_urlsafe(32)
    SignInLink.objects.create(digest=digest_of(token), user=user, expires_at=timezone.now() + LINK_LIFE)
    return f"{origin or address.public() or address.own()}{reverse('sign-in')}?token={token}"


def redeem(token: str) -> User | None:
    """Its user, if this call is the one that used the link up."""
    links = SignInLink.objects.filter(digest=digest_of(token), expires_at__gt=timezone.now())
    link = links.select_related("user").first()
    if not (link and links.delete()[0]):
        return None
    if link.user:
        return link.user if link.user.is_active else None
    rights = {"is_staff": True, "is_superuser": True, "is_active": True}
    return User.objects.update_or_create(
        username=OWNER, defaults=rights, create_defaults={**rights, "password": make_password(None)}
    )[0]


def name_tried(request: HttpRequest, credentials: dict[str, Any] | None) -> str:
    """Normalise the user name, so that other spellings do not get extra sign-in attempts."""
    return cleaning.narrow(str((credentials or {}).get("username") or request.POST.get("username", ""))).casefold()[
        :150
    ]
