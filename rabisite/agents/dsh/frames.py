"""Signing in the frames of DSH's page, for whoever DSH itself has signed in.

The bridge's token is only an agent's, and an agent must not approve. So the bridge also has to show a secret that
lies in the data folder. A bridge on another machine has none, and its frames ask for a sign-in.
"""

from pathlib import Path

from django.conf import settings
from django.utils.crypto import constant_time_compare, salted_hmac

from rabisite.access import tickets
from rabisite.access.roles import Caller, Role
from rabisite.agents.dsh.link import BridgeLink
from rabisite.runtime import db
from rabisite.sessions.models import Host

_PREFIX = "frame"


def secret_file() -> Path:
    return Path(settings.DATA_DIR, "frame-secret")


def secret() -> str:
    return salted_hmac("rabisite.frames", "secret", algorithm="sha256").hexdigest()


async def sign_in(bridge: BridgeLink, shown: str) -> dict[str, str] | None:
    """A key for a page that is open, and a ticket that opens one."""
    if not constant_time_compare(shown, secret()):
        return None
    key = _key_of(await db.read(Host.objects.get, pk=bridge.host_id))
    return {"key": key, "ticket": await tickets.issue(key)}


def holder_of(key: str) -> Caller | None:
    prefix, _, rest = key.partition(".")
    number = rest.partition(".")[0]
    if not (prefix == _PREFIX and number.isdecimal() and len(number) < 18):
        return None
    host = Host.objects.filter(pk=int(number)).first()
    if not (host and host.is_connected and constant_time_compare(key, _key_of(host))):
        return None
    return Caller("DSH", Role.ADMIN, frame_key=key)  # The workspace's dialog edits rules, which needs an admin.


def _key_of(host: Host) -> str:
    """It changes when either side restarts. An open frame shows it to whatever takes the port of a stopped site."""
    connection = f"{host.pk} {host.token_digest} {host.instance} {host.process}"
    return f"{_PREFIX}.{host.pk}.{salted_hmac('rabisite.frames', connection, algorithm='sha256').hexdigest()}"
