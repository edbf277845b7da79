"""`rabisite backup` and `rabisite restore`."""

import contextlib
import json
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import click
from django.conf import settings
from django.contrib.sessions.models import Session as SignIn
from django.db import DatabaseError, connection, connections
from django.db.models import Q
from django.utils import timezone
from filelock import FileLock, Timeout

from plans import models as plans
from plans.cache import index
from plans.models import Brake
from rabisite.access.models import PushSubscription, SignInLink
from rabisite.agents import dsh
from rabisite.builtin.models import Event
from rabisite.cli import startup
from rabisite.runtime import backup_file, daily_backups, database_copy, leases, outages
from rabisite.runtime.backup_file import DATABASE, FORMAT, MANIFEST
from rabisite.runtime.datadir import StartError
from rabisite.runtime.models import Lease
from rabisite.sessions import states
from rabisite.sessions.models import Host, Session

_CACHE = (plans.Link, plans.Persona, plans.SessionBinding, plans.PlanSummary, plans.Listing, plans.PlanBinding)
_LEFT_OUT = (*_CACHE, plans.PlanDetail, Event, Lease, SignIn, PushSubscription, SignInLink)


def write(file: Path) -> None:
    with _plain_errors(f"Cannot write {file}"):
        if file.exists() and not _is_backup(file):
            raise StartError(f"{file} is there already, and is no backup of rabisite. Choose another name.")
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            database = Path(folder, DATABASE)
            with database_copy.temporary_alias(database) as alias:
                database_copy.migrate(alias, str(file))
                database_copy.copy("default", alias, _LEFT_OUT)
            backup_file.pack(database, file)


def restore(file: Path) -> None:
    """The backup is unpacked, checked and brought up to date before the site's own data is touched."""
    with (
        _plain_errors(f"Cannot restore {file}"),
        tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as folder,
        database_copy.temporary_alias(_unpacked(file, Path(folder))) as alias,
    ):
        _check(alias, file)
        database_copy.migrate(alias, str(file))
        with _while_stopped():
            _keep_what_is_there()
            database_copy.copy(alias, "default", _LEFT_OUT)
            index.clear()
            Host.objects.update(connected_until=None)
            dsh.forget_progress()
            sends_unasked = _would_send_unasked()
            if sends_unasked:
                Brake.switch(stop=True, now=timezone.now())
    click.echo(f"Restored {file}.")
    if sends_unasked:
        click.echo("Advancement is stopped, since the backup lacks later sends and starts. Resume it on the home page.")


def _would_send_unasked() -> bool:
    """Each of these may have been sent or started since the backup was made."""
    in_a_turn = Session.objects.filter(reported__in=states.IN_TURN).values("session_id")
    is_unfinished = Q(state__in=(plans.Task.State.QUEUED, plans.Task.State.STARTING)) | Q(session_id__in=in_a_turn)
    causes = (
        plans.Policy.objects.filter(enabled=True),
        plans.Task.objects.filter(is_unfinished),
        plans.Repeat.objects.exclude(next_at=None),
        plans.CommandRun.objects.filter(is_for_the_agent=True),
        Session.objects.exclude(goes_on_at=None),
    )
    return any(each.exists() for each in causes)


def _is_backup(file: Path) -> bool:
    with (
        contextlib.suppress(zipfile.BadZipFile, KeyError, ValueError, TypeError, zlib.error),
        zipfile.ZipFile(file) as archive,
    ):
        return bool(json.loads(archive.read(MANIFEST).decode("utf-8-sig"))["format"] == FORMAT["format"])
    return False


def _unpacked(file: Path, folder: Path) -> Path:
    if not _is_backup(file):
        raise StartError(f"{file} is cut off, or is no backup of rabisite. Nothing was changed.")
    try:
        with zipfile.ZipFile(file) as archive:
            if json.loads(archive.read(MANIFEST).decode("utf-8-sig")).get("version") != FORMAT["version"]:
                raise StartError(f"{file} is from a newer rabisite. Upgrade this one. Nothing was changed.")
            with archive.open(DATABASE) as packed, (folder / DATABASE).open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
    except (zipfile.BadZipFile, KeyError, EOFError, zlib.error):
        raise _damaged(file) from None
    return folder / DATABASE


def _check(alias: str, file: Path) -> None:
    with contextlib.suppress(DatabaseError), connections[alias].cursor() as cursor:
        cursor.execute("PRAGMA integrity_check")
        if cursor.fetchall() == [("ok",)] and "plans_link" in connections[alias].introspection.table_names():
            return
    raise _damaged(file)


def _damaged(file: Path) -> StartError:
    return StartError(f"{file} is damaged. Nothing was changed.")


@contextlib.contextmanager
def _while_stopped() -> Iterator[None]:
    running = StartError("rabisite is running on this data. Stop it first. Nothing was changed.")
    try:
        with FileLock(settings.DATA_DIR / "serve.lock", timeout=0):
            with contextlib.suppress(DatabaseError):  # It may be empty, or damaged.
                is_shared = connection.vendor != "sqlite" or not leases.is_alone()
                if is_shared and Lease.objects.filter(expires_at__gt=timezone.now()).exists():
                    raise running
            yield
    except Timeout:
        raise running from None


def _keep_what_is_there() -> None:
    """A SQLite file is moved aside unread: it may be damaged, or from a newer version."""
    kept = settings.DATA_DIR / f"before-restore-{timezone.now():%Y%m%d-%H%M%S}"
    if connection.vendor == "sqlite":
        connection.close()
        for file in sorted(settings.DATA_DIR.glob(f"{DATABASE}*")):
            kept.mkdir(exist_ok=True)
            file.replace(kept / file.name)
    elif connection.introspection.table_names():
        startup.open_database()
        write(kept := kept.with_suffix(".zip"))
    if kept.exists():
        click.echo(f"What was here before is kept as {kept}.")
    startup.open_database()


@contextlib.contextmanager
def _plain_errors(failure: str) -> Iterator[None]:
    try:
        yield
    except (OSError, DatabaseError) as error:
        if outages.is_damage(error):
            raise StartError(f"{failure}: the database is damaged. {daily_backups.advice()}") from None
        cause = "the disk is full" if outages.is_full_disk(error) else getattr(error, "strerror", None) or error
        raise StartError(f"{failure} ({cause}).") from None
