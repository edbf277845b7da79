"""The live notices that this room publishes."""

from rabisite.runtime.live import Topic

ANY_CARD: Topic = ("recap",)
# A page came, left or came back. A heartbeat that changes nothing is not announced.
PRESENCE: Topic = ("presence",)


def card(session_id: str) -> Topic:
    return ("recap", session_id)
