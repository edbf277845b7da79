"""An agent that speaks JSON-RPC, over the `acp` package's connection."""

import asyncio
from abc import abstractmethod
from typing import Any

from acp import RequestError
from acp.connection import Connection

from rabisite.agents.shared.records import as_object
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.clients import AgentClient

_FAULTS = {-32000: Fault.SIGNED_OUT}


class RpcClient(AgentClient):
    _connection: Connection | None = None

    @property
    def connection(self) -> Connection:
        if self._connection is None:
            self._in_order = asyncio.Lock()
            self._connection = Connection(self._handle, self.process)
        return self._connection

    @abstractmethod
    async def on_notice(self, method: str, params: Json) -> None: ...

    @abstractmethod
    async def on_request(self, method: str, params: Json) -> Json | None:
        """None if the site does not know the method."""

    async def call(self, method: str, **params: Any) -> Json:
        try:
            result = await self.connection.send_request(method, params)
        except RequestError as error:
            raise AgentError(_FAULTS.get(error.code, Fault.REFUSED), str(error)) from None
        finally:
            await self.catch_up()
        return as_object(result)

    async def catch_up(self) -> None:
        """Wait for the notices that have come so far."""
        await asyncio.sleep(0)  # Each has a task, which may not have begun.
        async with self._in_order:
            pass

    async def close(self) -> None:
        await self.connection.close()

    async def _handle(self, method: str, params: Any, is_notice: bool) -> Json | None:
        params = as_object(params)
        if is_notice:
            async with self._in_order:
                await self.on_notice(method, params)
            return None
        await self.catch_up()
        result = await self.on_request(method, params)
        if result is None:
            raise RequestError.method_not_found(method)
        return result
