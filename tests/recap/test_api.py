"""The reference plugin's route, its settings and its files."""

import json
from urllib.parse import quote

import pytest

from recap import api, config
from tests.support.commands import call_command
from tests.support.recaps import API, RECAP
from tests.support.waiting import until

PRESENT = {"presence": "active", "clientId": "a"}


@pytest.mark.parametrize(
    ("method", "query", "status", "error"),
    [
        ("GET", {"sessionId": ""}, 400, "sessionId is required"),
        ("GET", {"sessionId": "x" * 257}, 400, "sessionId is required"),
        ("POST", {"sessionId": "nobody"}, 404, "session not found"),
        ("POST", {"presence": "here"}, 400, "presence must be active or away"),
        ("POST", PRESENT | {"clientId": "a b"}, 400, "clientId is required"),
        ("POST", PRESENT | {"seq": -1}, 400, "seq must be a non-negative integer"),
        ("POST", PRESENT | {"seq": 2**53}, 400, "seq must be a non-negative integer"),
    ],
)
def test_it_names_a_mistake_as_the_plugin_does(desk, method, query, status, error):
    query = {"sessionId": "s"} | query
    response = desk.site.http.request(method, API, params=query, headers={"Origin": desk.site.origin})
    assert (response.status_code, response.json()) == (status, {"error": error})


def test_it_has_the_plugins_shapes(desk):
    http = desk.site.http
    read = http.get(API, params={"sessionId": "no\0body"})
    assert read.json() == {"recap": None, "manualRequestTimeoutMs": 70_000}
    assert (http.head(API, params={"sessionId": "s"}).content, desk.post("s", **PRESENT).status_code) == (b"", 204)
    assert desk.post(desk.session(), action="generate").json() == {"ok": True}
    refused = http.put(API, headers={"Origin": "http://example.test"})
    assert (refused.status_code, refused.headers["Allow"], refused.content) == (405, "GET, HEAD, POST", b"")
    for response in (read, refused):
        assert (response.headers["Cache-Control"], response.headers["X-Content-Type-Options"]) == (
            "no-store",
            "nosniff",
        )
        assert "Access-Control-Allow-Origin" not in response.headers
    assert http.get(API, params={"sessionId": "s"}, headers={"X-Rabisite-Client": "agent"}).status_code == 403


def test_no_other_origin_or_host_starts_a_recap(desk):
    its, own = desk.session(), desk.site.origin
    others = [{}, {"Origin": "null"}, {"Origin": own.replace("http", "https")}, {"Origin": "http://127.0.0.1:1"}]
    others += [{"Host": name, "Origin": f"http://{name}"} for name in ("localhost.example.test", "127.0.0.2")]
    for headers in [*others, {"Origin": own, "Sec-Fetch-Site": "cross-site"}]:
        response = desk.site.http.post(API, params={"sessionId": its, "action": "generate"}, headers=headers)
        assert (response.status_code, response.json()) == (403, {"error": "forbidden origin"})
    assert desk.calls() == []


@pytest.mark.parametrize(("peer", "is_admitted"), [("::ffff:127.0.0.1", True), ("::1", True), ("192.0.2.7", False)])
def test_only_this_machine_is_admitted(peer, is_admitted):
    scope = {"method": "GET", "client": [peer, 1], "headers": [(b"host", b"LocalHost:8791")]}
    assert (api.screen(scope) is None) == is_admitted


@pytest.mark.parametrize(
    ("typed", "clean"),
    [
        (" １２７.０.０.１：８０８０ ", "http://127.0.0.1:8080/v1"),
        ('"HTTPS://Models.example/api/V4/chat/completions/"', "https://models.example/api/V4"),
    ],
)
def test_an_endpoint_is_read_as_people_paste_it(typed, clean):
    assert config.ENDPOINT.parse(typed) == clean


def test_the_model_is_the_owners_to_set_and_its_key_is_never_shown(wired):
    def save(client, **values):
        return client.post("/settings/recap-model/", data=values)

    assert save(wired.http, recap_endpoint="127.0.0.1:1").status_code == 403
    assert "a provider and a model together" in save(wired.owner, recap_provider="p").text
    assert "from 0 to 2" in save(wired.owner, recap_temperature="2.1").text
    wired.set("recap-model", recap_api_key="Bearer sk-secret")
    pages = [wired.page(path, as_owner=True) for path in ("/settings/", "/admin/runtime/setting/")]
    assert [page for page in pages if "sk-secret" in page.source] == []
    assert pages[0].attribute("[name=recap_api_key]", "value") == "********"


def test_the_key_survives_saving_the_form_again(desk, model):
    heard, respond = [], model._server.respond
    model._server.respond = lambda request: heard.append(request.headers["Authorization"]) or respond(request)
    for key in ("sk-secret", "********", ""):
        desk.site.set("recap-model", recap_api_key=key)
        desk.generate(desk.session())
    assert heard == ["Bearer sk-secret", "Bearer sk-secret", None]


def test_it_imports_the_plugins_files(desk, tmp_path):
    its, moved = desk.session(id="a/b c+会"), desk.session()
    sidecar = {"text": f" {RECAP}", "at": 1_760_000_000_123, "turnSeq": desk.host.sessions[its]["ending"]["seq"]}
    files = {
        f"{quote(its, safe='+')}.json": sidecar,
        f"{moved}.json": sidecar,
        "later.json": sidecar,
        "x.json.tmp": sidecar,
    }
    files |= {"blank.json": sidecar | {"text": " "}, "long.json": sidecar | {"text": "🎉" * 1001}}
    files |= {"negative.json": sidecar | {"turnSeq": -1}, "timeless.json": sidecar | {"at": float("nan")}}
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content) + "\r\n", encoding="utf-8-sig")
    (tmp_path / "cut.json").write_bytes(b'{"text": "A')
    said = call_command(desk.site.folder, "import-recaps", f'"{tmp_path}"').stdout.splitlines()
    assert (len(said), said[-1]) == (6, "Recaps imported: 2. Outdated or already here: 1.")
    assert (desk.recap(its), desk.recap(moved)) == (sidecar | {"text": RECAP}, None)
    assert "imported: 0." in call_command(desk.site.folder, "import-recaps", tmp_path).stdout
    desk.host.change("later", ending=desk.host.sessions[its]["ending"])
    assert until(lambda: desk.recap("later"))["text"] == RECAP
    assert "Cannot read" in call_command(desk.site.folder, "import-recaps", tmp_path / "none").stderr
