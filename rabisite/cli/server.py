"""Running daphne with the site's background tasks."""

from daphne.server import Server  # isort: skip - It must install its reactor before Twisted picks another.

import asyncio
import contextlib
import errno
import gc
import os
import socket
import sys
import threading
import webbrowser
from typing import Any

import click
from daphne.endpoints import build_endpoint_description_strings
from daphne.http_protocol import WebRequest
from django.conf import settings
from django.db import Error
from filelock import FileLock, Timeout
from twisted.internet import defer
from twisted.web.http import HTTPChannel

from rabisite.access import policy, signin
from rabisite.agents.dsh import FRAME_LIMIT
from rabisite.cli import lifetime
from rabisite.runtime import address, cleaning, db, leases, logs, outages
from rabisite.runtime.datadir import StartError
from rabisite.sessions import connecting

# daphne has no option for the three faults that this file works around; each is named where it is patched.
# Twisted hangs up on an address of over 16 KiB, so the page could not say that a search is too long.
HTTPChannel.MAX_LENGTH = HTTPChannel.totalHeadersSize = 256 * 1024

_COLLECT_EVERY = 10_000  # new objects. At Python's 700, a scan spends much of its time collecting.


class _BoundedRequest(WebRequest):  # type: ignore[misc]
    """daphne takes in a whole body before the guard runs. This keeps just enough for the guard to refuse."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs, parsePOSTFormSubmission=False)

    def handleContentChunk(self, data: bytes) -> None:
        if self.content.tell() <= policy.UPLOAD_LIMIT:
            super().handleContentChunk(data)


class _Site(Server):  # type: ignore[misc]
    failure: BaseException | None = None

    def __init__(self, host: str, port: int, *, open_browser: bool) -> None:
        from rabisite.asgi import application

        super().__init__(
            application,
            endpoints=build_endpoint_description_strings(host=host, port=port),
            ready_callable=self._ready,
            request_buffer_size=256 * 1024,
            # Above the bridge's own limit, so that its consumer can say why it refuses a frame.
            websocket_max_message_size=2 * FRAME_LIMIT,
            websocket_max_frame_size=2 * FRAME_LIMIT,
            server_name="rabisite",
        )
        self.open_browser = open_browser

    def listen_error(self, failure: Any) -> None:
        self.failure = getattr(failure.value, "socketError", failure.value)
        self.stop()

    def kill_all_applications(self) -> Any:
        # daphne's own raises for a connection whose application has already ended.
        running = filter(None, (each.get("application_instance") for each in self.connections.values()))
        return defer.Deferred.fromFuture(asyncio.ensure_future(lifetime.end(list(running))))

    def _ready(self) -> None:
        host, port = self.listening_addresses[0]
        lifetime.begin(host, port)
        # With Redis, any number of processes may share the folder. Each then has a log of its own.
        logs.keep_in(settings.DATA_DIR / "logs" / ("rabisite.log" if leases.is_alone() else f"rabisite-{port}.log"))
        build = self.http_factory.buildProtocol

        def build_bounded(peer: Any) -> Any:
            protocol = build(peer)
            protocol.requestFactory = _BoundedRequest
            return protocol

        self.http_factory.buildProtocol = build_bounded
        gc.freeze()  # What was imported is here to stay; full collections need not walk it.
        gc.set_threshold(_COLLECT_EVERY)
        click.echo(f"rabisite is running at {address.public() or address.own()} (Ctrl+C stops it).")
        threading.Thread(target=_greet, kwargs={"open_browser": self.open_browser}, daemon=True).start()


def run(host: str, port: int, *, open_browser: bool, waits: bool = False) -> None:
    """With `waits`, it takes over when the site that has the data folder ends."""
    host = _resolve(cleaning.narrow(host).strip("[]"), port)
    lock = FileLock(settings.DATA_DIR / "serve.lock", timeout=-1 if waits else 0)
    try:
        with lock if leases.is_alone() else contextlib.nullcontext():
            site = _Site(host, port, open_browser=open_browser)
            site.run()
    except Timeout:
        click.echo(
            f"rabisite is already running at {address.own()}. A second site needs its own --port and --data-dir."
        )
        _offer_a_link(open_browser=open_browser)
        return
    if site.failure:
        raise _cannot_listen(host, port, site.failure)


def _greet(*, open_browser: bool) -> None:
    """The link comes last, so that the page that it opens finds the agents up to date."""
    try:
        with contextlib.suppress(Error):  # The pages and `rabisite doctor` say what is wrong with the database.
            for line in db.write_and_wait(connecting.bring_up_to_date):
                click.echo(line)
    finally:
        _offer_a_link(open_browser=open_browser)


def _offer_a_link(*, open_browser: bool) -> None:
    try:
        link = db.write_and_wait(signin.new_link)
    except Error as error:
        click.echo(f"No sign-in link could be made. {outages.in_english(error) or error}", err=True)
        return
    click.echo(f"Sign in with this link, which works once: {link}")
    if open_browser and _has_screen():
        webbrowser.open(link)


def _resolve(host: str, port: int) -> str:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise _cannot_listen(host, port, error) from None
    return str(min(found, key=lambda each: each[0] != socket.AF_INET)[4][0])


def _cannot_listen(host: str, port: int, error: BaseException) -> StartError:
    if getattr(error, "errno", None) == errno.EADDRINUSE:
        return StartError(
            f"Port {port} is already in use. Stop the program that has it, or choose another with --port."
        )
    return StartError(f"Cannot listen on {host}, port {port} ({getattr(error, 'strerror', None) or error}).")


def _has_screen() -> bool:
    """Without a screen, Linux would open a text browser in this terminal and use up the sign-in link."""
    return sys.platform != "linux" or any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER")))
