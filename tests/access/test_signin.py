from datetime import timedelta

import pytest
from django.utils import timezone
from websockets.exceptions import InvalidStatus

from rabisite.access import policy, signin
from rabisite.access.models import SignInLink
from tests.support import databases
from tests.support.reaching import client_of
from tests.support.routes import bearer
from tests.support.waiting import let_pass, until

DAY = 24 * 3600


def test_a_link_signs_the_owner_in_once(builtin):
    link = builtin.new_link()
    with (
        client_of(builtin.origin, follow_redirects=True) as first,
        client_of(builtin.origin, follow_redirects=True) as second,
    ):
        assert first.get(link).url == builtin.origin + "/"
        assert second.get(link).status_code == 403
        assert [each.get("/admin/").status_code for each in (first, second)] == [200, 401]
        assert [name for name in first.cookies if not name.startswith("rabisite_")] == []
        first.post(builtin.origin + "/sign-out/")
        assert first.get("/admin/").status_code == 401


@pytest.mark.django_db
def test_a_link_expires_and_its_token_is_not_stored():
    token = signin.new_link().partition("token=")[2]
    assert token not in str(SignInLink.objects.values())
    SignInLink.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    assert signin.redeem(token) is None


def test_a_sign_in_is_renewed_by_use(builtin):
    owner = builtin.owner
    databases.set_back(builtin.folder, "django_session", "expire_date", 89 * DAY)
    assert f"Max-Age={90 * DAY}" in owner.get("/").headers["set-cookie"]
    assert "set-cookie" not in owner.get("/").headers
    let_pass(1)
    databases.set_back(builtin.folder, "django_session", "expire_date", 89 * DAY)
    assert owner.get("/").status_code == 200
    databases.set_back(builtin.folder, "django_session", "expire_date", 2 * DAY)
    assert owner.get("/").status_code == 401


def test_a_stranger_is_told_the_way_in(builtin):
    message = builtin.stranger.get("/meta").json()["message"]
    for step in ("`rabisite token NAME`", "Authorization: Bearer", "docs/changelog.md"):
        assert step in message
    assert builtin.as_stranger().page("/sign-in/").text("#way-in code") == "rabisite login"


def test_by_default_only_the_way_in_is_open(start_site):
    site = start_site().as_stranger()
    closed = ["/", "/panel/", "/meta", "/api/personas", "/api/events", "/settings/", "/rabiroute/plan-statuses"]
    marked = {"X-Rabisite-Client": "manager", "Authorization": "Bearer guess"}
    assert {site.http.get(path).status_code for path in closed} == {401}
    assert site.http.get("/meta", headers=marked).status_code == 401
    assert site.http.get("/", headers={"Accept": "text/html"}).headers["location"] == "/sign-in/"
    assert {site.http.get(path).status_code for path in ("/healthz", "/sign-in/", "/static/runtime/theme.css")} == {200}
    with pytest.raises(InvalidStatus), site.socket({}):
        pass
    assert site.owner.post("/sample/").status_code == 302
    until(lambda: site.owner.get("/rabiroute/plan-statuses").json()["data"]["entries"])


def test_what_a_page_knows_the_site_by_admits_nobody(builtin):
    digest = builtin.page("/").attribute("meta[name=proof-digest]", "content")
    for token in (digest, builtin.call(policy.page_token)):
        assert builtin.stranger.get("/", headers=bearer(token)).status_code == 401
    assert digest not in builtin.stranger.get("/sign-in/").text
