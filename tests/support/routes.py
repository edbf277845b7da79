"""Every path that the site has, and asking one."""

import re

from django.urls import URLResolver, get_resolver
from django.utils.regex_helper import normalize

from rabisite.builtin import events

OPEN = {"/healthz", "/sign-in/", "/admin/login/", "/agent/proof"}


def walk(patterns, above="/"):
    for each in patterns:
        path = above + re.sub(r"%\(\w+\)s", "1", normalize(each.pattern.regex.pattern)[0][0])
        yield from walk(each.url_patterns, path) if isinstance(each, URLResolver) else [path]


PATHS = sorted({*walk(get_resolver().url_patterns), events.PATH})


def ask(site, method, path):
    with site.http.stream(method, path, json={}, headers={"Origin": site.origin}) as response:
        return response.status_code, "" if response.is_success else response.read().decode()


def bearer(token):
    return {"Authorization": f"Bearer {token}"}
