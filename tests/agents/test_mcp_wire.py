"""`rabisite mcp` between a client and a stand-in for the site: the protocol, cancelling, HTTPS and proxies."""

import contextlib
import json
import socket
import socketserver
import ssl
import subprocess
import sys
import threading

import psutil
import pytest
import trustme
from mcp import Client, StdioServerParameters
from mcp_types import Implementation
from mcp_types.version import KNOWN_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from rabisite.access.callers import digest_of
from rabisite.clients import proofs
from tests.support.environment import environment
from tests.support.waiting import until
from tests.support.wire_server import HANG_UP, Response, WireServer, drip

COMMAND = [sys.executable, "-m", "rabisite", "mcp"]
PICTURE = {"data": "QUJD" * 2_000_000, "mediaType": "image/png"}


class Site:
    """The name of the tool says how it answers."""

    def __init__(self, folder):
        self.folder, self.calls, self.hung_up = folder, [], threading.Event()
        self.server = WireServer(self.respond)
        (folder / "token").write_text("secret", encoding="utf-8")
        (folder / "address").write_text(self.server.origin, encoding="utf-8")

    def respond(self, request):
        if request.path == proofs.PATH:
            asked = request.param("nonce"), request.param("origin")
            return Response(proofs.signature(digest_of("secret"), proofs.SITE, *asked).encode())
        assert request.headers["Authorization"] == "Bearer secret"
        self.calls.append(request.body)
        return {
            "picture": Response({"text": "看", "images": [PICTURE]}),
            "wait": Response(drip(self.hung_up)),
            "refuse": Response({"message": "No."}, 403),
            "hang_up": HANG_UP,
        }[request.body["name"]]


class Tunnel(socketserver.StreamRequestHandler):
    """A proxy that ends TLS itself, and passes every host's bytes to the site."""

    def handle(self):
        while self.rfile.readline().strip():
            pass
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with (
            contextlib.suppress(OSError),
            self.server.tls.wrap_socket(self.connection, server_side=True) as caller,
            socket.create_connection(self.server.site) as site,
        ):
            back = threading.Thread(target=pass_on, args=(site, caller))
            back.start()
            pass_on(caller, site)
            back.join()


def pass_on(source, target):
    with contextlib.suppress(OSError):
        while part := source.recv(65536):
            target.sendall(part)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


@pytest.fixture
def site(tmp_path):
    site = Site(tmp_path)
    yield site
    site.server.stop()


@pytest.fixture
def behind_a_proxy(site):
    """The variables that lead there. Only the proxy knows the site's name."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(site.folder / "authority.pem")
    (site.folder / "address").write_text("https://site.invalid", encoding="utf-8")
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.site = site.server.server_address
        proxy.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        authority.issue_cert("site.invalid").configure_cert(proxy.tls)
        threading.Thread(target=proxy.serve_forever, args=[0.02]).start()
        yield {
            "https_proxy": f"http://127.0.0.1:{proxy.server_address[1]}",
            "no_proxy": "",
            "SSL_CERT_FILE": str(site.folder / "authority.pem"),
        }
        proxy.shutdown()


class Lines:
    """A client that shows each line."""

    def __init__(self, process):
        self.process = process

    def send(self, method, request_id=None, **params):
        message = {"jsonrpc": "2.0", "method": method, "params": params}
        if request_id is not None:
            message["id"] = request_id
        self.process.stdin.write(f"{json.dumps(message)}\n".encode())
        self.process.stdin.flush()

    def ask(self, method, **params):
        self.send(method, "next", **params)
        answer = json.loads(self.process.stdout.readline())
        assert answer["id"] == "next"
        return answer.get("result") or answer["error"]

    def text_of(self, tool):
        return self.ask("tools/call", name=tool)["content"][0]["text"]


@contextlib.contextmanager
def lines_to(folder, variables=None):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(COMMAND, env=environment(folder) | (variables or {}), **pipes) as process:
        yield Lines(process)
        assert process.communicate(timeout=30) == (b"", b"")


@pytest.fixture(params=["http", "https"])
def client(request, site):
    variables = {}
    if request.param == "https":
        variables = request.getfixturevalue("behind_a_proxy")
    with lines_to(site.folder, variables) as lines:
        yield lines


@pytest.mark.parametrize("version", KNOWN_PROTOCOL_VERSIONS)
async def test_the_sdks_client_can_use_each_version_that_it_knows(site, monkeypatch, version):
    mode = "auto"
    if version not in MODERN_PROTOCOL_VERSIONS:
        mode = "legacy"
        monkeypatch.setattr("mcp.client.session.LATEST_HANDSHAKE_VERSION", version)
    server = StdioServerParameters(command=COMMAND[0], args=COMMAND[1:], env=environment(site.folder))
    async with Client(server, mode=mode, client_info=Implementation(name="Editor", version="1")) as client:
        assert client.protocol_version == version
        assert "create_plan" in client.instructions
        assert len((await client.list_tools()).tools) == 8
        assert (await client.call_tool("refuse", {"session_id": "s", "a": 1})).is_error
    assert site.calls[0].items() >= {"client": "Editor", "sessionId": "s", "arguments": {"a": 1}}.items()


def test_it_refuses_what_it_does_not_know_and_goes_on(tmp_path):
    with lines_to(tmp_path) as client:
        client.process.stdin.write(b"{broken\n[]\n\xff\n")
        assert client.ask("initialize", protocolVersion="1999")["protocolVersion"] == "2025-11-25"
        assert client.ask("resources/list")["code"] == -32601
        assert client.ask("tools/call", name="read_plan", arguments=[1])["code"] == -32602
        refusal = client.ask("tools/list", _meta={"io.modelcontextprotocol/protocolVersion": "2999"})
        assert refusal["data"]["supported"] == list(MODERN_PROTOCOL_VERSIONS)


def test_a_waiting_call_lets_others_pass_and_hangs_up_when_it_is_cancelled(site, client):
    client.send("tools/call", 1, name="wait")
    until(lambda: site.calls)
    text, picture = client.ask("tools/call", name="picture")["content"]
    assert text["text"] == "看"
    assert picture == {"type": "image", "mimeType": "image/png", "data": PICTURE["data"]}
    assert not site.hung_up.is_set()
    client.send("notifications/cancelled", requestId=1)
    assert site.hung_up.wait(30)
    assert client.text_of("refuse") == "rabisite refused this: No."
    assert "may have taken effect" in client.text_of("hang_up")


def test_a_waiting_call_ends_with_a_server_that_is_killed(site, client):
    client.send("tools/call", 1, name="wait")
    until(lambda: site.calls)
    psutil.Process(client.process.pid).kill()
    assert site.hung_up.wait(30)


def test_it_sends_nothing_to_a_site_whose_certificate_is_unknown(site, behind_a_proxy):
    del behind_a_proxy["SSL_CERT_FILE"]
    with lines_to(site.folder, behind_a_proxy) as client:
        assert "not running" in client.text_of("refuse")
    assert site.calls == []


def test_the_process_that_stays_loads_no_large_package():
    check = "import sys, rabisite.clients.mcp_server; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], encoding="utf-8").split()
    assert not {"asyncio", "click", "django", "httpx", "msgspec", "ssl"} & set(loaded)
