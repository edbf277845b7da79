"""Reading a conversation from its host or its file, a page at a time. Nothing of it is stored."""

import asyncio

from rabisite.host import sessions
from rabisite.host.conversation import Excerpt, TranscriptPage
from rabisite.host.hooks import transcript_file

PAGE_SIZE = 30
TEXT_LIMIT = 20_000  # characters of one message

_LOADING_SECONDS = 60  # The host reads the whole log of a session that it has not loaded.


async def excerpt(session_id: str, size: int, room: int) -> Excerpt:
    """The last `size` messages. Long ones lose their middles, so that none has over `room` characters."""
    session = await sessions.known(session_id)
    if session.host.is_hooked:
        return await asyncio.to_thread(transcript_file.excerpt, session.transcript, size, room)
    asked = {"sessionId": session_id, "size": size, "room": room}
    return await sessions.bridge_of(session).call("excerpt", asked, Excerpt, _LOADING_SECONDS)


async def read(session_id: str, before: int | None = None, size: int = PAGE_SIZE) -> TranscriptPage:
    """The latest entries, or the latest before the event `before`. Tool results and injected context are left out."""
    session = await sessions.known(session_id)
    if session.host.is_hooked:
        return await asyncio.to_thread(transcript_file.page, session.transcript, before, size, TEXT_LIMIT)
    asked = {"sessionId": session_id, "before": before, "size": size, "textLimit": TEXT_LIMIT}
    return await sessions.bridge_of(session).call("transcript", asked, TranscriptPage)
