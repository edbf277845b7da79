"""Passwords, roles, tokens, and who is recorded."""

import itertools
import json

import pytest
from django.contrib.auth.models import User
from websockets.exceptions import ConnectionClosed

from tests.support import databases
from tests.support.agent import Agent, session_id
from tests.support.bridge import Bridge, report
from tests.support.commands import call_command
from tests.support.html import Html
from tests.support.reaching import client_of
from tests.support.routes import bearer
from tests.support.rules import Rules
from tests.support.waiting import until

PASSWORD = "correct 马 battery"


def give_password(site, name):
    site.call(User.objects.create_user, name, password=PASSWORD)


def acts(site, who):
    return databases.sql(site.folder, "SELECT kind, subject, detail FROM access_act WHERE who = ? ORDER BY id", who)


@pytest.mark.usefixtures("with_sample")
def test_a_password_leads_back_to_the_page_that_was_asked_for_and_nowhere_else(locked):
    give_password(locked, "Ana")
    with client_of(locked.origin, follow_redirects=True, headers={"Accept": "text/html"}) as browser:
        action = Html(browser.get("/panel/?sessionId=sample-orders")).form("#with-password")[0]
        wrong = Html(browser.post(action, data={"username": "Ana", "password": "no"}))
        assert (wrong.status, wrong.form("#with-password")[1]["username"]) == (403, ["Ana"])
        right = browser.post(action, data={"username": " Ａｎａ ", "password": PASSWORD})
        assert (right.url.raw_path, Html(right).text("#read-only")) == (
            b"/panel/?sessionId=sample-orders",
            "You can read here, but not change.",
        )
        for elsewhere in ("//example.org/", "https://example.org/", "/\\example.org"):
            assert (
                browser.post(
                    "/sign-in/", params={"next": elsewhere}, data={"username": "Ana", "password": PASSWORD}
                ).url
                == locked.origin + "/"
            )


@pytest.mark.parametrize("path", ["/sign-in/", "/admin/login/"])
def test_five_wrong_passwords_lock_that_name_however_it_is_spelt_and_a_link_still_works(locked, path):
    give_password(locked, name := f"bo{len(path)}")
    with client_of(locked.origin) as browser:

        def attempt(name, password):
            fields = Html(browser.get(path)).form("#with-password, #login-form")[1]
            return browser.post(path, data=fields | {"username": name, "password": password}).status_code

        statuses = [attempt(each, "no") for each in (name, name.upper(), f" {name}", name.title(), name)]
        assert (429 in statuses[:4], statuses[4], attempt(name, PASSWORD)) == (False, 429, 429)
        assert attempt("someone-else", "no") != 429
        link = call_command(locked.folder, "login", "--user", name).stdout
        assert browser.post("/sign-in/", data={"token": link}).status_code == 302
        assert browser.get("/").status_code == 200


@pytest.mark.usefixtures("with_sample")
def test_an_approval_records_who_gave_it_and_a_viewer_gives_none(locked):
    operator, viewer = locked.people["operator"], locked.people["viewer"]
    assert viewer.submit(viewer.drawn("sample-orders"), "#ask form", verdict="approved").status == 403
    assert acts(locked, "viewer-person") == []
    assert operator.submit(operator.drawn("sample-orders"), "#ask form", verdict="approved").status == 200
    assert [(kind, detail) for kind, _plan, detail in acts(locked, "operator-person")][-1:] == [("answer", "approved")]
    until(lambda: "operator-person" in viewer.drawn("sample-orders").texts("#feedback strong"))
    assert "You" in operator.drawn("sample-orders").texts("#feedback strong")


