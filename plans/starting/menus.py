"""What an agent offers in a folder. Asking starts its program, so the answer is kept for a while."""

import asyncio
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from msgspec.structs import replace

from plans.starting import folders, trust
from rabisite.manager import key_of
from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import drivers
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.models import Session

_KEPT_SECONDS = 300

_reads: tasks.Shared[Menu] = tasks.Shared()


async def in_folder(agent: str, folder: str, *, afresh: bool) -> Menu:
    """For a task that the owner has just saved. Raises an `AgentError` if the agent could not start there."""
    key = _key("in", agent, folder)
    kept: Menu | None = None if afresh else await in_thread(cache.get, key)
    return kept or await asyncio.shield(_reads.run(key, partial(_ask, key, agent, folder)))


async def to_offer(agent: str, folder: str) -> Menu:
    """For a form that is being filled in.

    An agent runs a repository's hooks and plugins as it starts, and typing a path must not do that. So where no agent
    has worked yet, or this one is not trusted, it is asked in an empty folder.
    """
    if await db.read(_is_familiar, agent, folder):
        return await in_folder(agent, folder, afresh=False)
    key = _key("beside", agent, folder)
    return await asyncio.shield(_reads.run(key, partial(_ask_elsewhere, key, agent)))


def kept(agent: str, folder: str) -> Menu | None:
    menu: Menu | None = cache.get(_key("in", agent, folder)) or cache.get(_key("beside", agent, folder))
    return menu


def _key(place: str, agent: str, folder: str) -> str:
    return "menu:" + key_of(place, agent, folder)


def _is_familiar(agent: str, folder: str) -> bool:
    has_had_sessions = Session.objects.filter(repository_key=folders.repository_key(folder)).exists()
    return bool(folder) and has_had_sessions and not trust.must_ask(agent, folder)


async def _ask(key: str, agent: str, folder: str) -> Menu:
    driver = await db.read(drivers.offering, agent)
    menu = await driver.menu(agent, folder)
    await in_thread(cache.set, key, menu, _KEPT_SECONDS)
    return menu


async def _ask_elsewhere(key: str, agent: str) -> Menu:
    empty = Path(settings.DATA_DIR) / "empty"
    await in_thread(partial(empty.mkdir, exist_ok=True))
    driver = await db.read(drivers.offering, agent)
    # The repository's own settings may change what is usual.
    menu = replace(await driver.menu(agent, str(empty)), usual=Choices())
    await in_thread(cache.set, key, menu, _KEPT_SECONDS)
    return menu
