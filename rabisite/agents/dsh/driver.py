"""DSH, reached through the bridge that runs inside it."""

from collections.abc import Collection

import msgspec
from django.utils import timezone

from rabisite.agents.dsh import hosts, requests, routing
from rabisite.agents.dsh.routing import Bridge
from rabisite.runtime import db
from rabisite.sessions import catalogue, envelopes, message_cards
from rabisite.sessions.conversation import Excerpt, Trace, TranscriptPage
from rabisite.sessions.drivers import AgentOffer, Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Host, Message, Request, Session

_LOADING_SECONDS = 60  # DSH reads the whole log of a session that it has not loaded.


class DshDriver(Driver):
    refusal = Fault.REFUSED
    is_reached_by_managers = True
    has_queue = True
    takes_pictures = True
    can_trace = True
    can_read_transcript = True
    has_connection = True
    ends_with_connection = True
    announces_messages = True

    def drives(self, host: Host) -> bool:
        return host.agent_type == "dsh" and not host.target

    def name_of(self, host: Host) -> str:
        return "DSH"

    def can_wake(self, session: Session) -> bool:
        return True

    def works_here(self, session: Session) -> bool:
        return not session.host.is_elsewhere

    def can_stop(self, session: Session) -> bool:
        return True

    def offers(self) -> list[AgentOffer]:
        return [AgentOffer("dsh", "DSH", bool(_connected_here()))]

    async def check(self, key: str, cwd: str) -> None:
        if not await db.read(_connected_here):
            raise AgentError(Fault.AWAY)

    async def create(self, key: str, cwd: str, title: str) -> str:
        await self.check(key, cwd)
        return await create_session(cwd, title, [each.pk for each in await db.read(_connected_here)])

    async def look_for(self, session_id: str) -> None:
        for bridge in await routing.every():
            try:
                await _ask_for_report(bridge, "session", {"sessionId": session_id})
            except AgentError as error:
                if error.fault != Fault.NOT_FOUND:
                    raise

    async def refresh(self, session: Session) -> None:
        await _ask_for_report(bridge_of(session), "session", {"sessionId": session.session_id})

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        text = message.text  # A reply is the user's own prompt.
        if message.kind != Message.Kind.REPLY:
            text = envelopes.write(message.sender, message.text, message.delivery_id, timezone.now())
        asked = {
            "sessionId": session.session_id,
            "promptId": message.delivery_id,
            "text": text,
            "headline": message_cards.headline(message),
            "ifIdle": if_idle,
            "pictures": msgspec.to_builtins(message.pictures.shown),
        }
        taken = await bridge_of(session).call("prompt", asked, object)
        if message.showing:
            await db.write(message.note_pictures, are_shown=taken == "with pictures" and not message.pictures.left_out)

    async def answer(self, session: Session, request: Request) -> None:
        asked = {"sessionId": session.session_id, **requests.answer_for(request.agent_ask, request.agent_answer)}
        if not await bridge_of(session).call("answer", asked, bool):
            raise AgentError(Fault.ANSWERED)

    async def stop(self, session: Session) -> None:
        await _ask_for_report(bridge_of(session), "stop", {"sessionId": session.session_id})

    async def trace(self, session: Session, message: Message) -> Trace:
        asked = {"sessionId": session.session_id, "promptId": message.delivery_id}
        return await bridge_of(session).call("trace", asked, Trace)

    async def run(self, session: Session, message: Message) -> None:
        await bridge_of(session).call("run", {"sessionId": session.session_id, "promptId": message.delivery_id}, bool)

    async def recall(self, session: Session, message: Message) -> None:
        asked = {"sessionId": session.session_id, "promptId": message.delivery_id}
        await bridge_of(session).call("recall", asked, bool)

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        asked = {"sessionId": session.session_id, "size": size, "room": room}
        return await bridge_of(session).call("excerpt", asked, Excerpt, _LOADING_SECONDS)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        asked = {"sessionId": session.session_id, "before": before, "size": size, "textLimit": text_limit}
        return await bridge_of(session).call("transcript", asked, TranscriptPage)

    async def rename(self, session: Session, title: str) -> None:
        await _ask_for_report(bridge_of(session), "rename", {"sessionId": session.session_id, "title": title})

    async def show(self, session: Session) -> None:
        if not await bridge_of(session).call("show", {"sessionId": session.session_id}, bool):
            raise AgentError(Fault.REFUSED, "None of the host's pages is open.")


def bridge_of(session: Session) -> Bridge:
    """For what only DSH offers, such as its attachments and its models."""
    driver = session.host.driver
    if not isinstance(driver, DshDriver):
        raise AgentError(driver.refusal)
    return routing.to(session.host)


async def bridge_with_models(session: Session) -> Bridge | None:
    """The session's own DSH. Another agent's session borrows the models of any."""
    if session.host.agent_type == "dsh":
        return bridge_of(session)
    return next(iter(await routing.every()), None)


async def create_session(cwd: str, title: str, among: Collection[int] | None = None) -> str:
    """Returns its id. Of several hosts, the one that already works in `cwd` gets it."""
    bridges = [each for each in await routing.every() if among is None or each.host_id in among]
    if not bridges:
        raise AgentError(Fault.AWAY)
    there = await db.read(set, catalogue.rows().filter(cwd=cwd).values_list("host_id", flat=True))
    chosen = next((each for each in bridges if each.host_id in there), bridges[0])
    return await _ask_for_report(chosen, "create", {"cwd": cwd, "title": title})


def _connected_here() -> list[Host]:
    """A task's folder is on this machine, so its DSH must be too."""
    return [each for each in hosts.bridges() if each.is_connected and not each.is_elsewhere]


async def _ask_for_report(bridge: Bridge, name: str, data: dict[str, str]) -> str:
    """A call that reports a session and then answers with its id. The report is stored when this returns."""
    session_id = await bridge.call(name, data, str)
    await bridge.caught_up()
    return session_id
