"""What an agent offers in a folder. Asking starts its program, so the answer is kept for a while."""

import asyncio
from functools import partial
from pathlib import Path

from django.conf import settings
from django.core.cache import cache
from django.utils import translation
from msgspec.structs import replace

from plans.starting import folders, picks, trust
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
    menu: Menu | None = await in_thread(cache.get, key)
    # Some agents' lists are known only after their first session.
    if afresh or menu is None or menu == Menu():
        menu = await _ask(agent, folder)
        await in_thread(cache.set, key, menu, _KEPT_SECONDS)
    return menu


async def to_offer(agent: str, folder: str) -> Menu:
    """For a form that is being filled in.

    An agent runs a repository's hooks and plugins as it starts, and typing a path must not do that. So where no agent
    has worked yet, or this one is not trusted, it is asked in an empty folder.
    """
    if await db.read(_is_familiar, agent, folder):
        return await in_folder(agent, folder, afresh=False)
    empty = Path(settings.DATA_DIR) / "empty"
    await in_thread(partial(empty.mkdir, exist_ok=True))
    menu = await _ask(agent, str(empty))
    # The repository's own settings may change what is usual, so only a warning is kept of that.
    usual_mode = menu.usual.mode if picks.usually_asks_nothing(menu) else ""
    menu = replace(menu, usual=Choices(mode=usual_mode))
    await in_thread(cache.set, _key("beside", agent, folder), menu, _KEPT_SECONDS)
    return menu


def kept(agent: str, folder: str) -> Menu | None:
    menu: Menu | None = cache.get(_key("in", agent, folder)) or cache.get(_key("beside", agent, folder))
    return menu


def _key(place: str, agent: str, folder: str) -> str:
    return "menu:" + key_of(place, agent, folder, translation.get_language())


def _is_familiar(agent: str, folder: str) -> bool:
    has_had_sessions = Session.objects.filter(repository_key=folders.repository_key(folder)).exists()
    return bool(folder) and has_had_sessions and not trust.must_ask(agent, folder)


async def _ask(agent: str, folder: str) -> Menu:
    """One process answers all who ask meanwhile, and it is closed in good order even if they have left."""
    language = translation.get_language()

    async def ask() -> Menu:
        driver = await db.read(drivers.offering, agent)
        with translation.override(language):
            return await driver.menu(agent, folder)

    return await asyncio.shield(_reads.run((agent, folder, language), ask))
