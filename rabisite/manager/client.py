"""The connection contract: find the Manager, check it, read within budget, and write at most once."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from rabisite.manager import discovery, transport
from rabisite.manager.errors import Cause, ManagerError, Problem, Unreachable
from rabisite.manager.identity import Identity
from rabisite.manager.transport import Reply


@dataclass(frozen=True)
class Target:
    """How the Manager is found. `value` is an origin, or for "host" the executable."""

    kind: Literal["builtin", "host", "address"]
    value: str = ""
    token: str = field(default="", repr=False)

    @property
    def key(self) -> str:
        return "builtin" if self.kind == "builtin" else f"{self.kind}:{self.value}"

    @property
    def headers(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}


@dataclass(frozen=True)
class Budgets:
    """Seconds for a whole operation, for one read, and for the Host's status."""

    operation: float = 30
    read: float = 12
    host: float = 3


@dataclass(frozen=True)
class Outcome:
    """How a write ended. Only "refused" proves that nothing changed."""

    state: Literal["done", "refused", "uncertain"]
    problem: Problem | None = None
    reply: Reply | None = None


@dataclass(frozen=True)
class Connection:
    """One operation on a Manager that has just passed its checks. All its requests share one deadline."""

    target: Target
    budgets: Budgets
    origin: str
    identity: Identity
    deadline: float

    @property
    def source(self) -> str:
        """A name for this Manager's data that outlives its ports and instance ids."""
        if self.target.kind != "builtin" and self.identity.guid:
            return f"rabi:{self.identity.guid}"
        return "host" if self.target.kind == "host" else self.target.key

    @property
    def remaining(self) -> float:
        return self.deadline - time.monotonic()

    async def get(
        self, path: str, params: Mapping[str, Any] | None = None, headers: Mapping[str, str] | None = None
    ) -> Reply:
        """Any successful answer. It is asked for once: even a read can change something in Rabi."""
        return await self._fetch("GET", path, headers, params=params)

    async def read(self, path: str, params: Mapping[str, Any] | None = None) -> Reply:
        """A successful JSON answer."""
        return _successful(await self.get(path, params))

    async def query(self, path: str, body: Any) -> Reply:
        """Like `read`, for a route that takes its question by POST."""
        return _successful(await self._fetch("POST", path, None, json=body))

    async def _fetch(self, method: str, path: str, headers: Mapping[str, str] | None, **request: Any) -> Reply:
        seconds = min(self.budgets.read, self.remaining)
        sent = {**(headers or {}), **self.target.headers}
        reply = await transport.exchange(method, self.origin + path, seconds, headers=sent, **request)
        if reply.status >= 300:
            raise reply.rejection
        return reply

    async def write(self, method: str, path: str, body: Any, *, key: str, etag: str = "") -> Outcome:
        if self.remaining <= 0:
            return Outcome("refused", Problem(Cause.TIMEOUT))
        headers = {"Idempotency-Key": key, **self.identity.write_headers, **self.target.headers}
        if etag and etag.isascii():
            headers["If-Match"] = etag
        try:
            reply = await transport.exchange(method, self.origin + path, self.remaining, json=body, headers=headers)
        except Unreachable as error:
            return Outcome("refused", error.problem)
        except ManagerError as error:
            return Outcome("uncertain", error.problem)
        outcome = judge(reply)
        if outcome.state == "uncertain":
            return outcome
        try:
            await self.verify()
        except ManagerError as error:
            if outcome.state == "done" or reply.fields.get("commitState") != "not_started":
                return Outcome("uncertain", error.problem, reply)
        return outcome

    async def verify(self) -> None:
        """Fail unless the same run of the Manager still answers. Its health no longer matters."""
        now = await _identify(self.target, self.origin, min(self.budgets.read, self.remaining))
        if now.run != self.identity.run:
            raise ManagerError(Cause.RESTARTED)


def _successful(reply: Reply) -> Reply:
    if isinstance(reply.json, dict) and reply.json.get("code") == -1:
        raise reply.rejection
    return reply


def judge(reply: Reply) -> Outcome:
    """What an answer to a write proves. The Manager's own `commitState` outranks the HTTP status."""
    succeeded = 200 <= reply.status < 300
    if succeeded and reply.fields.get("code", -1) != -1:
        return Outcome("done", None, reply)
    if succeeded and "code" not in reply.fields:
        return Outcome("uncertain", Problem(Cause.BAD_SHAPE if reply.fields else Cause.NOT_JSON), reply)
    problem = Problem(Cause.CONFLICT) if reply.status == 412 else reply.rejection.problem
    commit_state = reply.fields.get("commitState")
    if commit_state == "not_started" or (commit_state is None and reply.status < 500):
        return Outcome("refused", problem, reply)
    return Outcome("uncertain", problem, reply)


async def connect(target: Target, budgets: Budgets, *, to_write: bool = False) -> Connection:
    """Begin an operation, or raise `Unreachable`. Nothing is remembered from an earlier one."""
    deadline = time.monotonic() + budgets.operation
    try:
        try:
            return await _connect(target, budgets, deadline)
        except ManagerError as error:
            # Rabi may have moved to another port since the Host was asked. A fixed address that has
            # just used up its time would only use it up again.
            if to_write or (error.problem.cause == Cause.TIMEOUT and target.kind != "host"):
                raise
            return await _connect(target, budgets, deadline)
    except ManagerError as error:
        raise Unreachable(error.problem.cause, error.problem.detail) from None


async def _connect(target: Target, budgets: Budgets, deadline: float) -> Connection:
    found = None
    if target.kind == "host":
        found = await discovery.discover(target.value, min(budgets.host, deadline - time.monotonic()))
    origin = found.origin if found else target.value
    if not origin:
        raise ManagerError(Cause.NO_ADDRESS)
    identity = await _identify(target, origin, min(budgets.read, deadline - time.monotonic()))
    if found and found.run != identity.run:
        raise ManagerError(Cause.WRONG_IDENTITY)
    if not identity.ready:
        raise ManagerError(Cause.NOT_READY, identity.health)
    return Connection(target, budgets, origin, identity, deadline)


async def _identify(target: Target, origin: str, seconds: float) -> Identity:
    reply = await transport.exchange("GET", origin + "/meta", seconds, headers=target.headers)
    if reply.status == 404:
        raise ManagerError(Cause.NOT_A_MANAGER, "HTTP 404")
    if reply.status != 200:
        raise reply.rejection
    return Identity.of(reply.json)
