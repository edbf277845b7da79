"""The browsers that are signed in. Each is one of Django's sessions."""

import contextlib
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.contrib.sessions.models import Session
from django.db import Error
from django.http import HttpRequest
from django.utils import timezone

from rabisite.access import push
from rabisite.access.callers import digest_of
from rabisite.access.models import PushSubscription
from rabisite.runtime import db, tasks

_NAME = "device"
# The first that its User-Agent has counts, since each browser also names the older ones.
_BROWSERS = {
    "Edg": "Edge",
    "Firefox": "Firefox",
    "FxiOS": "Firefox",
    "Chrom": "Chrome",
    "CriOS": "Chrome",
    "Safari": "Safari",
}
_SYSTEMS = {
    "Android": "Android",
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Windows": "Windows",
    "Mac": "macOS",
    "Linux": "Linux",
}

_renewed_on: dict[str, date] = {}


@dataclass(frozen=True)
class Device:
    id: str  # The session's own key would sign in whoever read it.
    name: str
    user: str
    used_at: datetime  # to the day
    subscription: PushSubscription | None
    is_this_one: bool

    @property
    def has_push(self) -> bool:
        return self.subscription is not None and self.subscription.problem != push.GONE


def note_sign_in(request: HttpRequest, **unused: Any) -> None:
    agent = request.headers.get("User-Agent", "")
    parts = (next((name for mark, name in table.items() if mark in agent), "") for table in (_BROWSERS, _SYSTEMS))
    request.session[_NAME] = " · ".join(filter(None, parts))


def renew(session_key: str) -> bool:
    """Once a day. Returns whether it was due."""
    today = timezone.now().date()
    if _renewed_on.get(session_key) == today:
        return False
    _renewed_on[session_key] = today
    tasks.spawn(_extend(session_key))  # The page waits for no other writer, and is drawn on a full disk too.
    return True


async def _extend(session_key: str) -> None:
    until = timezone.now() + timedelta(seconds=settings.SESSION_COOKIE_AGE)
    with contextlib.suppress(Error):
        await db.write(Session.objects.filter(pk=session_key).update, expire_date=until)


def seen_by(request: HttpRequest) -> list[Device]:
    """The one that was used last comes first."""
    names = {str(pk): name for pk, name in User.objects.values_list("pk", "username")}
    pushed = {each.session_id: each for each in PushSubscription.objects.all()}
    return [
        Device(
            _id_of(session),
            data.get(_NAME, ""),
            names.get(data[SESSION_KEY], ""),
            session.expire_date - timedelta(seconds=settings.SESSION_COOKIE_AGE),
            pushed.get(session.pk),
            session.pk == request.session.session_key,
        )
        for session, data in _sessions_for(request)
    ]


def revoke(request: HttpRequest, device_id: str) -> None:
    for session, _data in _sessions_for(request):
        if _id_of(session) == device_id:
            session.delete()


def _sessions_for(request: HttpRequest) -> list[tuple[Session, dict[str, Any]]]:
    """The owner has everyone's, and others their own."""
    rows = Session.objects.filter(expire_date__gt=timezone.now()).order_by("-expire_date")
    signed_in = [(each, data) for each in rows if SESSION_KEY in (data := each.get_decoded())]
    return [pair for pair in signed_in if request.user.is_superuser or pair[1][SESSION_KEY] == str(request.user.pk)]


def _id_of(session: Session) -> str:
    return digest_of(session.pk)[:16]
