"""The `messageSource` of what an agent sends to another session. It may not pose as the user, a plan or the system."""

from collections.abc import Mapping
from typing import Any

from rabisite.sessions import catalogue

_UNNAMED = "agent"


def of_session(session_id: str, claimed: Any) -> dict[str, str]:
    """For a tool call, whose session the site knows."""
    said, session = _as_an_agent(claimed), catalogue.find(session_id)
    source = said | {"sessionId": session_id}
    if session and session.is_named:
        source["sessionName"] = session.stored_title
    elif said.get("sessionId") != session_id or "sessionName" not in said:
        source["sessionName"] = (session and session.public_title) or session_id
    if session:
        source["agentAdapter"] = session.host.kind
    return {"agentAdapter": _UNNAMED} | source


def of_token(name: str, claimed: Any) -> dict[str, str]:
    """For a request over HTTP. Nothing shows which session made it, so its name also says whose token it came with."""
    said = {"agentAdapter": _UNNAMED, "sessionId": name} | _as_an_agent(claimed)
    return said | {"sessionName": " · ".join(filter(None, [said.get("sessionName"), name]))}


def _as_an_agent(claimed: Any) -> dict[str, str]:
    if not (isinstance(claimed, Mapping) and claimed.get("type") == "agent"):
        return {"type": "agent"}
    return {name: value for name, value in claimed.items() if isinstance(value, str) and value.strip()}
