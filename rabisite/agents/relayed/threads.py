"""Without the bridge: the host's sessions as an external Manager's `agent/threads` relays them."""

import contextlib
import time
from datetime import timedelta

from django.db import transaction
from django.utils import timezone

from rabisite import manager
from rabisite.manager import ManagerError, wire
from rabisite.runtime import db, live, tasks
from rabisite.sessions import hosts, topics, writer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import Report
from rabisite.sessions.models import Host

KEY = "relayed"
ADAPTER = "dsh"  # the Manager's name for the agent, which is also the key of the one that has a bridge
LIST_SECONDS = 30

_BELIEVED = timedelta(seconds=3 * LIST_SECONDS)
_PAGE_LIMIT = 100

_listed_at: dict[str, float] = {}
_lists: tasks.Shared[None] = tasks.Shared()


def list_if_due() -> None:
    """Someone is looking: read the list again if that is due. The Manager sends no events about sessions."""
    target = manager.config.target()
    if target.relays_sessions and time.monotonic() - _listed_at.get(target.key, -LIST_SECONDS) >= LIST_SECONDS:
        _listed_at[target.key] = time.monotonic()
        _lists.run(target.key, _list)


def is_in_use() -> bool:
    return manager.config.target().relays_sessions and not Host.objects.filter(agent_type=ADAPTER, listed=True).exists()


async def refresh(session_id: str) -> None:
    """Read one session now."""
    try:
        api = await manager.open_api()
        thread = await api.thread(ADAPTER, session_id)
    except ManagerError as error:
        raise AgentError(Fault.MANAGER, str(error.problem)) from None
    await db.write(_store, api.connection.target.key, [thread], whole=False)


async def _list() -> None:
    if not await db.read(is_in_use):
        return
    # A failure keeps the last list, whose states soon count as unknown.
    with contextlib.suppress(ManagerError):
        api = await manager.open_api()
        found: dict[str, wire.Thread] = {}
        offset: int | None = 0
        read = 0
        for _ in range(_PAGE_LIMIT):
            if offset is None:
                break
            threads, offset = await api.threads(ADAPTER, offset)
            found |= {each.id: each for each in threads}
            read += len(threads)
        # A repeated session shows that the list shifted between pages, so another may have been skipped.
        is_whole = offset is None and read == len(found)
        await db.write(_store, api.connection.target.key, list(found.values()), whole=is_whole)


@transaction.atomic
def _store(target: str, threads: list[wire.Thread], *, whole: bool) -> None:
    if not is_in_use():
        return
    host, _ = Host.objects.get_or_create(machine=hosts.this_machine(), agent_type=KEY, target=target)
    if not host.is_connected:
        live.publish_on_commit([topics.HOSTS])
    Host.objects.filter(pk=host.pk).update(connected_until=timezone.now() + _BELIEVED)
    writer.store(host, [_report(each) for each in threads])
    if whole:
        writer.keep_only(host, [each.id for each in threads])


def _report(thread: wire.Thread) -> Report:
    updated = manager.moment(thread.updated_at)
    return Report(
        id=thread.id,
        title=thread.title,
        cwd=thread.cwd,
        running=thread.active,
        archived=thread.archived,
        updated_at=updated.timestamp() * 1000 if updated else 0,
    )
