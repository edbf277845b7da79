"""Asking a host about a session, or to change one, whichever way that host is reached."""

from rabisite.host import catalogue, relayed
from rabisite.host.dsh import routing
from rabisite.host.dsh.routing import Bridge
from rabisite.host.errors import Fault, HostError
from rabisite.host.models import Session
from rabisite.runtime import db


async def known(session_id: str) -> Session:
    """From the catalogue, or else from the host: a session may be newer than the last report."""
    return await db.read(catalogue.find, session_id) or await fresh(session_id)


async def fresh(session_id: str) -> Session:
    """The session as it is now."""
    stored = await db.read(catalogue.find, session_id)
    if stored and stored.host.is_hooked:
        return stored
    if await db.read(relayed.is_in_use):
        await relayed.refresh(session_id)
    elif stored:
        await _ask(bridge_of(stored), "session", {"sessionId": session_id})
    else:
        for each in await routing.every():
            await _ask(each, "session", {"sessionId": session_id}, missing_ok=True)
    if found := await db.read(catalogue.find, session_id):
        return found
    raise HostError(Fault.NOT_FOUND)


async def create(cwd: str, title: str) -> Session:
    """A new session, on the host that already works in `cwd` if there are several."""
    links = await routing.every()
    if not links:
        raise HostError(Fault.AWAY)
    there = await db.read(lambda: set(catalogue.rows().filter(cwd=cwd).values_list("host_id", flat=True)))
    chosen = next((each for each in links if each.host_id in there), links[0])
    return await known(await _ask(chosen, "create", {"cwd": cwd, "title": title}))


async def rename(session_id: str, title: str) -> Session:
    await _ask(bridge_of(await known(session_id)), "rename", {"sessionId": session_id, "title": title})
    return await known(session_id)


async def show(session_id: str) -> Session:
    """Select the session in the host's open pages."""
    session = await known(session_id)
    if not await bridge_of(session).call("show", {"sessionId": session_id}, bool):
        raise HostError(Fault.REFUSED, "None of the host's pages is open.")
    return session


def bridge_of(session: Session) -> Bridge:
    if session.host.is_hooked:
        raise HostError(Fault.ASLEEP)
    if session.host.target:
        raise HostError(Fault.NEEDS_BRIDGE)
    return routing.to(session.host)


async def _ask(bridge: Bridge, name: str, data: dict[str, str], *, missing_ok: bool = False) -> str:
    """A call that reports a session and then answers with its id. The report is stored when this returns."""
    try:
        session_id = await bridge.call(name, data, str)
    except HostError as error:
        if missing_ok and error.fault == Fault.NOT_FOUND:
            return ""
        raise
    await bridge.caught_up()
    return session_id
