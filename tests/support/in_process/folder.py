"""The test's process, working on a data folder as a `rabisite` process would."""

import contextlib
import os
import weakref
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

from django.db import connections
from django.db.backends.signals import connection_created
from django.test import override_settings

from rabisite.runtime import datadir, db, options, services
from tests.support.environment import environment
from tests.support.in_process import memory

_connections = weakref.WeakSet()
_in_use = []

blocker = None  # pytest-django's, which keeps a test from its database unless the test asks. A fixture sets it.


def in_use():
    return _in_use[0] if _in_use else None


@contextlib.contextmanager
def working_on(folder, **variables):
    assert not _in_use, "One process works on one data folder. A test of two needs the mark `served`."
    with contextlib.ExitStack() as stack:
        _in_use.append(folder)
        stack.callback(_in_use.clear)
        stack.enter_context(mock.patch.dict(os.environ, environment(folder, **variables), clear=True))
        stack.enter_context(override_settings(DATA_DIR=datadir.prepare(), SECRET_KEY=datadir.secret_key(folder)))
        stack.enter_context(memory.forgotten_afterwards())
        stack.enter_context(blocker.unblock())
        stack.enter_context(_on_the_database_of(folder))
        db.write_and_wait(options.load)
        yield


@contextlib.contextmanager
def _on_the_database_of(folder):
    """Every thread's connection reads the same dictionary. One thread reads and writes, a step at a time."""
    _close_connections()
    database, thread = services.database(folder), ThreadPoolExecutor(1, "rabisite-write")
    if "init_command" in database["OPTIONS"]:
        database["OPTIONS"]["init_command"] += "; PRAGMA synchronous=OFF"  # No power is cut here.
    with (
        mock.patch.dict(connections.settings["default"], database),
        mock.patch.multiple(db, _readers=thread, _writers=thread),
    ):
        try:
            yield
        finally:
            thread.shutdown()
            _close_connections()


def _note(connection, **unused):
    _connections.add(connection)


def _close_connections():
    for connection in {*_connections, connections["default"]}:
        if connection.connection:
            connection.connection.close()  # Django's own `close` refuses another thread's.
            connection.connection = None


connection_created.connect(_note)
