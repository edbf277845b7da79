"""A tool call of the protocol, as lists show it. Pure."""

from datetime import datetime

from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions import doing
from rabisite.sessions.doing import Call


def is_open(call: Json) -> bool:
    return call.get("status") not in ("completed", "failed")


def running(call: Json, since: datetime) -> Call:
    """The protocol gives a tool no name. A title is one, or else a sentence that may have the subject in it."""
    title, kind = text_at(call, "title"), text_at(call, "kind")
    given = object_at(call, "rawInput")
    if not given:
        given = next(iter(blocks_in(call.get("locations"))), {})
    tool = title
    if " " in title and kind not in ("", "other"):
        tool = kind
    found = doing.call_of(tool, given, since)
    if found.subject or tool == title:
        return found
    return Call(tool, title, since=since)
