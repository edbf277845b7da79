import pytest

from recap.config import ENDPOINT
from tests.support.host import write_host
from tests.support.html import Html
from tests.support.standin import failure
from tests.support.waiting import until
from tests.support.wire_server import Response


def post(client, section, **values):
    return Html(client.post(f"/settings/{section}/", data=values, headers={"HX-Request": "true"}))


@pytest.mark.quick
def test_the_owner_changes_the_manager_without_a_restart(site, rabi):
    rabi.put("p", "s")
    saved = post(site.owner, "connection", manager="address", manager_url=f" {rabi.origin[7:]}/ ")
    assert (saved.text(".saved"), saved.attribute("[name=manager_url]", "value")) == ("Saved", rabi.origin)
    until(lambda: site.resolve("s")["reason"] == "bound")


@pytest.mark.parametrize(
    ("section", "name", "typed", "cause"),
    [
        ("connection", "manager_url", "127.0.0.1:8790/api", "must not have a path"),
        ("connection", "manager_url", "me:pw@127.0.0.1", "user name or password"),
        ("connection", "manager_url", "ht tp://x", "no spaces"),
        ("connection", "manager_url", "", "Enter the Manager's address"),
        ("budgets", "request_timeout_ms", "999", "from 1000 to 120000"),
        ("cache", "scan_max_pages", "1e3", "whole number"),
        ("embedding", "frame_origins", "*", "not an address"),
    ],
)
def test_a_bad_value_is_refused_with_the_reason_and_stays_in_the_form(site, section, name, typed, cause):
    refused = post(site.owner, section, manager="address", **{name: typed})
    assert (refused.status, cause in refused.text(".errorlist")) == (422, True)
    assert (refused.attribute(f"[name={name}]", "value") or "") == typed
    assert site.http.get("/meta").status_code == 200


def test_only_the_owner_may_name_an_address_or_a_program(site, rabi, tmp_path):
    program = write_host(tmp_path, "")
    for values in ({"manager": "address", "manager_url": rabi.origin}, {"manager": "host", "host_executable": program}):
        assert post(site.http, "connection", **values).status == 403
        assert site.origin in post(site.http, "test", **values).text("#findings")
    assert post(site.http, "embedding", frame_origins="http://evil.example").status == 403
    assert (rabi.requests, (program.parent / "calls").exists()) == ([], False)
    assert post(site.http, "budgets", read_timeout_ms="５０００").attribute("[name=read_timeout_ms]", "value") == "5000"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (None, "Changes arrive as events"),
        (Response(b"<html>"), "a web page"),
        (Response({"hello": 1}), "not a RabiRoute Manager"),
        (Response(status=301), "redirect"),
        (failure(401, "WEBGUI_TOKEN_REQUIRED"), "HTTP 401: WEBGUI_TOKEN_REQUIRED"),
    ],
)
def test_the_connection_test_names_the_cause_and_saves_nothing(site, rabi, answer, cause):
    rabi.fault = lambda request: answer
    assert cause in post(site.owner, "test", manager="address", manager_url=rabi.origin).text("#findings")
    assert site.http.get("/meta").status_code == 200


def test_a_new_host_origin_may_frame_the_site_at_once(start_site):
    site = start_site()
    post(site.owner, "embedding", frame_origins="localhost:4000")
    assert (
        site.http.get("/").headers["content-security-policy"].endswith("frame-ancestors 'self' http://localhost:4000")
    )


@pytest.mark.parametrize(("accepted", "language"), [("zh-TW,zh;q=0.9", "zh-hans"), ("de,en;q=0.5", "en"), ("", "en")])
def test_the_language_follows_the_browser(builtin, accepted, language):
    assert (
        Html(builtin.http.get("/settings/", headers={"Accept-Language": accepted})).attribute("html", "lang")
        == language
    )


@pytest.mark.parametrize("zone", ["../../etc/passwd", "Mars%2FOlympus", "", "Asia"])
def test_a_bad_zone_cookie_is_ignored(builtin, zone):
    assert builtin.http.get("/", headers={"Cookie": f"rabisite_zone={zone}"}).status_code == 200


def test_a_tab_opened_earlier_changes_only_its_own_and_sees_a_conflict(site):
    earlier = site.page("/settings/")
    site.configure(request_timeout_ms=11_000, read_timeout_ms=5000)
    warned = site.submit(earlier, "#form-budgets", read_timeout_ms="6000", host_timeout_ms="700")
    assert warned.status == 409
    assert warned.texts(".sides > *") == ["One read (ms)", "Theirs 5000", "Yours 6000"]
    saved = site.submit(warned, "#form-budgets")
    assert [each["value"] for each in saved.all("[inputmode]")] == ["11000", "6000", "700"]


@pytest.mark.parametrize("name", ["127.0.0.1", "localhost"])
@pytest.mark.served
def test_the_sites_own_address_fails_the_test(site, name):
    typed = site.origin.replace("127.0.0.1", name)
    assert "own address" in post(site.owner, "test", manager="address", manager_url=typed).text("#findings")


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("api.example.org", "https://api.example.org/v1"),
        ("192.168.1.9:8080/v1", "https://192.168.1.9:8080/v1"),
        ("http://192.168.1.9:8080", "http://192.168.1.9:8080/v1"),
        ("LocalHost:11434", "http://localhost:11434/v1"),
        ("[::1]:8080", "http://[::1]:8080/v1"),
    ],
)
def test_a_recap_endpoint_without_a_scheme_is_https_beyond_loopback(typed, expected):
    assert ENDPOINT.parse(typed) == expected
