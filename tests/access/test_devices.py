"""Phones: signing one in, revoking it, and Web Push to a push service of the test's own."""

import base64
import json
import os
import ssl
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import http_ece
import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import ec
from playwright.sync_api import expect
from py_vapid import Vapid

from tests.support.agent import Agent
from tests.support.attending import look
from tests.support.bridge import report
from tests.support.hooked import Hooked
from tests.support.html import Html
from tests.support.reaching import client_of
from tests.support.site import QUICK
from tests.support.waiting import let_pass, quiet, until

ANDROID = "Mozilla/5.0 (Linux; Android 15) AppleWebKit/537.36 Chrome/140.0 Mobile Safari/537.36"


def encoded(data):
    return base64.urlsafe_b64encode(data).decode().rstrip("=")


class PushService(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        message = json.loads(http_ece.decrypt(body, private_key=server.key, auth_secret=server.secret))
        server.heard.append(message | {"headers": self.headers, "status": server.status, "path": self.path})
        self.send_response(server.heard[-1]["status"])
        self.end_headers()

    def log_message(self, *unused):
        pass


@pytest.fixture
def service(tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(tmp_path / "authority.pem"))
    with ThreadingHTTPServer(("127.0.0.1", 0), PushService) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.key, server.secret = ec.generate_private_key(ec.SECP256R1()), os.urandom(16)
        server.heard, server.status = [], 201
        point = server.key.public_key().public_bytes(
            serialization.Encoding.X962, serialization.PublicFormat.UncompressedPoint
        )
        keys = {"p256dh": encoded(point), "auth": encoded(server.secret)}
        server.subscription = {"endpoint": f"https://127.0.0.1:{server.server_port}/secret", "keys": keys}
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def post(client, do, **fields):
    return Html(client.post("/devices/", data={"do": do} | fields, headers={"HX-Request": "true"}))


def test_on_loopback_it_says_how_to_be_reached(builtin):
    page = builtin.page("/settings/", as_owner=True)
    assert len(page.all(".reach li")) == 3
    assert post(builtin.owner, "code").status == 422
    assert post(builtin.http, "revoke", device="any").status == 403


def test_there_is_a_code_for_the_public_address_and_revoking_signs_a_phone_out(start_site):
    site = start_site(public_url="https://rabi.example")
    code = post(site.owner, "code")
    assert code.all(".qr svg path")
    assert "https://rabi.example" in code.text("p")
    assert "token" not in code.source
    with client_of(site.origin) as phone:
        phone.post("/sign-in/", data={"token": site.new_link()}, headers={"User-Agent": ANDROID})
        listed = site.page("/settings/", as_owner=True)
        assert listed.texts(".devices li")[0].startswith("Chrome · Android")
        assert phone.cookies["rabisite_session"] not in listed.source
        device = listed.attribute("[name=device]", "value")
        other = site.signed_in("ann", "operator")
        assert "Android" not in post(other.http, "revoke", device=device).source
        assert phone.get("/usage/").status_code == 200
        assert "Android" not in post(site.owner, "revoke", device=device).source
        assert phone.get("/usage/").status_code == 401


def test_a_request_is_pushed_once_encrypted_and_only_after_someone_has_asked(service, start_site):
    site = start_site(**QUICK)
    with Agent(site.origin) as agent:
        agent.create("earlier", gated=True)
        until(lambda: site.page("/").all("[data-need=approval]"))
        site.owner.post("/devices/?lang=zh", data={"do": "subscribe", "subscription": json.dumps(service.subscription)})
        assert quiet(lambda: len(service.heard), 2) == 0
        service.status = 503
        plan_id = agent.create("s", gated=True, title="修复 <b>")
        until(lambda: service.heard)
        service.status = 201
        message = until(lambda: service.heard[-1]["status"] == 201 and service.heard[-1])
        assert (message["heading"], message["title"]) == ("需要你审批", "修复 <b>")
        assert site.page(message["url"]).all("#ask form")
        assert Vapid.verify(message["headers"]["Authorization"])
        assert (
            site.page("/settings/", as_owner=True).attribute("#push", "data-public-key")
            in message["headers"]["Authorization"]
        )
        agent.patch(plan_id, nextAction="Still waiting")
        assert quiet(lambda: sum(each["status"] == 201 for each in service.heard), 2) == 1
        service.status = 410
        agent.create("later", gated=True)
        until(lambda: "Turn push on" in site.page("/settings/", as_owner=True).text("#push"))
        assert "has ended its push" in site.page("/settings/", as_owner=True).text(".push-failure")


@pytest.mark.parametrize("public", ["", "https://rabi.example:8443"])
def test_a_test_push_names_the_site_and_its_failure_shows_until_one_succeeds(service, start_site, public):
    site = start_site(public_url=public)
    post(site.owner, "subscribe", subscription=json.dumps(service.subscription))
    service.status = 403
    assert "HTTP 403" in post(site.owner, "test").text(".push-failure")
    assert "HTTP 403" in site.page("/settings/", as_owner=True).text(".push-failure")
    service.status = 201
    answer = post(site.owner, "test")
    assert "has taken the test" in answer.text(".saved")
    assert answer.all(".push-failure") == []
    claims = service.heard[-1]["headers"]["Authorization"].split(".")[1]
    assert json.loads(base64.urlsafe_b64decode(claims + "=="))["sub"] == (
        public or site.origin.replace("http", "https")
    )


def test_only_the_owners_browser_is_pushed_a_title_from_a_prompt(service, bridged, bridge):
    for name, client in (("owner", bridged.owner), ("ann", bridged.signed_in("ann", "operator").http)):
        endpoint = service.subscription["endpoint"] + name
        post(client, "subscribe", subscription=json.dumps(service.subscription | {"endpoint": endpoint}))
    bridge(report("s", title="The password is", named=False, askedAt=time.time() * 1000 + 1000))
    until(lambda: len(service.heard) == 2)
    titles = {each["path"]: each["title"] for each in service.heard}
    assert titles["/secretowner"] == "The password is"
    assert "password" not in titles["/secretann"]


def test_a_long_turn_is_pushed_to_those_who_did_not_watch_it_end(service, builtin, tmp_path):
    builtin.set("notifications", long_turn_seconds=2)
    ann, session = builtin.signed_in("ann", "operator").http, Hooked(builtin, tmp_path, tmp_path)
    for name, client in (("owner", builtin.owner), ("ann", ann)):
        endpoint = service.subscription["endpoint"] + name
        post(client, "subscribe", subscription=json.dumps(service.subscription | {"endpoint": endpoint}))
    with session.turn("Prune"):
        let_pass(3)
    look(ann, session)
    let_pass(10)
    [message] = service.heard
    assert (message["path"], message["heading"], message["title"]) == ("/secretowner", "A long turn has ended", "Prune")


@pytest.mark.parametrize("change", [{"endpoint": "http://127.0.0.1/x"}, {"keys": {"p256dh": "AA", "auth": "AA"}}])
def test_a_subscription_that_cannot_be_used_is_refused(service, builtin, change):
    assert post(builtin.owner, "subscribe", subscription=json.dumps(service.subscription | change)).status == 422


@pytest.mark.browser
def test_the_site_is_an_app_whose_worker_shows_what_is_pushed(service, builtin, new_page):
    page = new_page("about:blank", permissions=["notifications"])
    page.add_init_script(f"PushManager.prototype.subscribe = async () => ({json.dumps(service.subscription)})")
    page.goto(builtin.new_link())
    page.goto(builtin.origin + "/settings/")
    tools, registrations = page.context.new_cdp_session(page), []
    assert tools.send("Page.getAppManifest")["errors"] == []
    assert {each["errorId"] for each in tools.send("Page.getInstallabilityErrors")["installabilityErrors"]} <= {
        "in-incognito"
    }
    tools.on("ServiceWorker.workerRegistrationUpdated", lambda event: registrations.extend(event["registrations"]))
    tools.send("ServiceWorker.enable")
    with page.context.expect_event("serviceworker") as started:
        page.get_by_role("button", name="Turn push on").click()
    expect(page.locator("#push")).to_have_text("Turn push off")
    worker = started.value
    worker.evaluate("""() => {
      const show = registration.showNotification.bind(registration);
      registration.showNotification = (...given) => show(...given).then(() => (self.hasShown = true));
    }""")
    message = json.dumps({"heading": "Asks", "title": "Pruning", "url": "/session/?sessionId=s", "tag": "t"})
    named = {"origin": builtin.origin, "registrationId": registrations[0]["registrationId"]}
    tools.send("ServiceWorker.deliverPushMessage", named | {"data": message})
    # Chromium can lose a notification for good if the list is read while that is being shown.
    until(lambda: worker.evaluate("self.hasShown"))
    shown = "async () => (await registration.getNotifications()).map((each) => [each.title, each.body, each.data.url])"
    assert worker.evaluate(shown) == [["Asks", "Pruning", "/session/?sessionId=s"]]
    page.get_by_role("button", name="Turn push off").click()
    expect(page.locator("#push")).to_have_text("Turn push on")
