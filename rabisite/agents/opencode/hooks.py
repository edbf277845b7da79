"""The plugin's events as the site's, and the site's answers as its input. Pure."""

import msgspec

from rabisite.agents.opencode import permissions, rows
from rabisite.manager import wire
from rabisite.runtime.strings import Json
from rabisite.sessions import events
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.gauges import LIMITED, Limit
from rabisite.sessions.local.agent import AnsweredThere, HookCall, HookOutput
from rabisite.sessions.values import Milliseconds, moment


class Payload(msgspec.Struct, frozen=True):
    event: str
    session_id: wire.Id
    cwd: str = ""
    database: str = ""
    text: str = ""  # the prompt, or the last words
    finish: str = ""
    error: str = ""
    until: Milliseconds = 0  # It has stopped at a limit, and OpenCode will try again then.
    request_id: str = ""
    asker_id: str = ""  # the session itself, or a subagent
    request: Json = {}


def read(given: Json, surface: str) -> HookCall | HookOutput:
    try:
        payload = msgspec.convert(given, Payload)
    except msgspec.ValidationError:
        return HookOutput()
    event = _event_in(payload)
    if event is None:
        return HookOutput()
    return HookCall(payload.session_id, event, payload.cwd, payload.database, payload.text)


def output_for(call: HookCall, text: str) -> Json:
    if not text:
        return {}
    return {"text": text}


def _event_in(payload: Payload) -> events.Event | AnsweredThere | None:
    match payload.event:
        case "Open":
            return events.Opened()
        case "Prompt":
            return events.TurnBegan(payload.text)
        case "Stop" if until := moment(payload.until):
            return events.TurnEnded(LIMITED, last_words=payload.text, limit=Limit(until, goes_on_by_itself=True))
        case "Stop":
            ending, code = rows.ending_of(payload.finish, payload.error)
            return events.TurnEnded(ending, code, payload.text)
        case "Ask" if payload.request_id:
            return _asked(payload)
        case "Answer":
            return AnsweredThere(payload.request_id)
        case "Close":
            return events.Closed()
    return None


def _asked(payload: Payload) -> events.Asked:
    try:
        ask = permissions.ask_of(msgspec.convert(payload.request, permissions.Request))
    except msgspec.ValidationError:  # The hook leaves out one that is too large.
        ask = AgentAsk("permission", is_partial=True)
    return events.Asked(
        ask,
        name=payload.request_id,
        call_key=payload.request_id,
        is_a_subagents=payload.asker_id != payload.session_id,
        may_wait=True,
    )
