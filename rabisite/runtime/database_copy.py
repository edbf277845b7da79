"""Copying every row from one database to another of the same schema, whichever kind each is."""

import contextlib
import itertools
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from django.apps import apps
from django.core.management import call_command
from django.core.management.color import no_style
from django.db import connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.models import BinaryField, Model

from rabisite.runtime import services
from rabisite.runtime.datadir import StartError


def migrate(alias: str, name: str) -> None:
    executor = MigrationExecutor(connections[alias])
    if executor.loader.applied_migrations.keys() - executor.loader.graph.nodes.keys():
        raise StartError(f"{name} is from a newer rabisite. Upgrade this one. Nothing was changed.")
    if executor.migration_plan(executor.loader.graph.leaf_nodes()):
        call_command("migrate", database=alias, verbosity=0, interactive=False)


@contextlib.contextmanager
def temporary_alias(file: Path) -> Iterator[str]:
    """Open a SQLite file as a temporary database alias."""
    alias = f"spare-{uuid.uuid4()}"  # A restore first writes a backup, so two may be open.
    connections.settings[alias] = connections.configure_settings({"default": services.sqlite(file)})["default"]
    try:
        yield alias
    finally:
        connections[alias].close()
        del connections[alias], connections.settings[alias]


def copy(source: str, target: str, left_out: Sequence[type[Model]]) -> None:
    """Copy a snapshot of the source without blocking its writers. The target is replaced in one transaction."""
    models = apps.get_models(include_auto_created=True)
    to = connections[target]
    with _snapshot(source), transaction.atomic(target), to.cursor() as cursor:
        for model in models:
            cursor.execute(f"DELETE FROM {to.ops.quote_name(model._meta.db_table)}")
        for model in (each for each in models if each not in left_out):
            _copy_rows(model, source, to)
        for statement in to.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)


@contextlib.contextmanager
def _snapshot(alias: str) -> Iterator[None]:
    is_sqlite = connections[alias].vendor == "sqlite"
    with connections[alias].cursor() as cursor:
        cursor.execute("BEGIN DEFERRED" if is_sqlite else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def _copy_rows(model: type[Model], source: str, to: Any) -> None:
    """In SQL, because saving a model would stamp it with the present time."""
    fields = model._meta.concrete_fields
    columns = ", ".join(to.ops.quote_name(each.column) for each in fields)
    sql = (
        f"INSERT INTO {to.ops.quote_name(model._meta.db_table)} ({columns}) VALUES ({', '.join(['%s'] * len(fields))})"
    )
    size = 4 if any(isinstance(each, BinaryField) for each in fields) else 500
    rows = model._base_manager.using(source).order_by().values_list(*(each.attname for each in fields)).iterator(size)
    while batch := list(itertools.islice(rows, size)):
        values = [[field.get_db_prep_save(each, to) for field, each in zip(fields, row, strict=True)] for row in batch]
        with to.cursor() as cursor:
            cursor.executemany(sql, values)
