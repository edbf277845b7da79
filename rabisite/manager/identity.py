"""Who answers at an address, and whether it is fit for work, from `/meta`."""

from dataclasses import dataclass
from typing import Any

from rabisite.manager import decoding
from rabisite.manager.errors import Cause, ManagerError
from rabisite.manager.wire.base import Count, Wire


class _Health(Wire, frozen=True):
    state: str = ""
    live: bool | None = None


class _Runtime(Wire, frozen=True):
    pid: Count = 0
    started_at: str = ""


class _Meta(Wire, frozen=True):
    version: str = ""
    rabi_guid: str = ""
    application_generation_id: str = ""
    manager_instance_id: str = ""
    manager_autostart: bool = True
    manager_runtime: _Runtime = _Runtime()
    health: _Health = _Health()


@dataclass(frozen=True)
class ManagerIdentity:
    version: str
    guid: str  # Survives restarts; may be empty on the newer Manager.
    run: tuple[str, ...]  # Changes with every restart.
    newer: bool
    ready: bool
    health: str
    sends_plan_events: bool

    @classmethod
    def of(cls, body: Any) -> "ManagerIdentity":
        meta = decoding.salvage(body, _Meta) or _Meta()
        ids = (meta.application_generation_id.strip(), meta.manager_instance_id.strip())
        newer = all(ids)
        # The ids travel in headers.
        usable = all(each.isascii() and each.isprintable() for each in ids)
        if not usable or not (newer or (meta.rabi_guid and not any(ids))):
            raise ManagerError(Cause.NOT_A_MANAGER)
        health, runtime = meta.health, meta.manager_runtime
        return cls(
            version=meta.version[:50],
            guid=meta.rabi_guid[:100],
            run=ids if newer else (meta.rabi_guid, str(runtime.pid), runtime.started_at),
            newer=newer,
            # A live Manager takes requests though a part of it is not ready. That part's routes say so themselves.
            ready=health.state in ("healthy", "degraded") and (not newer or bool(health.live)),
            health=health.state,
            # 0.2.0's only sign of a changed plan comes from a file watcher, which autostart turns on.
            sends_plan_events=newer or meta.manager_autostart,
        )

    @property
    def described(self) -> dict[str, str]:
        """In the newer Manager's words. 0.2.0 has no such ids, so what tells its runs apart stands in."""
        return {"applicationGenerationId": self.run[0], "managerInstanceId": "/".join(self.run[1:])}

    @property
    def write_headers(self) -> dict[str, str]:
        if not self.newer:
            return {}
        return {
            "x-rabiroute-expected-application-generation-id": self.run[0],
            "x-rabiroute-expected-manager-instance-id": self.run[1],
        }
