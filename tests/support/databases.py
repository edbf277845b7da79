"""The database of a data folder. With TEST_ON_POSTGRES=1, each folder has one on a PostgreSQL of the run's own."""

import atexit
import os
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from functools import cache
from pathlib import Path

from tests.support.paths import ROOT
from tests.support.servers import Postgres

ON_POSTGRES = bool(os.environ.get("TEST_ON_POSTGRES"))

_urls = {}


@cache
def postgres():
    server = Postgres().start()
    atexit.register(server.__exit__)
    return server


@cache
def migrated_on(server):
    """A template, which spares each database the migrations."""
    url = server.new_database()
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {"RABISITE_DATABASE_URL": url, "RABISITE_DATA_DIR": folder, "PYTHONPATH": str(ROOT)}
        subprocess.run([sys.executable, ROOT / "manage.py", "migrate", "-v0"], env=env, check=True)
    return url


def put_on(server, folder, *, is_migrated=True):
    _urls[Path(folder)] = server.new_database(migrated_on(server) if is_migrated else None)


def url_of(folder):
    """Empty for SQLite, which a folder stays on if a test has put a file there."""
    folder = Path(folder)
    if ON_POSTGRES and folder not in _urls and not os.path.exists(folder / "rabisite.sqlite3"):  # noqa: PTH110
        put_on(postgres(), folder)
    return _urls.get(folder, "")


def sql(folder, statement, *values):
    """The rows of one statement, with `?` for each value."""
    if url := url_of(folder):
        import psycopg

        with psycopg.connect(url) as database:
            cursor = database.execute(statement.replace("?", "%s"), values or None)
            return cursor.fetchall() if cursor.description else []
    with closing(sqlite3.connect(folder / "rabisite.sqlite3", timeout=60)) as database, database:
        return database.execute(statement, values).fetchall()


def set_back(folder, table, column, seconds):
    """As if that long had passed since the time in each row."""
    earlier = f"{column} - interval '{seconds} s'" if url_of(folder) else f"datetime({column}, '-{seconds} seconds')"
    sql(folder, f"UPDATE {table} SET {column} = {earlier}")


def everything_in(folder):
    """The bytes of its files, and of its rows if those are elsewhere."""
    tables = sql(folder, "SELECT tablename FROM pg_tables WHERE schemaname = 'public'") if url_of(folder) else []
    rows = [str(sql(folder, f"SELECT * FROM {table}")).encode() for (table,) in tables]
    return b"".join([*rows, *(path.read_bytes() for path in folder.rglob("*") if path.is_file())])


def damage(folder, table):
    """Overwrite the first page of a SQLite table and of each of its indexes, while nothing has the file open."""
    pages = sql(folder, "SELECT rootpage FROM sqlite_master WHERE tbl_name = ?", table)
    assert pages
    [(size,)] = sql(folder, "PRAGMA page_size")
    with (folder / "rabisite.sqlite3").open("r+b") as file:
        for (page,) in pages:
            file.seek((page - 1) * size)
            file.write(b"\xff" * size)
