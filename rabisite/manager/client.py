"""The connection contract: find the Manager, check it, read within budget, and write at most once."""

import asyncio
import contextlib
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal
from urllib.parse import quote

from rabisite.access import policy
from rabisite.manager import discovery, transport
from rabisite.manager.errors import Cause, ManagerError, Problem, Unreachable
from rabisite.manager.features import BUILTIN, NEWER, OLDER, Feature
from rabisite.manager.identity import ManagerIdentity
from rabisite.manager.transport import Reply
from rabisite.runtime.offloading import in_thread

SESSION_HEADER = "X-Rabisite-Session"


@dataclass(frozen=True)
class Target:
    """How the Manager is found. `value` is an origin, or for "host" the executable."""

    kind: Literal["builtin", "host", "address"]
    value: str = ""

    @property
    def key(self) -> str:
        return self.kind if self.is_in_process else f"{self.kind}:{self.value}"

    @property
    def is_in_process(self) -> bool:
        """For the client and the built-in Manager only. Other rooms ask what the Manager can do."""
        return self.kind == "builtin"

    @property
    def has_agent_hooks(self) -> bool:
        """It acts on every stage of a turn, and installs hooks of its own in Claude Code and Codex."""
        return not self.is_in_process

    @property
    def relays_sessions(self) -> bool:
        """It reaches DSH by itself, without the bridge."""
        return not self.is_in_process

    @property
    def makes_personas(self) -> bool:
        """It has a default persona for every folder, so nobody needs to choose one."""
        return self.is_in_process

    @property
    def uses_local_speech(self) -> bool:
        return self.is_in_process

    @property
    def serves_feedback_files(self) -> bool:
        return self.is_in_process


@dataclass(frozen=True)
class Budgets:
    """Seconds for a whole operation, for one read, and for the Host's status."""

    operation: float = 60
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
    identity: ManagerIdentity
    deadline: float
    meta: Reply = field(repr=False)
    writer_headers: Mapping[str, str] = field(default_factory=dict)

    def for_agent(self, session_id: str) -> "Connection":
        """The same connection with its writes marked as that agent's, which can then decide nothing for the user."""
        headers = {policy.MARK_HEADER: policy.AGENT_MARK}
        if self.target.is_in_process:
            headers[SESSION_HEADER] = quote(session_id)
        return replace(self, writer_headers=headers)

    def for_person(self, language: str) -> "Connection":
        """The same connection for a person's own edit. No gate holds that back, and a refusal is in their words."""
        if not self.target.is_in_process:
            return self
        return replace(self, writer_headers={policy.MARK_HEADER: policy.PERSON_MARK, "Accept-Language": language})

    @property
    def features(self) -> frozenset[Feature]:
        if self.target.is_in_process:
            return BUILTIN
        return NEWER if self.identity.newer else OLDER

    @property
    def source(self) -> str:
        """A name for this Manager's data that outlives its ports and instance ids."""
        if not self.target.is_in_process and self.identity.guid:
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
        reply = await transport.exchange(method, self.origin + path, seconds, headers=headers, **request)
        if reply.status >= 300:
            raise reply.rejection
        return reply

    async def write(self, method: str, path: str, body: Any, *, key: str, etag: str = "") -> Outcome:
        headers = {"Idempotency-Key": key, **self.identity.write_headers, **self.writer_headers}
        if etag and etag.isascii():
            headers["If-Match"] = etag
        return await self.submit(method, path, judge, json=body, headers=headers)

    async def submit(self, method: str, path: str, verdict: Callable[[Reply], Outcome], **request: Any) -> Outcome:
        """Send once, and believe the answer only if the same run of the Manager is there afterwards."""
        if self.remaining <= 0:
            return Outcome("refused", Problem(Cause.TIMEOUT))
        try:
            reply = await transport.exchange(method, self.origin + path, self.remaining, **request)
        except Unreachable as error:
            return Outcome("refused", error.problem)
        except ManagerError as error:
            return Outcome("uncertain", error.problem)
        outcome = verdict(reply)
        if outcome.state == "uncertain" or self.target.is_in_process:
            return outcome
        try:
            await self.verify()
        except ManagerError as error:
            if outcome.state == "done" or reply.fields.get("commitState") != "not_started":
                return Outcome("uncertain", error.problem, reply)
        return outcome

    async def verify(self) -> None:
        """Fail unless the Manager has not restarted since this connection was made."""
        meta = await _meta(self.origin, min(self.budgets.read, self.remaining))
        if ManagerIdentity.of(meta.json).run != self.identity.run:
            raise ManagerError(Cause.RESTARTED)


def _successful(reply: Reply) -> Reply:
    if isinstance(reply.json, dict) and reply.json.get("code") == -1:
        raise reply.rejection
    return reply


def judge(reply: Reply) -> Outcome:
    """What an answer to a write proves."""
    succeeded = 200 <= reply.status < 300
    if succeeded and reply.fields.get("code", -1) != -1:
        return Outcome("done", None, reply)
    if succeeded and "code" not in reply.fields:
        return Outcome("uncertain", Problem(Cause.BAD_SHAPE if reply.fields else Cause.NOT_JSON), reply)
    problem = Problem(Cause.CONFLICT) if reply.status == 412 else reply.rejection.problem
    return Outcome("uncertain" if reply.may_have_changed else "refused", problem, reply)


async def connect(target: Target, budgets: Budgets, *, to_write: bool = False, ready: bool = True) -> Connection:
    """Begin an operation, or raise `Unreachable`. Nothing is remembered from an earlier one.

    Without `ready`, a Manager that is not fit for work will do.
    """
    deadline = time.monotonic() + budgets.operation
    try:
        try:
            return await _connect(target, budgets, deadline, ready)
        except ManagerError as error:
            # Rabi may have moved to another port since the Host was asked. A fixed address that has
            # just used up its time would only use it up again.
            if to_write or (error.problem.cause == Cause.TIMEOUT and target.kind != "host"):
                raise
            return await _connect(target, budgets, deadline, ready)
    except ManagerError as error:
        raise Unreachable(error.problem.cause, error.problem.detail) from None


async def _connect(target: Target, budgets: Budgets, deadline: float, ready: bool) -> Connection:
    if target.kind != "host":
        return await _check(target, budgets, deadline, ready, None)
    if found := await in_thread(discovery.published, target.value):
        with contextlib.suppress(ManagerError, TimeoutError):
            return await asyncio.wait_for(_check(target, budgets, deadline, ready, found), budgets.host)
    found = await discovery.discover(target.value, min(budgets.host, deadline - time.monotonic()))
    return await _check(target, budgets, deadline, ready, found)


async def _check(
    target: Target, budgets: Budgets, deadline: float, ready: bool, found: discovery.DiscoveredManager | None
) -> Connection:
    origin = found.origin if found else target.value
    if target.is_in_process:
        origin = transport.IN_PROCESS
    if not origin:
        raise ManagerError(Cause.NO_ADDRESS)
    meta = await _meta(origin, min(budgets.read, deadline - time.monotonic()))
    identity = ManagerIdentity.of(meta.json)
    if found and found.run != identity.run:
        raise ManagerError(Cause.WRONG_IDENTITY)
    if ready and not identity.ready:
        raise ManagerError(Cause.NOT_READY, identity.health)
    return Connection(target, budgets, origin, identity, deadline, meta)


async def _meta(origin: str, seconds: float) -> Reply:
    reply = await transport.exchange("GET", origin + "/meta", seconds)
    if reply.status == 404:
        raise ManagerError(Cause.NOT_A_MANAGER, "HTTP 404")
    if reply.status != 200:
        raise reply.rejection
    return reply
