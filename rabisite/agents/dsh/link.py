"""One bridge's open connection: calls in both directions, events from it, and the boards that it keeps.

Every frame is one JSON object:

    {"call": name, "id": n, "data": …}     answered by {"id": n, "data": …} or {"id": n, "error": {code, message}}
    {"event": name, "data": …}             not answered; handled in the order sent
    {"cancel": n}                          the caller of n no longer waits

A board is a table that the bridge holds a copy of, so that it can answer the host without asking.
Higher rooms add calls, events and connection tasks in `AppConfig.ready()`.
"""

import asyncio
import itertools
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from typing import Any, TypeVar

import msgspec

from rabisite.access.policy import MIB
from rabisite.runtime import db, tasks
from rabisite.sessions.errors import AgentError, Fault

T = TypeVar("T")
Handler = Callable[["BridgeLink", Any], Awaitable[Any]]
ConnectionTask = Callable[["BridgeLink"], Coroutine[Any, Any, None]]

PROTOCOL = 1
FRAME_LIMIT = 4 * MIB
CALL_SECONDS = 30

logger = logging.getLogger(__name__)

_BOARD_ROWS = 200  # in one frame
_FAULTS = {
    "session/not-found": Fault.NOT_FOUND,
    "archived": Fault.ARCHIVED,
    "busy": Fault.BUSY,
    "no-command": Fault.NO_COMMAND,
    "too-large": Fault.TOO_LARGE,
    "unsaved": Fault.UNSAVED,
}

_calls: dict[str, tuple[Any, Handler]] = {}
_events: dict[str, tuple[Any, Handler]] = {}
_connection_tasks: list[ConnectionTask] = []
_open: dict[int, "BridgeLink"] = {}


class Malformed(Exception):
    pass


class _Failure(msgspec.Struct, frozen=True):
    code: str = ""
    message: str = ""


class Frame(msgspec.Struct, frozen=True):
    call: str = ""
    event: str = ""
    id: int | None = None
    cancel: int | None = None
    data: Any = None
    error: _Failure | None = None


def on_call(name: str, kind: type[T], handler: Callable[["BridgeLink", T], Awaitable[Any]]) -> None:
    """Answer the bridge's call. It relays those named `page.…` for the host's signed-in pages."""
    _calls[name] = (kind, handler)


def on_event(name: str, kind: type[T], handler: Callable[["BridgeLink", T], Awaitable[None]]) -> None:
    _events[name] = (kind, handler)


def run_while_connected(job: ConnectionTask) -> None:
    """Run `job` beside every connection, for as long as that is open."""
    _connection_tasks.append(job)


def to(host_id: int) -> "BridgeLink":
    if host_id not in _open:
        raise AgentError(Fault.AWAY)
    return _open[host_id]


def every() -> list["BridgeLink"]:
    return list(_open.values())


def typed(value: Any, kind: type[T]) -> T:
    try:
        return msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise Malformed(str(error)) from None


