"""A recap as plain text, for commands."""

from django.utils.translation import gettext as _

from rabisite.manager import wire
from rabisite.runtime import db, tasks
from rabisite.sessions import catalogue
from recap import cards, config, generation, sidecars
from recap.errors import RecapError


class PlainRecap(wire.Wire, frozen=True):
    ok: bool  # A model has just written it.
    text: str


async def recap(session_id: str) -> PlainRecap:
    try:
        task = await generation.ask(session_id)
    except RecapError as failure:
        return PlainRecap(False, str(failure))
    await tasks.wait_briefly(task, config.PATIENCE.get() / 1000)
    if not task.done():
        return PlainRecap(False, _("The recap is still being written. It will be on the session's card."))
    failed = task.result()
    return PlainRecap(not failed, await db.read(_text, session_id) or str(failed or ""))


def _text(session_id: str) -> str:
    session = catalogue.find(session_id)
    sidecar = session and sidecars.current(session)
    return cards.of(sidecar).plain if sidecar else ""
