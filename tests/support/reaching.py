"""Clients for the site at an origin, whether it listens there or runs in this process."""

import contextlib

import httpx
from websockets.sync.client import connect

TOKEN = "a-token-of-an-admin"  # Every site in the tests knows it. Its holder is not the owner.
AS_ADMIN = {"Authorization": f"Bearer {TOKEN}"}

sites = {}  # by origin
_in_process = {}


@contextlib.contextmanager
def without_sockets(origin, site):
    _in_process[origin] = site
    try:
        yield
    finally:
        del _in_process[origin]


def client_of(origin, **options):
    if site := _in_process.get(origin):
        return httpx.Client(base_url=origin, timeout=60, transport=site.transport(), trust_env=False, **options)
    # Loading certificates is nearly all that a new client costs, and plain HTTP needs none.
    return httpx.Client(base_url=origin, timeout=60, verify=origin.startswith("https"), **options)


def socket_to(origin, path, headers=None):
    if site := _in_process.get(origin):
        return site.connect_socket(path, headers or {})
    return connect(origin.replace("http", "ws") + path, proxy=None, additional_headers=headers, max_size=None)
