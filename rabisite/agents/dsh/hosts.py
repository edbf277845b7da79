"""Which hosts there are: their tokens, their addresses, and whether they are connected."""

import secrets
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils import timezone
from msgspec import Meta

from rabisite import manager
from rabisite.access import callers, policy
from rabisite.access.callers import digest_of
from rabisite.access.models import Token
from rabisite.access.roles import Caller, Role
from rabisite.agents.dsh import link
from rabisite.manager import wire
from rabisite.runtime import cleaning, db, leases, live
from rabisite.sessions import topics
from rabisite.sessions.models import Host, Session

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


def bridges() -> QuerySet[Host]:
    return Host.objects.filter(agent_type="dsh", target="")


def current() -> Q:
    """The hosts in use. Those relayed by another Manager than the current one are left out."""
    return Q(host__target__in=("", manager.config.target().key))


def known() -> list[Host]:
    """The hosts whose session lists are complete, so that a missing session is known not to exist."""
    # Raw SQL for speed: every search starts here.
    sql = "SELECT * FROM host_host WHERE listed AND target IN ('', %s)"
    return list(Host.objects.raw(sql, [manager.config.target().key]))


def with_token(token: str) -> Host | None:
    return bridges().filter(token_digest=digest_of(token)).first()


def holder_of(token: str) -> Caller | None:
    return Caller("(bridge)", Role.AGENT, is_program=True) if with_token(token) else None


def token_digests() -> list[str]:
    """Of the bridges on this machine."""
    return [each.token_digest for each in bridges() if not each.is_elsewhere]


def admitted_by(token: str) -> Host | None:
    """A bridge that was installed from here, or one that has a token from `rabisite token`."""
    caller = callers.with_token(token)
    if caller is None:
        return with_token(token)
    if not caller.may_act_as_agent:
        return None
    return bridges().update_or_create(home=caller.name, defaults={"token_digest": caller.token_digest})[0]


def revoke(instance: Token, **unused: object) -> None:
    """Its connection ends at its next heartbeat."""
    bridges().filter(token_digest=instance.digest).delete()


def enrol(home: str, old_token: str) -> str:
    """The token of the bridge in this folder: `old_token` while that is still its own, else a new one."""
    if bridges().filter(home=home, token_digest=digest_of(old_token)).exists():
        return old_token
    token = secrets.token_urlsafe(32)
    bridges().update_or_create(home=home, defaults={"token_digest": digest_of(token)})
    return token


def forget(home: str) -> None:
    bridges().filter(home=home).delete()


@transaction.atomic
def connect(host_id: int, hello: Hello) -> int:
    """Record the connection, and return how far this run of the bridge has been stored."""
    host = Host.objects.get(pk=host_id)
    if host.instance != hello.instance:
        host.instance, host.cursor, host.origins = hello.instance, 0, ""
        # Their turns may have died with the last run, and listing all sessions can take this one a while.
        in_turn = host.sessions.filter(reported__in=(Session.State.BUSY, Session.State.WAITING))
        in_turn.update(reported=Session.State.UNKNOWN)
    host.origins = _merged(host.origins, *hello.origins[:_ORIGINS_KEPT])
    host.bridge_version, host.executable, host.objection = hello.version, hello.executable, ""
    host.connected_until, host.process = timezone.now() + _LEASE, leases.PROCESS
    host.save()
    _announce()
    return host.cursor


def renew(host_id: int, digest: str) -> bool:
    row = Host.objects.filter(pk=host_id, token_digest=digest)
    return bool(row.update(connected_until=timezone.now() + _LEASE, process=leases.PROCESS))


def disconnect(host_id: int) -> None:
    Host.objects.filter(pk=host_id, process=leases.PROCESS).update(connected_until=None)
    _announce()


def note_objection(host_id: int, objection: Host.Objection) -> None:
    if Host.objects.filter(pk=host_id).exclude(objection=objection).update(objection=objection):
        _announce()


async def note_origin(bridge: link.BridgeLink, origin: str) -> None:
    """An address at which a signed-in page reaches the host, such as a proxy's."""

    def store() -> None:
        for host in Host.objects.filter(pk=bridge.host_id):
            Host.objects.filter(pk=host.pk).update(origins=_merged(host.origins, origin))
        _announce()

    await db.write(store)


def forget_lost_connections() -> None:
    """With one process, a host that is marked as connected and is not so here belonged to a run that crashed."""
    bridges().exclude(pk__in=[each.host_id for each in link.every()]).update(connected_until=None)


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
    policy.allow_framing(" ".join(bridges().values_list("origins", flat=True)).split())


def _merged(stored: str, *reported: str) -> str:
    found = stored.split()
    for text in reported:
        try:
            parts = urlsplit(cleaning.origin(text))
        except ValidationError:
            continue
        names = _THIS_MACHINE[:2] if parts.hostname in _THIS_MACHINE else filter(None, [parts.hostname])
        found += [cleaning.join_origin(parts.scheme, name, parts.port) for name in names]
    return " ".join(list(dict.fromkeys(found))[:_ORIGINS_KEPT])
