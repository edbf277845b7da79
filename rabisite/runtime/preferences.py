"""How one visitor wants pages drawn: language, theme, time zone, and whether they are embedded.

An iframe may get no cookies, so the query wins over them, and every link carries it along.
"""

import re
import zoneinfo
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote, urlencode

from django.conf import settings
from django.http import HttpRequest
from django.utils import translation
from django.utils.translation.trans_real import parse_accept_lang_header

THEME_COOKIE = "rabisite_theme"
ZONE_COOKIE = "rabisite_zone"

_CHINESE = re.compile("[\u4e00-\u9fff]")


@dataclass(frozen=True)
class Preferences:
    language: str
    theme: str  # "light", "dark", or empty to follow the system
    embed: bool
    carried: dict[str, str]

    def link(self, path: str, /, **query: Any) -> str:
        """`path` with `query`, less its empty values, and the choices that this page was opened with."""
        merged = {name: value for name, value in (self.carried | query).items() if value}
        return f"{path}?{urlencode(merged, doseq=True)}" if merged else path


def of(request: HttpRequest) -> Preferences:
    asked = {
        "embed": "1" if request.GET.get("embed", "").strip().lower() in ("1", "true", "yes") else "",
        "lang": language_of(request.GET.get("lang", "")),
        "theme": _theme(request.GET.get("theme", "")),
    }
    accepted = (tag for tag, _ in parse_accept_lang_header(request.headers.get("Accept-Language", "")))
    wishes = (asked["lang"], request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, ""), *accepted)
    return Preferences(
        language=next(filter(None, map(language_of, wishes)), settings.LANGUAGE_CODE),
        theme=asked["theme"] or _theme(request.COOKIES.get(THEME_COOKIE, "")),
        embed=bool(asked["embed"]),
        carried={name: value for name, value in asked.items() if value},
    )


def zone(request: HttpRequest) -> zoneinfo.ZoneInfo:
    try:
        return zoneinfo.ZoneInfo(unquote(request.COOKIES.get(ZONE_COOKIE, settings.TIME_ZONE)))
    except (zoneinfo.ZoneInfoNotFoundError, ValueError, OSError):
        return zoneinfo.ZoneInfo(settings.TIME_ZONE)


def context(request: HttpRequest) -> dict[str, Preferences]:
    return {"prefs": of(request)}


def language_of(tag: str) -> str:
    primary = tag.strip().lower().replace("_", "-").partition("-")[0]
    return {"en": "en", "zh": "zh-hans"}.get(primary, "")


def language_in(text: str) -> str:
    """A guess at the language of someone who wrote this."""
    return "zh-hans" if _CHINESE.search(text) else "en"


def in_both(text: Callable[[], str]) -> dict[str, str]:
    """A text in each language, for a reader who is not known yet."""
    found = {}
    for key, language in (("en", "en"), ("zh", "zh-hans")):
        with translation.override(language):
            found[key] = text()
    return found


def chosen(both: dict[str, str]) -> str:
    return both["zh" if translation.get_language() == "zh-hans" else "en"]


def _theme(word: str) -> str:
    word = word.strip().lower()
    return word if word in ("light", "dark") else ""
