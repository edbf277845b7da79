"""DSH without the bridge. A Manager passes messages on, and says only whether a session is working."""

from rabisite import manager
from rabisite.agents.relayed import threads
from rabisite.manager import ManagerError
from rabisite.runtime import db
from rabisite.sessions.agents import Agent
from rabisite.sessions.drivers import Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Session


class Relayed(Agent, Driver):
    key, name = threads.KEY, "DSH"
    refusal = Fault.NEEDS_BRIDGE
    can_trace = can_read_transcript = has_folders = False
    is_reached_by_managers = has_queue = has_connection = wakes_over_connection = True

    def kind_of(self, variant: str) -> str:
        return threads.ADAPTER

    def call_seconds(self) -> float:
        if threads.is_in_use():
            return manager.config.budgets().operation
        return 0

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
