"""The settings' part for phones and other browsers: signing one in, signing one out, and push."""

import ipaddress
import socket
from typing import Any, cast
from urllib.parse import urlsplit

import psutil
import segno
from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.utils.safestring import mark_safe
from django.utils.translation import get_language
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST

from rabisite.access import devices, policy, push, signin
from rabisite.access.models import PushSubscription
from rabisite.runtime import address, cleaning, db, rendering


@require_POST
async def change(request: HttpRequest) -> HttpResponse:
    if not (await request.auser()).is_authenticated:
        return rendering.posted(_("Sign in first."), 403)
    if request.POST.get("do") == "test":
        return await _send_a_test(request)
    try:
        return await db.write(_change, request)
    except ValidationError as error:
        return rendering.posted(error.messages[0], 422)


def context_of(request: HttpRequest) -> dict[str, Any]:
    listed = devices.seen_by(request) if request.user.is_authenticated else []
    return {
        "devices": listed,
        "has_push": any(each.is_this_one and each.has_push for each in listed),
        "push_key": push.public_key(),
        "phone_origin": _origin_for_a_phone(request),
        "port": urlsplit(address.own()).port,
    }


async def _send_a_test(request: HttpRequest) -> HttpResponse:
    subscription = await db.read(push.subscriptions().filter(session_id=request.session.session_key).first)
    message = {"heading": _("Push works"), "title": "rabisite", "url": reverse("settings"), "tag": "test"}
    is_sent = subscription is not None and not await push.send(subscription, message)
    context = await db.read(context_of, request) | {"is_test_sent": is_sent}
    return await rendering.render(request, "pages/devices.html", context)


def _change(request: HttpRequest) -> HttpResponse:
    more: dict[str, Any] = {}
    session_key = request.session.session_key or ""
    match request.POST.get("do"):
        case "code" if origin := _origin_for_a_phone(request):
            link = signin.new_link(cast(User, request.user), origin)
            code = segno.make(link).svg_inline(omitsize=True, light="#fff", title=_("A code that signs a phone in"))
            more["code"] = mark_safe(code)  # segno's own drawing, which has no text but the escaped title.
        case "revoke":
            devices.revoke(request, request.POST.get("device", ""))
        case "subscribe":
            push.subscribe(session_key, request.POST.get("subscription", ""), get_language() or "en")
        case "unsubscribe":
            PushSubscription.objects.filter(session_id=session_key).delete()
        case _other:
            raise cleaning.incomplete_form()
    return render(request, "pages/devices.html", context_of(request) | more)


def _origin_for_a_phone(request: HttpRequest) -> str:
    """Empty while only this machine can reach the site."""
    exposure, own = policy.Exposure.from_environment(), urlsplit(request.build_absolute_uri("/"))
    if exposure.public_origin or address.is_loopback(exposure.host):
        return exposure.public_origin
    if not address.is_loopback(own.hostname or ""):
        return f"{own.scheme}://{own.netloc}"
    host = _address_in_the_network() if exposure.host in ("0.0.0.0", "::") else exposure.host
    return cleaning.join_origin("http", host, own.port) if host else ""


def _address_in_the_network() -> str:
    """Of several, a home network's is likelier than a container's."""
    found = [each.address for card in psutil.net_if_addrs().values() for each in card if each.family == socket.AF_INET]
    usable = [each for each in found if not (address.is_loopback(each) or ipaddress.ip_address(each).is_link_local)]
    return min(usable, key=lambda each: (not each.startswith("192.168."), each.startswith("172.")), default="")
