"""What every command does first, so that no step lies between installing and using the site."""

import contextlib
import gc
import os

import click
import django
from click.core import ParameterSource
from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import DatabaseError, connection
from filelock import FileLock

from rabisite.runtime import address
from rabisite.runtime.datadir import StartError

_MIGRATION_LOCK = 0x6D69_6772


def prefer_flag(*rivals: str) -> None:
    """Of options that each choose the Manager, one given as a flag beats one from the environment."""
    context = click.get_current_context()
    flagged = {name for name in rivals if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if len(flagged) > 1:
        raise click.UsageError("Give --manager-url or --host-executable, not both.")
    for name in set(rivals) - flagged if flagged else ():
        os.environ.pop(f"RABISITE_{name.upper()}", None)


def set_up(*, migrate: bool = True, may_be_broken: bool = False) -> None:
    """`may_be_broken` is for taking rabisite out, which must work whatever has become of its database."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "rabisite.settings"
    gc.disable()  # What is imported stays for good, and collecting meanwhile took a fifth of every start.
    django.setup()
    gc.freeze()
    gc.enable()
    from rabisite.runtime import options

    options.check_environment()
    try:
        address.public()
    except ValidationError as error:
        raise StartError(f"--public-url: {error.messages[0]}") from None
    if migrate:
        with contextlib.suppress(StartError) if may_be_broken else contextlib.nullcontext():
            open_database()


def damaged() -> StartError:
    from rabisite.runtime import daily_backups

    return StartError(f"The database is damaged. {daily_backups.advice()}")


def open_database() -> None:
    from rabisite.manager import config
    from rabisite.runtime import database_copy, options, outages

    is_file = connection.vendor == "sqlite"
    name = f"database in {settings.DATA_DIR}" if is_file else "database that RABISITE_DATABASE_URL names"
    try:
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            if not is_file:  # Processes on other machines may be starting too.
                connection.cursor().execute("SELECT pg_advisory_lock(%s)", [_MIGRATION_LOCK])
            database_copy.migrate("default", f"The {name}")
            config.choose_on_first_start()
        options.load()
    except (DatabaseError, OSError) as error:
        if outages.is_damage(error):
            raise damaged() from None
        is_full = outages.is_full_disk(error)
        cause = "the disk is full, or cannot be written to" if is_full else " ".join(str(error).split())
        raise StartError(f"Cannot use the {name} ({cause}).") from None
    finally:
        connection.close()
