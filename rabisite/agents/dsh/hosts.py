"""Which bridges there are: their tokens, their addresses, and whether they are connected."""

import secrets
from datetime import timedelta
from pathlib import Path
from typing import Annotated
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone
from msgspec import Meta

from rabisite.access import callers, policy
from rabisite.access.callers import digest_of
from rabisite.access.models import Token
from rabisite.access.roles import Caller, Role
from rabisite.agents.dsh import link
from rabisite.agents.dsh.models import KEY, Bridge
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, leases, live
from rabisite.sessions import agents, events, hosts, states, topics, writer
from rabisite.sessions.models import Host

HEARTBEAT_SECONDS = 15

_LEASE = timedelta(seconds=4 * HEARTBEAT_SECONDS)
_ORIGINS_KEPT = 8
_THIS_MACHINE = ("127.0.0.1", "localhost", "0.0.0.0", "::")

Word = Annotated[str, Meta(max_length=100)]


class Hello(wire.Wire, frozen=True):
    instance: Word
    version: Word = ""
    origins: tuple[str, ...] = ()
    executable: Annotated[str, Meta(max_length=2000)] = ""


def has_bridges() -> bool:
    return Bridge.objects.exists()


def with_token(token: str) -> Bridge | None:
    return Bridge.objects.filter(token_digest=digest_of(token)).first()


def holder_of(token: str) -> Caller | None:
    if with_token(token):
        return Caller("(bridge)", Role.AGENT, is_program=True)
    return None


def token_digests() -> list[str]:
    """Of the bridges on this machine."""
    return [each.token_digest for each in Bridge.objects.all() if each.host.is_here]


@transaction.atomic
def admitted_by(token: str) -> Bridge | None:
    """A bridge that was installed from here, or one that has a token from `rabisite token`."""
    caller = callers.with_token(token)
    if caller is None:
        return with_token(token)
    if not caller.may_act_as_agent:
        return None
    host = hosts.of(agents.named(KEY), hosts.machine_of(caller))
    return Bridge.objects.update_or_create(host=host, defaults={"token_digest": caller.token_digest})[0]


def revoke(instance: Token, **unused: object) -> None:
    """Its connection ends at its next heartbeat."""
    Host.objects.filter(bridge__token_digest=instance.digest).delete()


@transaction.atomic
def enrol(home: Path, old_token: str) -> str:
    """The token of the bridge in this folder: `old_token` while that is still its own, else a new one."""
    host = hosts.of(agents.named(KEY), hosts.this_machine(), home)
    Host.objects.filter(pk=host.pk).update(is_installed=True)
    if Bridge.objects.filter(host=host, token_digest=digest_of(old_token)).exists():
        return old_token
    token = secrets.token_urlsafe(32)
    Bridge.objects.update_or_create(host=host, defaults={"token_digest": digest_of(token)})
    return token


def forget(home: Path) -> None:
    hosts.installed().filter(agent_type=KEY, home=str(home)).delete()


@transaction.atomic
def connect(host_id: int, hello: Hello) -> int:
    """Record the connection, and return how far this run of the bridge has been stored."""
    bridge = Bridge.objects.get(pk=host_id)
    if bridge.instance != hello.instance:
        bridge.instance, bridge.cursor, bridge.origins = hello.instance, 0, ""
        # Their turns may have died with the last run, and listing all sessions can take this one a while.
        for session in bridge.host.sessions.filter(reported__in=states.IN_TURN):
            writer.apply(session, events.Lost())
    bridge.origins = _merged(bridge.origins, *hello.origins[:_ORIGINS_KEPT])
    bridge.version, bridge.executable, bridge.objection = hello.version, hello.executable, ""
    bridge.save()
    renew(host_id, bridge.token_digest)
    _announce()
    return bridge.cursor


@transaction.atomic
def renew(host_id: int, digest: str) -> bool:
    if not Bridge.objects.filter(pk=host_id, token_digest=digest).update(process=leases.PROCESS):
        return False
    Host.objects.filter(pk=host_id).update(connected_until=timezone.now() + _LEASE)
    return True


def disconnect(host_id: int) -> None:
    Host.objects.filter(pk=host_id, bridge__process=leases.PROCESS).update(connected_until=None)
    _announce()


def note_objection(host_id: int, objection: Bridge.Objection) -> None:
    if Bridge.objects.filter(pk=host_id).exclude(objection=objection).update(objection=objection):
        _announce()


async def note_origin(opened: link.BridgeLink, origin: str) -> None:
    """An address at which a signed-in page reaches the host, such as a proxy's."""

    def store() -> None:
        for bridge in Bridge.objects.filter(pk=opened.host_id):
            Bridge.objects.filter(pk=bridge.pk).update(origins=_merged(bridge.origins, origin))
        _announce()

    await db.write(store)


def forget_lost_connections() -> None:
    """With one process, a host that is marked as connected and is not so here belonged to a run that crashed."""
    connected = [each.host_id for each in link.every()]
    Host.objects.filter(agent_type=KEY).exclude(pk__in=connected).update(connected_until=None)


def forget_progress() -> None:
    """Each bridge then lists its sessions again."""
    Bridge.objects.update(instance="", cursor=0)


async def follow() -> None:
    """Keep this process's list of who may frame the site."""
    if leases.is_alone():
        await db.write(forget_lost_connections)
    with live.Subscription(topics.HOSTS) as changes:
        while True:
            await db.read(_load_origins)
            await changes.take(HEARTBEAT_SECONDS)  # `install-bridge --remove` runs in another process.


def _announce() -> None:
    transaction.on_commit(_load_origins)  # At once: the host's page frames the site as soon as it hears of it.
    live.publish_on_commit([topics.HOSTS])


def _load_origins() -> None:
    policy.allow_framing(" ".join(Bridge.objects.values_list("origins", flat=True)).split())


def _merged(stored: str, *reported: str) -> str:
    found = stored.split()
    for text in reported:
        try:
            parts = urlsplit(cleaning.origin(text))
        except ValidationError:
            continue
        names = [parts.hostname]
        if parts.hostname in _THIS_MACHINE:
            names = ["127.0.0.1", "localhost"]
        found += [cleaning.join_origin(parts.scheme, name, parts.port) for name in names if name]
    return " ".join(list(dict.fromkeys(found))[:_ORIGINS_KEPT])
