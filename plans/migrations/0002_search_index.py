from typing import Any

from django.db import migrations

_CREATE = {
    "sqlite": ["CREATE VIRTUAL TABLE plans_search USING fts5(tokens, tokenize=ascii, columnsize=0)"],
    "postgresql": [
        "CREATE TABLE plans_search (rowid bigint PRIMARY KEY, tokens text NOT NULL, keys text[] NOT NULL)",
        "CREATE INDEX plans_search_keys ON plans_search USING gin (keys)",
    ],
}


def create(apps: Any, editor: Any) -> None:
    for statement in _CREATE[editor.connection.vendor]:
        editor.execute(statement)


def drop(apps: Any, editor: Any) -> None:
    editor.execute("DROP TABLE plans_search")


class Migration(migrations.Migration):
    dependencies = [("plans", "0001_initial")]

    operations = [migrations.RunPython(create, drop)]
