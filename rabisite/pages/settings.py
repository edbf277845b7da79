"""The settings page."""

from typing import Any

from django.conf import settings as django_settings
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_GET, require_POST

from rabisite import __version__, manager
from rabisite.access import callers
from rabisite.agents import dsh
from rabisite.manager import config
from rabisite.manager.diagnosis import Finding, start_host
from rabisite.pages import devices
from rabisite.pages.settings_forms import SectionForm
from rabisite.runtime import db, options, preferences, rendering
from rabisite.sessions import connecting

_YEAR = 365 * 24 * 3600


@require_GET
async def settings(request: HttpRequest) -> HttpResponse:
    return await _page(request, callers.is_owner(request))


@require_POST
async def save(request: HttpRequest, key: str) -> HttpResponse:
    form = await _posted(request, key)
    if form.needs_owner:
        return await _answer(request, form, 403)
    if not form.is_valid():
        return await _answer(request, form, 422)
    if not await db.write(form.save):
        return await _answer(request, form, 409)
    return await _answer(request, SectionForm(form.section, is_owner=form.is_owner), saved=True)


@require_POST
async def test_connection(request: HttpRequest) -> HttpResponse:
    """Test what is typed, without saving it. Anyone but the owner has only the saved values to test."""
    form = await _posted(request, "connection")
    if not form.is_valid():
        return await _answer(request, form, 422)
    kind, url, executable = (form.cleaned_data[option.name] for option in (config.KIND, config.URL, config.EXECUTABLE))
    findings = await manager.diagnose(config.target_for(kind, url, executable), config.budgets())
    return await _answer(request, form, findings=findings)


@require_POST
async def start_rabi(request: HttpRequest) -> HttpResponse:
    """Only the saved program is ever started."""
    is_owner, target = callers.is_owner(request), config.target()
    form = SectionForm(_section("connection"), is_owner=is_owner)
    if not (is_owner and target.kind == "host"):
        reason = _("Save the Host program first.") if is_owner else _("Only the owner can change this.")
        return await _answer(request, form, 409 if is_owner else 403, findings=[Finding("failed", reason)])
    return await _answer(request, form, findings=await start_host(target, config.budgets()))


@require_POST
def appearance(request: HttpRequest) -> HttpResponse:
    """Language and theme belong to the browser, so they are cookies."""
    response = redirect(reverse("settings"))
    for field, cookie in (
        ("lang", django_settings.LANGUAGE_COOKIE_NAME),
        ("theme", preferences.THEME_COOKIE),
    ):
        if (value := request.POST.get(field, "")) in ("en", "zh-hans", "light", "dark"):
            response.set_cookie(cookie, value, max_age=_YEAR, samesite="Lax")
        else:
            response.delete_cookie(cookie)
    return response


async def _posted(request: HttpRequest, key: str) -> SectionForm:
    return SectionForm(_section(key), request.POST, is_owner=callers.is_owner(request))


def _section(key: str) -> options.Section:
    for section in options.sections():
        if section.key == key:
            return section
    raise Http404


async def _answer(request: HttpRequest, form: SectionForm, status: int = 200, **result: Any) -> HttpResponse:
    result["posted"] = form
    if rendering.is_fragment(request):
        return await rendering.render(request, "pages/settings_section.html", {"form": form, **result}, status)
    return await _page(request, form.is_owner, status, **result)


async def _page(request: HttpRequest, is_owner: bool, status: int = 200, **result: Any) -> HttpResponse:
    posted = result.get("posted")
    forms = [
        posted if posted and posted.section is section else SectionForm(section, is_owner=is_owner)
        for section in options.sections()
    ]
    context = await db.read(devices.context_of, request) | {
        "forms": [each for each in forms if not each.section.is_for_rabi_or_dsh],
        "outside_forms": [each for each in forms if each.section.is_for_rabi_or_dsh],
        "has_rabi_or_dsh": config.target().relays_sessions or await db.read(dsh.has_bridges),
        "hosts": await db.read(connecting.findings) if is_owner else None,
        "chosen_language": request.COOKIES.get(django_settings.LANGUAGE_COOKIE_NAME, ""),
        "version": __version__,
    }
    return await rendering.render(request, "pages/settings.html", context | result, status)