@pytest.mark.usefixtures("with_sample")
def test_a_rule_change_records_who_made_it_and_what_was_saved(locked):
    admin, place = locked.people["admin"], "/home/you/orchard-shop"
    [(role_id,)] = databases.sql(locked.folder, "SELECT role_id FROM builtin_persona WHERE is_sample")
    refused = Rules(locked.people["operator"], place, role_id).ask("settings", {"policy": {}, "revision": 0})
    assert refused.status_code == 403
    assert Rules(locked.people["viewer"], place, role_id).check()
    Rules(admin, place, role_id).save({"执行中": {"prompt": "First."}})
    [(pk,)] = databases.sql(locked.folder, "SELECT id FROM plans_policy")
    address = f"/admin/plans/policy/{pk}/change/"
    admin.http.post(address, data=admin.page(address).form("#policy_form")[1] | {"rules-0-prompt": "Second."})
    assert [json.loads(each[2])["rules"]["执行中"]["prompt"] for each in acts(locked, "admin-person")] == [
        "First.",
        "Second.",
    ]


def test_a_token_has_a_role_is_recorded_and_is_stored_only_as_a_digest(locked):
    reader, writer = locked.new_token("reader", "VIEWER"), locked.new_token("ｃｉ")
    assert writer not in str(databases.sql(locked.folder, "SELECT * FROM access_token"))
    with Agent(locked.origin) as agent:
        agent.http.headers.update(bearer(writer))
        plan_id = agent.create()
        assert agent.say(plan_id, kind="guidance", text="Go.").status_code == 202
        agent.http.headers.update(bearer(reader))
        assert (agent.read(plan_id)["id"], agent.patch(plan_id, title="No").status_code) == (plan_id, 403)
    assert acts(locked, "ci (token)") == [("comment", f"{agent.persona} / {plan_id}", "")]
    assert "already" in call_command(locked.folder, "token", "CI").stderr


def test_revoking_ends_requests_at_once_and_open_sockets_soon(locked):
    token = locked.new_token("laptop")
    host = Bridge(locked, token, report(session_id()))
    with locked.socket(bearer(token)) as socket:
        assert locked.http.get("/meta", headers=bearer(token)).status_code == 200
        assert call_command(locked.folder, "token", " Laptop", "--revoke").returncode == 0
        assert locked.http.get("/meta", headers=bearer(token)).status_code == 401
        with pytest.raises(ConnectionClosed):
            for _message in range(10):
                socket.recv(60)
    assert host.closed_with() >= 4000
    host.close()


@pytest.mark.parametrize("path", ["/rabiroute/plan-events", "/api/events"])
def test_revoking_ends_a_stream_of_events(builtin, path):
    token = builtin.new_token("reader")
    with builtin.http.stream("GET", path, headers=bearer(token), timeout=60) as stream:
        lines = stream.iter_lines()
        assert next(lines) == "retry: 3000"
        call_command(builtin.folder, "token", "reader", "--revoke").check_returncode()
        assert len(list(itertools.islice(lines, 50))) < 50


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["login", "--user", "nobody"], "Add --role"),
        (["login", "--user", "two words", "--role", "viewer"], "valid username"),
        (["token", " "], "1 to 100"),
        (["token", "never made", "--revoke"], "no such token"),
    ],
)
def test_a_mistake_is_named(locked, arguments, cause):
    done = call_command(locked.folder, *arguments)
    assert (done.returncode, cause in done.stderr, "Traceback" in done.stderr) == (1, True, False)


@pytest.mark.parametrize("path", ["/sign-in/", "/admin/login/"])
def test_a_member_of_admins_opens_admin_with_a_name_in_any_letter_case(locked, path):
    give_password(locked, name := f"Éva{len(path)}")
    member = "SELECT u.id, g.id FROM auth_user u, auth_group g WHERE u.username = ? AND g.name = 'Admins'"
    databases.sql(locked.folder, f"INSERT INTO auth_user_groups (user_id, group_id) {member}", name)
    with client_of(locked.origin) as browser:
        fields = Html(browser.get(path)).form("#with-password, #login-form")[1]
        assert browser.post(path, data=fields | {"username": name.swapcase(), "password": PASSWORD}).status_code == 302
        assert browser.get("/admin/plans/policy/").status_code == 200
