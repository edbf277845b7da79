"""Outgoing requests in the surroundings that people really have."""

import socket
import socketserver
import threading

import httpx
import pytest

from rabisite.runtime import outbound, proxies

URL = "http://hook.invalid/topic"


class Socks(socketserver.BaseRequestHandler):
    """A SOCKS5 proxy that connects to nothing, and answers the request itself."""

    def handle(self):
        self.request.recv(100)
        self.request.sendall(b"\x05\x00")
        self.server.asked.append(self.request.recv(300))
        self.request.sendall(b"\x05\x00\x00\x01" + socket.inet_aton("127.0.0.1") + b"\x00\x50")
        self.request.recv(10_000)
        self.request.sendall(b"HTTP/1.1 204 No Content\r\n\r\n")


@pytest.fixture(autouse=True)
def _no_exceptions(monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks", "SOCKS5"])
async def test_it_goes_through_a_socks_proxy_whatever_the_exceptions_hold(monkeypatch, scheme):
    with socketserver.TCPServer(("127.0.0.1", 0), Socks) as proxy:
        proxy.asked = []
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        monkeypatch.setenv("ALL_PROXY", f"{scheme}://127.0.0.1:{proxy.server_address[1]}/")
        monkeypatch.setenv("NO_PROXY", "localhost,[::1],::1/128,10.0.0.0/8,<local>")
        async with await outbound.client_for(URL) as client:
            assert (await client.get(URL)).status_code == 204
    assert b"hook.invalid" in proxy.asked[0]


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("https://example.org/", "http://secure.invalid:1"),
        ("http://example.org/", "socks5://any.invalid:2"),
        ("https://git.office.example/", None),
        ("http://[fd00::1]/", None),
        ("http://127.0.0.1:8790/", None),
        ("http://[::1]:8790/", None),
    ],
)
def test_the_proxy_follows_the_scheme_and_the_exceptions(monkeypatch, url, expected):
    monkeypatch.setenv("HTTPS_PROXY", "secure.invalid:1")
    monkeypatch.setenv("ALL_PROXY", "socks5://any.invalid:2")
    monkeypatch.setenv("NO_PROXY", ".office.example, [fd00::1]")
    assert proxies.proxy_for(url) == expected


async def test_an_unusable_proxy_is_a_failed_request_that_quotes_no_password(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(httpx.ProxyError, match="not an HTTP or SOCKS5 address") as failure:
        await outbound.client_for(URL)
    assert "hunter2" not in str(failure.value)
