import socket

import httpx
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from rabisite.access.policy import Exposure
from tests.support.reaching import AS_ADMIN

PATHS = ["/", "/panel/", "/healthz", "/meta", "/admin/", "/rabiroute/plan-statuses", "/static/service-worker.js"]
MIB = 2**20


def foreign_origins(site):
    port = httpx.URL(site.origin).port
    return [
        "http://evil.example",
        "null",
        "http://127.0.0.1:3080",
        f"https://127.0.0.1:{port}",
        f"http://localhost:{port}",
    ]


@pytest.mark.parametrize("host", ["evil.example", "127.0.0.1.evil.example", "localhost@evil.example", "", "10.0.0.1"])
def test_it_refuses_a_forged_host_everywhere(builtin, host):
    assert {builtin.http.get(path, headers={"Host": host}).status_code for path in PATHS} == {400}


@pytest.mark.quick
def test_it_refuses_a_foreign_origin_everywhere(builtin):
    asked = [(path, {"Origin": origin}) for path in PATHS for origin in foreign_origins(builtin)]
    assert {builtin.http.get(path, headers=headers).status_code for path, headers in asked} == {403}


@pytest.mark.served
def test_it_refuses_both_on_the_socket(builtin):
    for origin in foreign_origins(builtin):
        with pytest.raises(InvalidStatus, match="403"), builtin.socket({"Origin": origin} | AS_ADMIN):
            pass
    url = httpx.URL(builtin.origin)
    with socket.create_connection((url.host, url.port)) as raw, pytest.raises(InvalidStatus, match="403"):
        connect("ws://evil.example/ws/events/", sock=raw).close()
    with builtin.socket({"Origin": builtin.origin} | AS_ADMIN) as own:
        assert own.response.status_code == 101


@pytest.mark.parametrize(
    ("fetch_site", "status"), [("cross-site", 403), ("same-site", 403), ("same-origin", 422), (None, 422)]
)
def test_it_judges_a_write_by_where_it_came_from(builtin, fetch_site, status):
    headers = {"Sec-Fetch-Site": fetch_site} if fetch_site else {}
    assert builtin.http.post("/panel/comment/", headers=headers).status_code == status
    assert builtin.http.get("/panel/", headers=headers).status_code == 200


def test_a_manager_client_reaches_only_the_managers_routes(builtin):
    reached = [path for path in PATHS if builtin.http.get(path, headers={"X-Rabisite-Client": "x"}).status_code != 403]
    assert reached == ["/meta"]


@pytest.mark.parametrize("path", [*PATHS, "/nowhere"])
def test_every_answer_has_the_policy_and_no_cors(builtin, path):
    headers = builtin.http.get(path).headers
    assert "frame-ancestors 'self' http://127.0.0.1:3080 http://localhost:3080" in headers["content-security-policy"]
    assert "unsafe" not in headers["content-security-policy"]
    assert headers["x-content-type-options"] == "nosniff"
    assert [name for name in headers if name.startswith("access-control")] == []


@pytest.mark.parametrize(("path", "limit"), [("/settings/cache/", 1), ("/api/roles/r/plans", 36)])
@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.served
def test_it_refuses_a_body_over_the_limit(builtin, path, limit, chunked):
    parts = [b"x" * MIB] * (limit + 2)
    response = builtin.http.post(path, content=iter(parts) if chunked else b"".join(parts))
    assert (response.status_code, f"{limit} MiB" in response.json()["message"]) == (413, True)


@pytest.mark.parametrize(("size", "is_refused"), [(MIB, False), (MIB + 1, True)])
def test_the_limit_of_a_body_is_exact(builtin, size, is_refused):
    response = builtin.http.post("/settings/cache/", content=b"x" * size)
    assert (response.status_code == 413) == is_refused


GBK = "批准".encode("gbk")
MULTIPART = b'--b\r\nContent-Disposition: form-data; name="text"\r\n\r\n%s\r\n--b--\r\n'


@pytest.mark.parametrize(
    ("path", "content_type", "body"),
    [
        ("/panel/comment/", "application/x-www-form-urlencoded", b"text=%C5%FA%D7%BC"),
        ("/panel/comment/", "application/x-www-form-urlencoded; charset=gbk", b"text=x"),
        ("/panel/comment/", "multipart/form-data; boundary=b", MULTIPART % GBK),
        ("/api/roles/r/plans", "application/json", b'{"title": "%s"}' % GBK),
        ("/api/roles/r/plans", "application/json", '{"title": "x"}'.encode("utf-16")),
    ],
)
def test_it_refuses_a_body_that_is_not_utf8(builtin, path, content_type, body):
    response = builtin.http.post(path, content=body, headers={"Content-Type": content_type, "Idempotency-Key": "k"})
    assert (response.status_code, "not UTF-8" in response.text) == (400, True)


def test_a_replacement_mark_that_was_really_typed_is_text(builtin):
    headers = {"Content-Type": "multipart/form-data; boundary=b"}
    assert builtin.http.post("/panel/comment/", content=MULTIPART % "�".encode(), headers=headers).status_code == 422


@pytest.mark.parametrize(
    ("exposure", "host", "origin"),
    [
        (Exposure(), "LocalHost:8791", "http://localhost:8791"),
        (Exposure(), "[::1]:8791", "http://[::1]:8791"),
        (Exposure(), "192.0.2.1:8791", None),
        (Exposure(host="0.0.0.0"), "192.0.2.1:8791", "http://192.0.2.1:8791"),
        (Exposure(host="0.0.0.0"), "evil.example", None),
        (Exposure(public_origin="https://plans.example"), "plans.example", "https://plans.example"),
    ],
)
def test_which_names_the_site_has(exposure, host, origin):
    assert exposure.origin_of(host) == origin
