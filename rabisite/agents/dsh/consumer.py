"""`/ws/bridge/`: who may connect, the greeting, and the end of a connection."""

import asyncio
import contextlib
import logging

from autobahn.exception import Disconnected

from rabisite import manager
from rabisite.agents.dsh import hosts, link, reports, routing
from rabisite.agents.dsh.link import BridgeLink, Frame, Malformed
from rabisite.agents.dsh.models import Bridge
from rabisite.runtime import db, rawhttp, tasks
from rabisite.runtime.sockets import LeanConsumer
from rabisite.sessions.errors import AgentError

logger = logging.getLogger(__name__)

Objection = Bridge.Objection

# daphne cannot send a reason with a close code, so the bridge holds the texts for these.
WRONG_TOKEN, RESTART = 4401, 4500
CLOSE_CODES = {Objection.MALFORMED: 4400, Objection.SECOND: 4409, Objection.TOO_LARGE: 4413, Objection.PROTOCOL: 4426}

_PROBE_SECONDS = 3
_admission = asyncio.Lock()
_consumers: dict[int, "BridgeConsumer"] = {}


class BridgeConsumer(LeanConsumer):
    bridge: Bridge | None = None
    link: BridgeLink | None = None
    _serving: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        token = (rawhttp.header(dict(self.scope), b"authorization") or "").removeprefix("Bearer ")
        self.bridge = await db.write(hosts.admitted_by, token)
        await self.accept()  # Accept first, because a refused handshake cannot carry a close code.
        if self.bridge is None:
            await self.close(WRONG_TOKEN)

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        if self.bridge is None:
            return
        body = bytes_data or (text_data or "").encode()
        if len(body) > link.FRAME_LIMIT:
            await self._object(Objection.TOO_LARGE)
            return
        try:
            frame = link.typed(manager.parse_json(body), Frame)
            if self.link:
                self.link.receive(frame)
            else:
                await self._greet(self.bridge, frame)
        except (Malformed, manager.ManagerError):
            await self._object(Objection.MALFORMED)

    def ended(self) -> None:
        if self.link and self._serving:
            self._serving.cancel()
            self.link.close()
            del _consumers[self.link.host_id]
            tasks.spawn(db.write(hosts.disconnect, self.link.host_id))
        self.bridge = self.link = None

    async def _greet(self, bridge: Bridge, frame: Frame) -> None:
        if frame.event != "hello" or not isinstance(frame.data, dict):
            raise Malformed
        if frame.data.get("protocol") != link.PROTOCOL:
            await self._object(Objection.PROTOCOL)
            return
        hello = link.typed(frame.data, hosts.Hello)
        async with _admission:
            if rival := _consumers.get(bridge.pk):
                if await rival.is_alive():
                    await self._object(Objection.SECOND)
                    return
                await rival.hang_up(RESTART)
            elif await _is_alive_elsewhere(bridge):
                await self._object(Objection.SECOND)
                return
            since = await db.write(hosts.connect, bridge.pk, hello)
            self.link, _consumers[bridge.pk] = BridgeLink(bridge.pk, self._write), self
            self.link.open()
            self._serving = tasks.spawn(self._serve(self.link, bridge.token_digest, since))

    async def is_alive(self) -> bool:
        """After sleep or a lost network, a dead connection still looks open."""
        try:
            return self.link is not None and await self.link.call("ping", None, bool, _PROBE_SECONDS)
        except AgentError:
            return False

    async def hang_up(self, code: int) -> None:
        self.ended()
        with contextlib.suppress(Disconnected):
            await self.close(code)

    async def _serve(self, opened: BridgeLink, digest: str, since: int) -> None:
        code = WRONG_TOKEN
        try:
            unsure = [] if since else await db.read(reports.in_mid_turn, opened.host_id)
            await opened.tell("welcome", {"since": since, "unsure": unsure})
            await tasks.race(opened.run(), _beat(opened, digest))
        except Exception as error:
            code = RESTART
            if not isinstance(error, AgentError):
                logger.exception("The connection to the bridge failed, and will be opened again.")
        tasks.spawn(self.hang_up(code))

    async def _object(self, objection: Objection) -> None:
        if self.bridge:
            await db.write(hosts.note_objection, self.bridge.pk, objection)
        await self.hang_up(CLOSE_CODES[objection])

    async def _write(self, text: str) -> None:
        with contextlib.suppress(Disconnected):  # The connection is closing, which fails every open call.
            await self.send(text)


async def _is_alive_elsewhere(bridge: Bridge) -> bool:
    try:
        return await routing.to(bridge).call("ping", None, bool, _PROBE_SECONDS)
    except AgentError:
        return False


async def _beat(opened: BridgeLink, digest: str) -> None:
    """Send heartbeats until the token is revoked or the bridge stops answering."""
    while True:
        await asyncio.sleep(hosts.HEARTBEAT_SECONDS)
        await opened.call("ping", None, bool)
        if not await db.write(hosts.renew, opened.host_id, digest):
            return
