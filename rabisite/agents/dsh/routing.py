"""Reaching a bridge, whichever of the site's processes it is connected to."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from django.utils import timezone

from rabisite.agents.dsh import hosts, link
from rabisite.runtime import db, leases, peers
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Host

T = TypeVar("T")

QUESTION = "bridge"

_MARGIN_SECONDS = 2


class Bridge(Protocol):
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


def to(host: Host) -> Bridge:
    is_here = any(each.host_id == host.pk for each in link.every())
    if is_here or leases.is_alone() or host.process == leases.PROCESS or not host.is_connected:
        return link.to(host.pk)
    return Elsewhere(host.pk, host.process)


async def every() -> list[Bridge]:
    others = hosts.bridges().filter(connected_until__gt=timezone.now()).exclude(process=leases.PROCESS)
    found: list[Host] = [] if leases.is_alone() else await db.read(list, others)
    return [*link.every(), *(Elsewhere(each.pk, each.process) for each in found)]


async def answer(asked: dict[str, Any]) -> dict[str, Any]:
    try:
        bridge = link.to(asked["host"])
        if asked["name"]:
            return {"data": await bridge.call(asked["name"], asked["data"], object, asked["seconds"])}
        await bridge.caught_up()
    except AgentError as error:
        return {"fault": error.fault, "detail": error.detail}
    return {"data": True}
