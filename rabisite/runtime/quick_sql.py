"""Plain SQL for the simplest queries on hot paths. The ORM takes twenty times longer to build them than to run them."""

import functools
from collections.abc import Sequence
from typing import Any, TypeVar

from django.db import connection, connections, models

M = TypeVar("M", bound=models.Model)


def has_rows(model: type[models.Model], **equal: str | int) -> bool:
    """Ask this ahead of a costly query that nearly always finds nothing."""
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT 1 {_from_where(model, tuple(equal))} LIMIT 1", list(equal.values()))
        return cursor.fetchone() is not None


def rows(model: type[M], **equal: str | int) -> list[M]:
    """In no particular order."""
    names, columns, converters = _reading(model)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} {_from_where(model, tuple(equal))}", list(equal.values()))
        found = [list(each) for each in cursor.fetchall()]
    for values in found:
        for place, column, convert in converters:
            values[place] = convert(values[place], column, connection)
    return [model.from_db(connection.alias, names, values) for values in found]


def insert(model: type[M], added: Sequence[M]) -> None:
    """Like `bulk_create`, but keys that the database makes are not filled in."""
    fields = [each for each in model._meta.concrete_fields if each is not model._meta.auto_field]
    database = connections[connection.alias]
    values = [[getattr(row, each.attname) for each in fields] for row in added]
    for place, field in enumerate(fields):
        if isinstance(field, models.DateTimeField | models.JSONField):
            for row_values in values:
                row_values[place] = field.get_db_prep_save(row_values[place], database)
    columns, marks = ", ".join(_quoted(each.column) for each in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {_quoted(model._meta.db_table)} ({columns}) VALUES ({marks})", values)


@functools.cache
def _from_where(model: type[models.Model], names: tuple[str, ...]) -> str:
    columns = {each.attname: each.column for each in model._meta.concrete_fields}
    conditions = " AND ".join(f"{_quoted(columns[name])} = %s" for name in names)
    return f"FROM {_quoted(model._meta.db_table)} WHERE {conditions}"


@functools.cache
def _reading(model: type[models.Model]) -> tuple[list[str], str, list[tuple[int, Any, Any]]]:
    fields = model._meta.concrete_fields
    converters = []
    for place, field in enumerate(fields):
        column = field.get_col(model._meta.db_table)
        for convert in (*connection.ops.get_db_converters(column), *column.get_db_converters(connection)):
            converters.append((place, column, convert))
    return [each.attname for each in fields], ", ".join(_quoted(each.column) for each in fields), converters


def _quoted(name: str | None) -> str:
    return connection.ops.quote_name(str(name))
