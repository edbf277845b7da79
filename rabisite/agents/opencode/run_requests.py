"""The permissions and questions of a run, its subagents' included."""

import asyncio
import contextlib

import msgspec

from rabisite.agents.opencode import permissions
from rabisite.agents.opencode.permissions import Request
from rabisite.agents.opencode.rows import Message
from rabisite.agents.opencode.server import Server
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.clients import TurnListener
from rabisite.sessions.local.session import LocalSession

_ALLOW = {"action": "reply", "body": {"reply": "once"}}


class RunRequests:
    """OpenCode forgets "Always allow" when it quits, so `run_settings` keeps that.

    As a rule of OpenCode's session it would also overrule what `plan` forbids.
    """

    def __init__(self, server: Server, session: LocalSession, listener: TurnListener) -> None:
        self._server, self._session, self._listener = server, session, listener
        self._asking: dict[str, asyncio.Task[None]] = {}
        self._looking = asyncio.Lock()

    async def look(self) -> None:
        """The process has only this session, so all are its own or its subagents'."""
        async with self._looking:
            asked = {}
            for kind in ("permission", "question"):
                for each in await self._server.get(f"/{kind}"):
                    asked[f"/{kind}/{each['id']}"] = msgspec.convert(each, Request)
            for path, request in asked.items():
                if path not in self._asking:
                    self._asking[path] = asyncio.create_task(self._settle(path, request))
            # One answer can settle several.
            for path in self._asking.keys() - asked.keys():
                self._asking.pop(path).cancel()

    async def close(self) -> None:
        for task in self._asking.values():
            task.cancel()
        await asyncio.gather(*self._asking.values(), return_exceptions=True)

    @property
    def _allowed(self) -> dict[str, list[str]]:
        """The patterns of each permission."""
        return dict(self._session.run_settings.get("allowed", {}))

    async def _settle(self, path: str, request: Request) -> None:
        with contextlib.suppress(AgentError, ConnectionError):  # The turn was stopped.
            call: Json = _ALLOW
            if not permissions.is_covered(request, self._allowed.get(request.permission, [])):
                call = await self._ask(request)
            await self._server.post(f"{path}/{call['action']}", call["body"])

    async def _ask(self, request: Request) -> Json:
        ask = permissions.ask_of(await self._with_input(request), "session")
        call = permissions.call_for(ask, await self._listener.ask(ask))
        if call["body"].get("reply") == "always":
            allowed = self._allowed
            allowed[request.permission] = [*allowed.get(request.permission, []), *request.always]
            self._session.run_settings = self._session.run_settings | {"allowed": allowed}
            await self._listener.note_settings()
        return call

    async def _with_input(self, request: Request) -> Request:
        if request.tool is None:
            return request
        path = f"/session/{request.session_id}/message/{request.tool.message_id}"
        for part in msgspec.convert(await self._server.get(path), Message).parts:
            if part.call_id == request.tool.call_id and part.state.status == "running":
                return msgspec.structs.replace(request, input=part.state.input)
        return request
