"""DSH without the bridge. A Manager passes messages on, and says only whether a session is working."""

from rabisite import manager
from rabisite.agents.relayed import threads
from rabisite.manager import ManagerError
from rabisite.runtime import db
from rabisite.sessions.drivers import Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Host, Message, Session


class RelayedDriver(Driver):
    refusal = Fault.NEEDS_BRIDGE
    is_reached_by_managers = True
    has_queue = True
    has_connection = True

    def drives(self, host: Host) -> bool:
        return bool(host.target)

    def name_of(self, host: Host) -> str:
        return "DSH"

    def can_wake(self, session: Session) -> bool:
        return True

    async def look_for(self, session_id: str) -> None:
        if await db.read(threads.is_in_use):
            await threads.refresh(session_id)

    async def refresh(self, session: Session) -> None:
        if not await db.read(threads.is_in_use):
            raise AgentError(self.refusal)
        await threads.refresh(session.session_id)

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        try:
            api = await manager.open_api(to_write=True)
        except ManagerError as error:
            raise AgentError(Fault.MANAGER, str(error.problem)) from None
        request = {
            "threadId": session.session_id,
            "cwd": session.cwd,
            # RabiRoute 0.2.0 writes no id into its envelope, and a person may look for it.
            "prompt": f"{message.text}\n\n(deliveryId: {message.delivery_id})",
            "messageSource": message.sender,
            "deliveryId": message.delivery_id,
        }
        outcome = await api.act_on_thread(threads.ADAPTER, "send", request, manager.key_of(message.delivery_id))
        if outcome.state != "done":
            raise AgentError(Fault.MANAGER, str(outcome.problem), is_uncertain=outcome.state == "uncertain")
