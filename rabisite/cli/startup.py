"""What every command does first, so that no step lies between installing and using the site."""

import os

import click
import django
from click.core import ParameterSource
from django.conf import settings
from django.core.exceptions import ValidationError
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor
from filelock import FileLock

from rabisite.runtime import address
from rabisite.runtime.datadir import StartError


def prefer_flag(context: click.Context, *rivals: str) -> None:
    """Of options that each choose the Manager, one given as a flag beats one from the environment."""
    flagged = {name for name in rivals if context.get_parameter_source(name) is ParameterSource.COMMANDLINE}
    if len(flagged) > 1:
        raise click.UsageError("Give --manager-url or --host-executable, not both.")
    for name in set(rivals) - flagged if flagged else ():
        os.environ.pop(f"RABISITE_{name.upper()}", None)


def set_up(*, migrate: bool = True) -> None:
    os.environ["DJANGO_SETTINGS_MODULE"] = "rabisite.settings"
    django.setup()
    from rabisite.manager import config
    from rabisite.runtime import options

    options.check_environment()
    try:
        address.public()
    except ValidationError as error:
        raise StartError(f"--public-url: {error.messages[0]}") from None
    if not migrate:
        return
    try:
        with FileLock(settings.DATA_DIR / "migrate.lock"):
            executor = MigrationExecutor(connection)
            if executor.migration_plan(executor.loader.graph.leaf_nodes()):
                call_command("migrate", verbosity=0, interactive=False)
            config.choose_on_first_start()
        options.load()
    except (DatabaseError, OSError) as error:
        raise StartError(f"Cannot use the database in {settings.DATA_DIR} ({error}).") from None
