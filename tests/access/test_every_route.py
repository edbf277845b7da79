"""The whole URL configuration, walked. A new route is closed until it is named here."""

import pytest
from django.urls import resolve
from websockets.exceptions import InvalidStatus

from rabisite import asgi
from tests.support.bridge import Bridge
from tests.support.reaching import socket_to
from tests.support.routes import OPEN, PATHS, ask

VIEWERS_MAY_POST = {"/sign-out/", "/settings/appearance/", "/recap/presence/"}
VIEWERS_MAY_POST |= {"/attention/", "/news/", "/away/dismiss/"}
VIEWERS_MAY_POST |= {"/rabiroute/speech", "/rabiroute/speech/pieces"}
ONLY_ADMINS_POST = {"/advance/settings/", "/rabiroute/plan-advance", "/sample/"}
ONLY_ADMINS_POST |= {"/settings/", "/settings/test/", "/settings/start-rabi/", "/settings/1/"}


OUTSIDE_ADMIN = {path for path in PATHS if not path.startswith("/admin/")} - OPEN


def test_the_walk_finds_real_routes_of_every_kind():
    assert {"/", "/panel/answer/", "/admin/plans/policy/1/change/", "/api/roles/1/plans/1", "/api/events"} < set(PATHS)
    assert all(resolve(path) for path in PATHS)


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
    with pytest.raises(InvalidStatus), socket_to(locked.origin, path):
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
