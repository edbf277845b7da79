"""Reaching a bridge, whichever of the site's processes it is connected to."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from django.utils import timezone

from rabisite.agents.dsh import link
from rabisite.agents.dsh.models import KEY, Bridge
from rabisite.runtime import db, leases, peers
from rabisite.sessions import catalogue
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Session

T = TypeVar("T")

QUESTION = "bridge"

_MARGIN_SECONDS = 2


class Caller(Protocol):
    """A bridge, as far as asking it goes."""

    @property
    def host_id(self) -> int: ...

    async def call(self, name: str, data: object, kind: type[T], seconds: float = link.CALL_SECONDS) -> T: ...

    async def caught_up(self) -> None: ...


@dataclass(frozen=True)
class Elsewhere:
    host_id: int
    process: str

    async def call(self, name: str, data: object, kind: type[T], seconds: float = link.CALL_SECONDS) -> T:
        asked = {"host": self.host_id, "name": name, "data": data, "seconds": seconds}
        try:
            reply = await peers.ask(self.process, QUESTION, asked, seconds + _MARGIN_SECONDS)
            if "fault" in reply:
                raise AgentError(Fault(reply["fault"]), reply["detail"])
            return link.typed(reply["data"], kind)
        except peers.PeerUnreachable:
            raise AgentError(Fault.AWAY) from None
        except TimeoutError:
            raise AgentError(Fault.TIMEOUT) from None
        except link.Malformed as error:
            raise AgentError(Fault.BAD_SHAPE, str(error)) from None

    async def caught_up(self) -> None:
        await self.call("", None, bool)


def to(bridge: Bridge) -> Caller:
    is_here = leases.is_alone() or any(each.host_id == bridge.pk for each in link.every())
    if is_here or bridge.process == leases.PROCESS or not bridge.host.is_connected:
        return link.to(bridge.pk)
    return Elsewhere(bridge.pk, bridge.process)


async def bridge_of(session: Session) -> Caller:
    """Also for what only DSH offers, such as its attachments and its models."""
    if session.agent.key != KEY:
        raise AgentError(session.agent.refusal)
    for caller in await every():
        if caller.host_id == session.host_id:
            return caller
    raise AgentError(Fault.AWAY)


async def bridge_with_models(session: Session) -> Caller | None:
    """The session's own DSH. Another agent's session borrows the models of any."""
    if session.host.kind == KEY:
        return await bridge_of(session)
    return next(iter(await every()), None)


async def every() -> list[Caller]:
    found: list[Caller] = [*link.every()]
    if not leases.is_alone():
        others = Bridge.objects.filter(host__connected_until__gt=timezone.now()).exclude(process=leases.PROCESS)
        found += [Elsewhere(each.pk, each.process) for each in await db.read(lambda: list(others))]
    return found


async def create_session(cwd: str, title: str, among: Collection[int] | None = None) -> str:
    """Returns its id. Of several hosts, the one that already works in `cwd` gets it."""
    bridges = [each for each in await every() if among is None or each.host_id in among]
    if not bridges:
        raise AgentError(Fault.AWAY)
    there = await db.read(set, catalogue.rows().filter(cwd=cwd).values_list("host_id", flat=True))
    chosen = next((each for each in bridges if each.host_id in there), bridges[0])
    return await ask_for_report(chosen, "create", {"cwd": cwd, "title": title})


async def ask_for_report(bridge: Caller, name: str, data: dict[str, str]) -> str:
    """A call that reports a session and then answers with its id. The report is stored when this returns."""
    session_id = await bridge.call(name, data, str)
    await bridge.caught_up()
    return session_id


async def answer(asked: dict[str, Any]) -> dict[str, Any]:
    try:
        bridge = link.to(asked["host"])
        if asked["name"]:
            return {"data": await bridge.call(asked["name"], asked["data"], object, asked["seconds"])}
        await bridge.caught_up()
    except AgentError as error:
        return {"fault": error.fault, "detail": error.detail}
    return {"data": True}
