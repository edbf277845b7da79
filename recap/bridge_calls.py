"""Recaps in the host: the cards on its bridge's boards, and what its pages and its command ask."""

import contextlib
from collections.abc import Collection
from typing import Any

from django.utils import timezone, translation

from rabisite.access import audience
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import wire
from rabisite.runtime import db, live, options, preferences
from rabisite.sessions import catalogue
from rabisite.sessions import topics as of_hosts
from recap import cards, config, generation, plain, presence, sidecars, topics
from recap.errors import RecapError, RecapFault
from recap.models import Sidecar


class Presence(wire.Wire, frozen=True):
    session_id: wire.Id
    client_id: str
    seq: int
    presence: str
    idle: int = 0


class RecapCall(wire.Wire, frozen=True):
    session_id: wire.Id
    language: str = ""


class Dismissed(wire.Wire, frozen=True):
    session_id: wire.Id
    key: str


def at_install() -> tuple[dict[str, Any], list[dict[str, Any]]]:
    return {"recap": True}, []


async def post(bridge: BridgeLink) -> None:
    await bridge.listed.wait()
    with live.Subscription(topics.ANY_CARD, of_hosts.ANY_SESSION, options.CHANGED) as changes:
        received = [options.CHANGED]
        while True:
            if is_whole := options.CHANGED in received:
                settings = {"hostCommand": config.HOST_COMMAND.get(), "waitMs": config.PATIENCE.get()}
                await bridge.post("page.recap", {"settings": settings})
            named = None if is_whole else {topic[1] for topic in received}
            await bridge.post("page.recaps", await db.read(_cards, bridge.host_id, named), whole=is_whole)
            received = await changes.take()


async def note_presence(bridge: BridgeLink, said: Presence) -> None:
    with contextlib.suppress(presence.Mistake):
        report = presence.PresenceReport.of(said.presence, said.client_id, str(said.seq), said.idle)
        await db.write(presence.note, said.session_id, report, timezone.now())


async def start(bridge: BridgeLink, asked: RecapCall) -> str:
    """Why it did not start, if it did not. The card says the rest."""
    try:
        await generation.ask(asked.session_id)
    except RecapError as failure:
        with translation.override(preferences.language_of(asked.language) or "en"):
            return str(failure)
    return ""


async def dismiss(bridge: BridgeLink, card: Dismissed) -> None:
    await db.write(sidecars.dismiss, card.session_id, card.key[:64])


async def answer_command(bridge: BridgeLink, session_id: str) -> plain.PlainRecap:
    is_its_own = bool(await db.read(catalogue.ids_of, bridge.host_id, [session_id]))
    if not is_its_own:
        return plain.PlainRecap(False, str(RecapError(RecapFault.UNKNOWN)))
    with audience.of(is_owner=True):
        return await plain.recap(session_id)


@audience.of(is_owner=True)  # A host has the conversations of its own sessions anyway.
def _cards(host_id: int, named: Collection[str] | None) -> dict[str, cards.RecapCard | None]:
    having = set(Sidecar.objects.values_list("session_id", flat=True))
    found = catalogue.among(having if named is None else having.intersection(named))
    return dict.fromkeys(named or ()) | {
        key: cards.shown(each) for key, each in found.items() if each.host_id == host_id
    }
