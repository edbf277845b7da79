"""Web Push: the site's key, a browser's subscription, and one message to it."""

import base64
import contextlib
from typing import Any
from urllib.parse import urlsplit

import msgspec
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from django.contrib.auth import SESSION_KEY
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _

from rabisite.access.models import PushSubscription
from rabisite.runtime import address, db, live
from rabisite.runtime.offloading import in_thread

CHANGED: live.Topic = ("push",)
GONE = "gone"

_SECONDS = 10
_KEPT_SECONDS = 24 * 3600  # by the push service, for a phone that is off
_ADDRESS_LIMIT = 2000


class _Keys(msgspec.Struct):
    p256dh: str
    auth: str


class _Offered(msgspec.Struct):
    endpoint: str
    keys: _Keys


def public_key() -> str:
    point = (
        _private_key()
        .public_key()
        .public_bytes(serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint)
    )
    return base64.urlsafe_b64encode(point).decode().rstrip("=")


def subscriptions() -> QuerySet[PushSubscription]:
    """Those that can be pushed to."""
    signed_in = PushSubscription.objects.filter(session__expire_date__gt=timezone.now())
    return signed_in.exclude(problem=GONE).select_related("session")


def user_of(subscription: PushSubscription) -> User | None:
    user_id = subscription.session.get_decoded().get(SESSION_KEY, 0)
    return User.objects.filter(pk=user_id, is_active=True).first()


@transaction.atomic
def subscribe(session_key: str, offered: str, language: str) -> None:
    """`offered` is the browser's subscription, as JSON."""
    given = _checked(offered)
    if given is None:
        raise ValidationError(_("The browser's push subscription cannot be used."))
    # The same browser may have subscribed under an earlier sign-in.
    PushSubscription.objects.filter(Q(endpoint=given.endpoint) | Q(session_id=session_key)).delete()
    values = {"endpoint": given.endpoint, "keys": msgspec.to_builtins(given.keys), "language": language}
    PushSubscription.objects.create(session_id=session_key, **values)
    live.publish_on_commit([CHANGED])


async def send(subscription: PushSubscription, message: dict[str, Any]) -> str:
    """Returns why it failed, without the address, which is a secret. Settings shows that until one succeeds."""
    problem = await in_thread(_post, subscription, message)
    await db.write(PushSubscription.objects.filter(pk=subscription.pk).update, problem=problem, tried_at=timezone.now())
    return problem


def subject() -> str:
    """Push services demand a contact, which has to be an https address."""
    origin = address.public() or address.own()
    return "https://" + origin.partition("://")[2]


def _post(subscription: PushSubscription, message: dict[str, Any]) -> str:
    # Imported here, since they take 20 MB that a site without push should not carry.
    import requests
    from py_vapid import Vapid
    from pywebpush import WebPushException, webpush

    try:
        with requests.Session() as session:
            session.max_redirects = 0
            webpush(
                {"endpoint": subscription.endpoint, "keys": subscription.keys},
                msgspec.json.encode(message),
                vapid_private_key=Vapid(_private_key(), {"no-strict": True}),  # Its own check refuses a port.
                vapid_claims={"sub": subject()},
                timeout=_SECONDS,
                ttl=_KEPT_SECONDS,
                headers={"Urgency": "high"},
                requests_session=session,
            )
    except WebPushException as error:
        status = getattr(error.response, "status_code", 0)
        return GONE if status in (404, 410) else f"HTTP {status}"
    except (OSError, ValueError) as error:
        return type(error).__name__
    return ""


def _private_key() -> ec.EllipticCurvePrivateKey:
    """Derived from the site's secret, so that all its processes have it and nothing more is stored."""
    secret = salted_hmac("rabisite.push", "", algorithm="sha256").digest()
    return ec.derive_private_key(int.from_bytes(secret[:31]) + 1, ec.SECP256R1())


def _checked(offered: str) -> _Offered | None:
    with contextlib.suppress(ValueError):
        given = msgspec.json.decode(offered, type=_Offered)
        point, secret = (base64.urlsafe_b64decode(each + "==") for each in (given.keys.p256dh, given.keys.auth))
        ec.EllipticCurvePublicKey.from_encoded_point(ec.SECP256R1(), point)
        parts = urlsplit(given.endpoint)
        is_plain = given.endpoint.isprintable() and len(given.endpoint) <= _ADDRESS_LIMIT
        if parts.scheme == "https" and parts.hostname and is_plain and len(secret) == 16:
            return given
    return None
