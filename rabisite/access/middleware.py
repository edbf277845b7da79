from urllib.parse import unquote_to_bytes

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase
from django.utils.decorators import async_only_middleware
from django.utils.translation import gettext as _

from rabisite.access import callers, devices, policy
from rabisite.runtime import db, preferences, rendering, replies
from rabisite.runtime.middleware import Handler

_REPLACEMENT = "\ufffd"


@async_only_middleware
def utf8_forms(get_response: Handler) -> Handler:
    """Refuse a form in another encoding, which Django would silently turn into replacement marks."""

    async def handle(request: HttpRequest) -> HttpResponseBase:
        is_for_programs = request.path.startswith(replies.PROGRAM_PATHS) or policy.is_manager_path(request.path)
        is_form = request.method == "POST" and not is_for_programs
        if is_form and not await db.read(_is_utf8, request):
            return rendering.plain_text(_("The form is not UTF-8 text, so nothing was changed."), 400)
        return await get_response(request)

    return handle


@async_only_middleware
def renew_sign_in(get_response: Handler) -> Handler:
    """A sign-in ends only after it has not been used for a long time."""

    async def handle(request: HttpRequest) -> HttpResponseBase:
        response = await get_response(request)
        caller, key = callers.if_known(request), request.session.session_key
        has_cookie = caller and not (caller.is_program or caller.frame_key)
        if key and has_cookie and _can_set_the_cookie(request) and devices.renew(key):
            age = settings.SESSION_COOKIE_AGE
            response.set_cookie(settings.SESSION_COOKIE_NAME, key, max_age=age, httponly=True, samesite="Lax")
        return response

    return handle


def _can_set_the_cookie(request: HttpRequest) -> bool:
    """Another site's frame has a cookie of its own, which only its page can renew. Other frames share the tab's."""
    if request.headers.get("Sec-Fetch-Dest") == "iframe":
        return request.headers.get("Sec-Fetch-Site") == "cross-site"
    return not preferences.of(request).embed


def _is_utf8(request: HttpRequest) -> bool:
    if (request.encoding or "utf-8").lower().replace("-", "") != "utf8":
        return False
    if request.content_type == "multipart/form-data":
        # Files may hold any bytes. A text field is broken if decoding added a replacement mark.
        sent_marks = request.body.count(_REPLACEMENT.encode())
        fields = (value for _name, values in request.POST.lists() for value in values)
        return sum(value.count(_REPLACEMENT) for value in fields) <= sent_marks
    try:
        unquote_to_bytes(request.body).decode()
    except UnicodeDecodeError:
        return False
    return True
