"""The usage windows and the context's fill of a headless Claude Code, as its frames tell."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

from django.utils import timezone

from rabisite.agents.claude import limits
from rabisite.agents.shared.records import as_object, object_at
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError
from rabisite.sessions.gauges import Gauges

_INPUTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


class Meter:
    def __init__(self, call: Callable[..., Awaitable[Json]], report: Callable[[Gauges], Awaitable[None]]) -> None:
        """`call` makes a control request."""
        self._call, self._report = call, report
        self._model = ""
        self._tokens: int | None = None
        self._sizes: dict[str, int] = {}  # of each model's window
        self._asked_for: set[str] = set()
        self._asking: set[asyncio.Task[None]] = set()

    async def note(self, frame: Json) -> None:
        """No call can be waited for here, since its answer is a later frame."""
        match frame:
            case {"type": "rate_limit_event", "rate_limit_info": info} if windows := limits.windows_in(info):
                await self._report(Gauges(timezone.now(), windows))
            case {"subtype": "init", "model": str(model)}:
                self._model = model
            case {"type": "assistant", "message": {"usage": usage}} if tokens := _input_of(usage):
                self._tokens = tokens
                await self._report_context()
                if self._model not in {*self._sizes, *self._asked_for}:
                    self._asked_for.add(self._model)
                    self._start(self._ask_for_sizes())
            case {"subtype": "compact_boundary"}:
                self._tokens = None
                self._start(self._ask_for_estimate())
            case {"type": "result", "modelUsage": by_model}:
                await self._note_sizes(by_model)

    async def note_model(self, model: str) -> None:
        """A command has left it with this one."""
        self._model = model
        await self._report_context()

    def _start(self, asking: Coroutine[Any, Any, None]) -> None:
        """It ends with the process at the latest."""
        task = asyncio.create_task(asking)
        self._asking.add(task)
        task.add_done_callback(self._asking.discard)

    async def _ask_for_sizes(self) -> None:
        """A result names them too, but a task's first turn may last for hours."""
        with contextlib.suppress(AgentError, ConnectionError):
            said = await self._call("get_usage", skip_behaviors=True)
            await self._note_sizes(object_at(said, "session").get("model_usage"))

    async def _ask_for_estimate(self) -> None:
        """The boundary's own count leaves out the system prompt and the tools."""
        with contextlib.suppress(AgentError, ConnectionError):
            said = await self._call("get_context_usage", detail="summary")
            if self._tokens is None:  # A reply may have come meanwhile, with the true count.
                self._tokens = _count_at(said, "totalTokens") or None
                await self._report_context()

    async def _note_sizes(self, by_model: Any) -> None:
        sizes = {model: _count_at(each, "contextWindow") for model, each in as_object(by_model).items()}
        if not sizes.items() <= self._sizes.items():
            self._sizes |= sizes
            await self._report_context()

    async def _report_context(self) -> None:
        size = self._sizes.get(self._model)
        if size and self._tokens is not None:
            await self._report(Gauges(timezone.now(), context_percent=100 * self._tokens / size))


def _input_of(usage: Any) -> int:
    """None are counted for a notice of Claude Code's own."""
    return sum(_count_at(usage, name) for name in _INPUTS)


def _count_at(record: Any, name: str) -> int:
    count = as_object(record).get(name)
    if isinstance(count, int) and 0 < count < 2**53:
        return count
    return 0
