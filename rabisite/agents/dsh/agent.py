from collections.abc import Sequence
from typing import TypeVar

import msgspec
from django.db.models.signals import post_delete
from django.utils import timezone, translation

from rabisite.access import callers, proofs
from rabisite.access.models import Token
from rabisite.agents.dsh import activity, frames, hosts, link, reports, requests, routing, turns, usage
from rabisite.agents.dsh.installer import BridgeInstaller
from rabisite.agents.dsh.models import KEY, Bridge
from rabisite.agents.shared import offered
from rabisite.manager import wire
from rabisite.runtime import db, peers, preferences, tasks
from rabisite.runtime.strings import Json
from rabisite.sessions import envelopes, message_cards
from rabisite.sessions.agents import Agent
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.conversation import Excerpt, Trace, TranscriptPage
from rabisite.sessions.drivers import AgentOffer, Driver
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Message, Request, Session
from rabisite.sessions.steering import SlashCommand

T = TypeVar("T")

_LOADING_SECONDS = 60  # DSH reads the whole log of a session that it has not loaded.


class _CardCall(wire.Wire, frozen=True):
    text: str
    language: str = ""


class Dsh(Agent, Driver, BridgeInstaller):
    key, name = KEY, "DSH"
    refusal = Fault.REFUSED
    question_tool = requests.QUESTION_TOOL
    is_reached_by_managers = has_queue = takes_pictures = announces_messages = True
    has_connection = ends_with_connection = True
    wakes_over_connection = steers_over_connection = stops_over_connection = True

    def ready(self) -> None:
        tasks.register("hosts", hosts.follow)
        peers.answer(routing.QUESTION, routing.answer)
        post_delete.connect(hosts.revoke, Token)
        callers.recognise(frames.holder_of)
        callers.recognise(hosts.holder_of)
        proofs.add_installed_tokens(hosts.token_digests)
        link.run_while_connected(usage.catch_up)
        link.on_event("sessions", reports.Batch, reports.receive)
        link.on_event("activity", activity.Batch, activity.receive)
        link.on_event("usage", usage.BridgeLog, usage.receive)
        link.on_event("origin", str, hosts.note_origin)
        link.on_call("signInFrame", str, frames.sign_in)
        link.on_call("turn", turns.TurnCall, turns.begin)
        link.on_call("stopping", str, turns.stop)
        link.on_call("page.envelope", _CardCall, _card)

    def offers(self) -> list[AgentOffer]:
        return [AgentOffer(self.key, self.name, bool(_connected_here()))]

    def call_seconds(self) -> float:
        return link.CALL_SECONDS

    async def menu(self, key: str, cwd: str) -> Menu:
        if not await db.read(_connected_here):
            raise AgentError(Fault.AWAY)
        return Menu()

    async def create(self, key: str, cwd: str, title: str, choices: Choices) -> str:
        offered.check(choices, Menu())  # A new session has the model and permissions that DSH's own settings name.
        return await routing.create_session(cwd, title, await db.read(_connected_here))

    async def look_for(self, session_id: str) -> None:
        for bridge in await routing.every():
            try:
                await routing.ask_for_report(bridge, "session", {"sessionId": session_id})
            except AgentError as error:
                if error.fault != Fault.NOT_FOUND:
                    raise

    async def refresh(self, session: Session) -> None:
        await _change(session, "session")

    async def slash_commands(self, session: Session) -> Sequence[SlashCommand]:
        return await _call(session, "commands", {}, tuple[SlashCommand, ...])

    async def send(self, session: Session, message: Message, *, if_idle: bool) -> None:
        """Each kind has a call of its own, so an older bridge refuses what it lacks."""
        if message.command:
            await _run_command(session, message)
            return
        text = message.text  # A reply is the user's own prompt.
        if message.kind != Message.Kind.REPLY:
            text = envelopes.write(message.sender, message.text, message.delivery_id, timezone.now())
        asked = {
            "promptId": message.delivery_id,
            "text": text,
            "headline": message_cards.headline(message),
            "ifIdle": if_idle,
            "pictures": msgspec.to_builtins(message.pictures.shown),
        }
        name = "steer" if message.is_urgent else "prompt"
        taken = await _call(session, name, asked, object)
        if message.showing:
            await db.write(message.note_pictures, are_shown=taken == "with pictures" and not message.pictures.left_out)

    async def answer(self, session: Session, request: Request) -> None:
        if not await _call(session, "answer", requests.answer_for(request.agent_ask, request.agent_answer), bool):
            raise AgentError(Fault.ANSWERED)

    async def stop(self, session: Session) -> None:
        await _change(session, "stop")

    async def trace(self, session: Session, message: Message) -> Trace:
        return await _call(session, "trace", {"promptId": message.delivery_id}, Trace)

    async def run(self, session: Session, message: Message) -> None:
        await _call(session, "run", {"promptId": message.delivery_id}, bool)

    async def recall(self, session: Session, message: Message) -> None:
        await _call(session, "recall", {"promptId": message.delivery_id}, bool)

    async def excerpt(self, session: Session, size: int, room: int) -> Excerpt:
        return await _call(session, "excerpt", {"size": size, "room": room}, Excerpt, _LOADING_SECONDS)

    async def transcript(self, session: Session, before: int | None, size: int, text_limit: int) -> TranscriptPage:
        return await _call(
            session, "transcript", {"before": before, "size": size, "textLimit": text_limit}, TranscriptPage
        )

    async def rename(self, session: Session, title: str) -> None:
        await _change(session, "rename", title=title)

    async def show(self, session: Session) -> None:
        if not await _call(session, "show", {}, bool):
            raise AgentError(Fault.REFUSED, "None of the host's pages is open.")


async def _call(session: Session, name: str, data: Json, kind: type[T], seconds: float = link.CALL_SECONDS) -> T:
    bridge = await routing.bridge_of(session)
    return await bridge.call(name, {"sessionId": session.session_id, **data}, kind, seconds)


async def _run_command(session: Session, message: Message) -> None:
    prompt = message_cards.prompt_of(message)
    assert prompt.command
    asked = {
        "promptId": prompt.delivery_id,
        "name": prompt.command.name,
        "text": prompt.text,
    }
    await _call(session, "command", asked, bool)


async def _change(session: Session, name: str, **data: str) -> None:
    await routing.ask_for_report(await routing.bridge_of(session), name, {"sessionId": session.session_id, **data})


async def _card(bridge: link.BridgeLink, asked: _CardCall) -> message_cards.MessageCard | None:
    with translation.override(preferences.language_of(asked.language) or "en"):
        return message_cards.card(asked.text)


def _connected_here() -> list[int]:
    """A task's folder is on this machine, so its DSH must be too."""
    return [each.pk for each in Bridge.objects.all() if each.host.is_connected and each.host.is_here]
