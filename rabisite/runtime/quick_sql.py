"""Plain SQL for the simplest queries, which the ORM takes twenty times longer to build than to run.

Use it only where a benchmark needs it: in the plan cache, in drawing a panel or a pane, and to look up a token.
"""

import functools
from collections.abc import Collection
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
    return _select(model, _from_where(model, tuple(equal)), list(equal.values()))


def first(model: type[M], **equal: str | int) -> M | None:
    """For columns that name at most one row."""
    return next(iter(rows(model, **equal)), None)


def rows_among(model: type[M], name: str, choices: Collection[str | int], **equal: str | int) -> list[M]:
    """Like `filter(name__in=choices, **equal)`, for up to a few hundred choices."""
    if not choices:
        return []
    start = _from_where(model, (*equal, name)).removesuffix("= %s")
    marks = ", ".join(["%s"] * len(choices))
    return _select(model, f"{start}IN ({marks})", [*equal.values(), *choices])


def update(row: models.Model, *names: str) -> None:
    """Like `row.save(update_fields=names)`, without signals."""
    meta, database = row._meta, connections[connection.alias]
    fields = [each for each in meta.concrete_fields if each.attname in names]
    values = [each.get_db_prep_save(getattr(row, each.attname), database) for each in fields]
    columns = ", ".join(f"{_quoted(each.column)} = %s" for each in fields)
    with connection.cursor() as cursor:
        sql = f"UPDATE {_quoted(meta.db_table)} SET {columns} WHERE {_quoted(meta.pk.column)} = %s"
        cursor.execute(sql, [*values, row.pk])


def _select(model: type[M], from_where: str, parameters: list[str | int]) -> list[M]:
    names, columns, converters = _reading(model)
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT {columns} {from_where}", parameters)
        found = [list(each) for each in cursor.fetchall()]
    for values in found:
        for place, column, convert in converters:
            values[place] = convert(values[place], column, connection)
    return [model.from_db(connection.alias, names, values) for values in found]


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


@functools.cache
def _quoted(name: str | None) -> str:
    return connection.ops.quote_name(str(name))
