"""The whole URL configuration, walked. A new route is closed until it is named here."""

import re

import pytest
from django.urls import URLResolver, get_resolver, resolve
from django.utils.regex_helper import normalize
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from rabisite import asgi
from tests.support.bridge import Bridge

OPEN = {"/healthz", "/sign-in/", "/admin/login/"}
VIEWERS_MAY_POST = {"/sign-out/", "/settings/appearance/", "/recap/presence/"}
VIEWERS_MAY_POST |= {"/rabiroute/speech", "/rabiroute/speech/pieces"}
ONLY_ADMINS_POST = {"/advance/settings/", "/rabiroute/plan-advance", "/sample/"}
ONLY_ADMINS_POST |= {"/settings/", "/settings/test/", "/settings/start-rabi/", "/settings/1/"}


def walk(patterns, above="/"):
    for each in patterns:
        path = above + re.sub(r"%\(\w+\)s", "1", normalize(each.pattern.regex.pattern)[0][0])
        yield from walk(each.url_patterns, path) if isinstance(each, URLResolver) else [path]


PATHS = sorted({*walk(get_resolver().url_patterns), *asgi.HTTP_ROUTES})
OUTSIDE_ADMIN = {path for path in PATHS if not path.startswith("/admin/")} - OPEN


def ask(site, method, path):
    with site.http.stream(method, path, json={}, headers={"Origin": site.origin}) as response:
        return response.status_code, "" if response.is_success else response.read().decode()


def test_the_walk_finds_real_routes_of_every_kind():
    assert {"/", "/panel/answer/", "/admin/plans/policy/1/change/", "/api/roles/1/plans/1", "/api/events"} < set(PATHS)
    assert all(resolve(path) for path in set(PATHS) - set(asgi.HTTP_ROUTES))


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_no_route_serves_a_stranger(locked, method):
    answers = {path: ask(locked, method, path)[0] for path in PATHS}
    # A route with a screen of its own refuses a wrong method first.
    unguarded = {
        path for path, status in answers.items() if status != 401 and (status, path in asgi.SCREENS) != (405, True)
    }
    assert unguarded == OPEN


@pytest.mark.parametrize("path", sorted(set(asgi.SOCKET_ROUTES) - {"/ws/bridge/"}))
def test_no_socket_serves_a_stranger(locked, path):
    with pytest.raises(InvalidStatus), connect(locked.origin.replace("http", "ws") + path, proxy=None):
        pass


def test_the_bridges_socket_takes_no_guess_and_no_viewers_token(locked):
    for token in ("guess", locked.new_token("only reads", "viewer")):
        bridge = Bridge(locked, token)
        assert (bridge.closed_with() >= 4000, bridge.boards) == (True, {})
        bridge.close()


def test_a_viewer_may_post_only_where_nothing_changes_for_others(locked):
    refusals = ("You can read here", "Only an admin")
    answers = {path: ask(locked.people["viewer"], "POST", path) for path in OUTSIDE_ADMIN - VIEWERS_MAY_POST}
    assert [
        path for path, (status, text) in answers.items() if status != 403 or not any(map(text.count, refusals))
    ] == []
    assert locked.people["viewer"].http.post("/settings/appearance/", data={"theme": ""}).status_code == 302


def test_an_operator_is_kept_from_rules_and_settings_and_nothing_else(locked):
    paths = OUTSIDE_ADMIN - {"/sign-out/"}
    assert {
        path for path in paths if "Only an admin" in ask(locked.people["operator"], "POST", path)[1]
    } == ONLY_ADMINS_POST


@pytest.mark.parametrize(
    ("role", "shown"),
    [
        ("viewer", set()),
        ("operator", set()),
        ("admin", {"plans/policy", "plans/rule", "plans/receipt", "access/act", "agent/requiredpersona"}),
    ],
)
def test_admin_opens_rules_to_admins_and_the_rest_to_the_owner(locked, role, shown):
    lists = [path for path in PATHS if re.fullmatch(r"/admin/[a-z]+/[a-z]+/", path)]
    assert {path[7:-1] for path in lists if locked.people[role].http.get(path).status_code == 200} == shown
    assert {locked.owner.get(path).status_code for path in lists} == {200}
