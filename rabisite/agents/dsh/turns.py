"""The bridge holds a turn at its start and its stop, until the files have been recorded."""

from rabisite.agents.dsh.link import BridgeLink
from rabisite.manager import wire
from rabisite.sessions import titles
from rabisite.sessions.models import Span
from rabisite.sessions.turns import recording
from rabisite.sessions.turns.recording import TurnStart


class TurnCall(wire.Wire, frozen=True):
    session_id: wire.Id
    cwd: str = ""
    prompt: str = ""
    is_unprompted: bool = False  # A subagent or a job has reported back.


async def begin(bridge: BridgeLink, call: TurnCall) -> None:
    await bridge.caught_up()  # The session's report came just before.
    doubt = Span.Doubt.BACKGROUND if call.is_unprompted else ""
    await recording.begin(call.session_id, call.cwd, TurnStart(titles.of_turn(call.prompt), doubt=doubt))


async def stop(_bridge: BridgeLink, session_id: str) -> None:
    await recording.note_stop(session_id)
