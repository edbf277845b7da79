"""Asking a host about a session, or to change one, whichever way that host is reached."""

from rabisite.runtime import db
from rabisite.sessions import catalogue, drivers
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models import Session


async def known(session_id: str) -> Session:
    """From the catalogue, or else from the host: a session may be newer than the last report."""
    if stored := await db.read(catalogue.find, session_id):
        return stored
    for driver in drivers.every():
        await driver.look_for(session_id)
        if found := await db.read(catalogue.find, session_id):
            return found
    raise AgentError(Fault.NOT_FOUND)


async def fresh(session_id: str) -> Session:
    """The session as it is now."""
    if stored := await db.read(catalogue.find, session_id):
        await drivers.of(stored).refresh(stored)
    return await known(session_id)


async def rename(session_id: str, title: str) -> Session:
    session = await known(session_id)
    await drivers.of(session).rename(session, title)
    return await known(session_id)


async def show(session_id: str) -> Session:
    session = await known(session_id)
    await drivers.of(session).show(session)
    return session