class BridgeLink:
    def __init__(self, host_id: int, send: Callable[[str], Awaitable[None]]) -> None:
        self.host_id = host_id
        self.listed = asyncio.Event()  # The catalogue has caught up.
        self.notes: dict[str, Any] = {}  # What handlers keep for the life of the connection.
        self._send = send
        self._numbers = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Frame]] = {}
        self._answering: dict[int, asyncio.Task[None]] = {}
        self._inbox: asyncio.Queue[Callable[[], Awaitable[None]]] = asyncio.Queue()
        self._boards: defaultdict[str, dict[str, Any]] = defaultdict(dict)

    def open(self) -> None:
        _open[self.host_id] = self

    def close(self) -> None:
        if _open.get(self.host_id) is self:
            del _open[self.host_id]
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_exception(AgentError(Fault.GONE))
        for task in self._answering.values():
            task.cancel()

    async def run(self) -> None:
        """Handle events and keep the connection tasks going. It ends only by failing."""
        async with asyncio.TaskGroup() as group:
            for job in _connection_tasks:
                group.create_task(job(self))
            while True:
                await (await self._inbox.get())()

    def receive(self, frame: Frame) -> None:
        if frame.event in _events:
            kind, handler = _events[frame.event]
            data = typed(frame.data, kind)
            self._inbox.put_nowait(lambda: handler(self, data))
        elif frame.cancel is not None:
            if task := self._answering.get(frame.cancel):
                task.cancel()
        elif (number := frame.id) is None:
            if not frame.event:  # Ignore unknown events, which a newer bridge may send.
                raise Malformed
        elif frame.call:
            self._answering[number] = tasks.spawn(self._answer(number, frame))
            self._answering[number].add_done_callback(lambda task: self._answering.pop(number, None))
        elif (answer := self._awaited.get(number)) and not answer.done():
            answer.set_result(frame)

    async def call(self, name: str, data: object, kind: type[T], seconds: float = CALL_SECONDS) -> T:
        if _open.get(self.host_id) is not self:
            raise AgentError(Fault.AWAY)
        number = next(self._numbers)
        answer = self._awaited[number] = asyncio.get_running_loop().create_future()
        try:
            async with asyncio.timeout(seconds):
                await self._write({"call": name, "id": number, "data": data})
                frame = await answer
            if frame.error and frame.error.code in _FAULTS:
                raise AgentError(_FAULTS[frame.error.code])
            if frame.error:
                raise AgentError(Fault.REFUSED, frame.error.message)
            return typed(frame.data, kind)
        except TimeoutError:
            raise AgentError(Fault.TIMEOUT) from None
        except Malformed as error:
            raise AgentError(Fault.BAD_SHAPE, str(error)) from None
        finally:
            del self._awaited[number]
            if answer.cancelled() and _open.get(self.host_id) is self:
                tasks.spawn(self._write({"cancel": number}))

    async def tell(self, name: str, data: object) -> None:
        await self._write({"event": name, "data": data})

    async def caught_up(self) -> None:
        """Wait until every event that has arrived so far has been handled."""
        reached = asyncio.Event()

        async def mark() -> None:
            reached.set()

        self._inbox.put_nowait(mark)
        try:
            await asyncio.wait_for(reached.wait(), CALL_SECONDS)
        except TimeoutError:
            raise AgentError(Fault.TIMEOUT) from None

    async def post(self, board: str, rows: Mapping[str, Any], *, whole: bool = False) -> None:
        """Change the rows of a board that differ. None removes one; `whole` removes all that are not given."""
        is_new, held = board not in self._boards, self._boards[board]
        if whole:
            rows = {**dict.fromkeys(held), **rows}
        changed = [(key, value) for key, value in rows.items() if held.get(key) != value]
        for key, value in changed:
            if value is None:
                del held[key]
            else:
                held[key] = value
        for batch in db.batches(changed, _BOARD_ROWS):
            await self.tell("board", {"name": board, "rows": dict(batch)})
        if whole and is_new:  # The bridge may still hold rows from an earlier connection.
            await self.tell("board", {"name": board, "rows": {}, "only": list(held)})

    async def _answer(self, number: int, frame: Frame) -> None:
        try:
            if frame.call not in _calls:
                raise Malformed(f"rabisite has no call {frame.call[:50]!r}.")
            kind, handler = _calls[frame.call]
            await self._write({"id": number, "data": await handler(self, typed(frame.data, kind))})
        except (Malformed, AgentError) as error:
            await self._write({"id": number, "error": _Failure("refused", str(error))})
        except Exception:
            logger.exception("The bridge's call %r failed.", frame.call)
            await self._write({"id": number, "error": _Failure("failed", "rabisite failed; its log says why.")})

    async def _write(self, frame: Mapping[str, Any]) -> None:
        encoded = msgspec.json.encode(frame)
        if len(encoded) > FRAME_LIMIT:
            raise AgentError(Fault.TOO_LARGE)
        await self._send(encoded.decode())
