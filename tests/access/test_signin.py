from datetime import timedelta

import pytest
from django.utils import timezone
from websockets.exceptions import InvalidStatus

from rabisite.access import signin
from rabisite.access.models import SignInLink
from tests.support.reaching import client_of
from tests.support.waiting import until


def test_a_link_signs_the_owner_in_once(builtin):
    link = builtin.new_link()
    with (
        client_of(builtin.origin, follow_redirects=True) as first,
        client_of(builtin.origin, follow_redirects=True) as second,
    ):
        assert first.get(link).url == builtin.origin + "/"
        assert second.get(link).status_code == 403
        assert [each.get(builtin.origin + "/admin/").url.path for each in (first, second)] == [
            "/admin/",
            "/admin/login/",
        ]
        assert [name for name in first.cookies if not name.startswith("rabisite_")] == []
        first.post(builtin.origin + "/sign-out/")
        assert first.get(builtin.origin + "/admin/").url.path == "/admin/login/"


@pytest.mark.django_db
def test_a_link_expires_and_its_token_is_not_stored():
    token = signin.new_link().partition("token=")[2]
    assert token not in str(SignInLink.objects.values())
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert signin.redeem(token) is None


def test_with_sign_in_required_only_the_way_in_is_open(start_site):
    site = start_site(require_sign_in=True)
    closed = ["/", "/panel/", "/meta", "/api/personas", "/api/events", "/settings/", "/rabiroute/plan-statuses"]
    marked = {"X-Rabisite-Client": "manager", "Authorization": "Bearer guess"}
    assert {site.http.get(path).status_code for path in closed} == {401}
    assert site.http.get("/meta", headers=marked).status_code == 401
    assert site.http.get("/", headers={"Accept": "text/html"}).headers["location"] == "/sign-in/"
    assert {site.http.get(path).status_code for path in ("/healthz", "/sign-in/", "/static/runtime/theme.css")} == {200}
    with pytest.raises(InvalidStatus), site.socket():
        pass
    assert site.owner.post("/sample/").status_code == 302
    until(lambda: site.owner.get("/rabiroute/plan-statuses").json()["data"]["entries"])
