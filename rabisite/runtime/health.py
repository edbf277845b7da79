"""What is wrong with the site itself, for the home page, Settings, `/healthz` and `rabisite doctor`."""

import asyncio
import shutil
import sqlite3
import time
from contextlib import closing

from django.conf import settings
from django.utils.translation import gettext as _

from rabisite.runtime import daily_backups, live, outages, services, tasks
from rabisite.runtime.offloading import in_thread

CHANGED: live.Topic = ("health",)

_LOOK_SECONDS = 10
_LEAST_FREE = 16 * 1024 * 1024
_CHECK_SECONDS, _CHECK_SHARE = 60, 200  # A large database is checked less often: for 1 part in 200 of the time.


def problems() -> list[str]:
    """Each says what to do, in the active language."""
    if outages.has_met_damage():
        return [_(outages.DAMAGED)]
    if outages.has_just_been_full() or shutil.disk_usage(settings.DATA_DIR).free < _LEAST_FREE:
        return [_(outages.FULL)]
    if failure := daily_backups.last_failure():
        return [_("The daily backup could not be written (%(cause)s).") % {"cause": failure}]
    return []


def look_for_damage() -> None:
    """It reads the whole of a SQLite file. A query meets a damaged page only when it needs that one."""
    if file := services.sqlite_file(settings.DATABASES["default"]):
        try:
            with closing(sqlite3.connect(file)) as database:
                if database.execute("PRAGMA quick_check(1)").fetchall() != [("ok",)]:
                    outages.note_damage()
        except sqlite3.Error as error:
            outages.note(error)


async def run() -> None:
    await tasks.race(_keep_checking(), _tell_pages())


async def _keep_checking() -> None:
    while True:
        began = time.perf_counter()
        await in_thread(look_for_damage)
        await asyncio.sleep(max(_CHECK_SECONDS, _CHECK_SHARE * (time.perf_counter() - began)))


async def _tell_pages() -> None:
    told: list[str] = []
    while True:
        await asyncio.sleep(_LOOK_SECONDS)
        if (found := problems()) != told:
            told = found
            live.publish(CHANGED)
