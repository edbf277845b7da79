"""The live notices that this room publishes."""

from rabisite.runtime.live import Topic

# A host came, went, or was refused: the state of any session may differ.
HOSTS: Topic = ("hosts",)
# Something new is known of an agent's usage windows.
ALLOWANCES: Topic = ("allowances",)
# A session is to go on by itself, or at another time, or no longer.
GOING_ON: Topic = ("going-on",)
ANY_SESSION: Topic = ("session",)
ANY_TRANSCRIPT: Topic = ("transcript",)
ANY_MESSAGE: Topic = ("message",)
ANY_SPENDING: Topic = ("spending",)
ANY_ACTIVITY: Topic = ("activity",)


def session(session_id: str) -> Topic:
    """Something that lists show of the session changed: its title, its state or its plans."""
    return ("session", session_id)


def transcript(session_id: str) -> Topic:
    return ("transcript", session_id)


def activity(session_id: str) -> Topic:
    """`Session.doing` changed. That is often, so only pages should listen."""
    return ("activity", session_id)


def all_of(session_id: str) -> tuple[Topic, Topic]:
    """For both the lists and the session's own page."""
    return session(session_id), transcript(session_id)


def message(session_id: str) -> Topic:
    """A message for the session was queued, or has moved on."""
    return ("message", session_id)


def turns(session_id: str) -> Topic:
    """A turn of the session began, changed step or ended."""
    return ("turns", session_id)


def spending(session_id: str) -> Topic:
    """More of the session's tokens were counted."""
    return ("spending", session_id)
