"""Reading a conversation from its host or its file, a page at a time. Nothing of it is stored."""

from msgspec.structs import replace

from rabisite.sessions import drivers, folding, sessions
from rabisite.sessions.conversation import Excerpt, TranscriptPage

PAGE_SIZE = 30
TEXT_LIMIT = 20_000  # characters of one message


async def excerpt(session_id: str, size: int, room: int) -> Excerpt:
    """The last `size` messages. Long ones lose their middles, so that none has over `room` characters."""
    session = await sessions.known(session_id)
    found = await drivers.of(session).excerpt(session, size, room)
    return replace(found, messages=folding.fold(found.messages, session.agent.question_tool))


async def read(session_id: str, before: int | None = None, size: int = PAGE_SIZE) -> TranscriptPage:
    """The latest entries, or the latest before the event `before`. Injected context is left out."""
    session = await sessions.known(session_id)
    page = await drivers.of(session).transcript(session, before, size, TEXT_LIMIT)
    return replace(page, entries=folding.fold(page.entries, session.agent.question_tool))
