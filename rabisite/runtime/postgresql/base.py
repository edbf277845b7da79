"""Django's PostgreSQL backend, made to behave as SQLite does where the site relies on that."""

from typing import Any

from django.db.backends.postgresql import base
from psycopg.abc import Buffer
from psycopg.types.string import StrDumperUnknown

_WRITER_LOCK = 0x7261_6269


class _TextDumper(StrDumperUnknown):
    def dump(self, obj: str) -> Buffer | None:
        """PostgreSQL has no NUL in text, so a search for one would fail in place of finding nothing."""
        return super().dump(obj.replace("\0", "\ufffd"))


class DatabaseWrapper(base.DatabaseWrapper):
    # Limits are checked where input arrives. A Manager's overlong id must not fail a whole scan.
    data_types = {**base.DatabaseWrapper.data_types, "CharField": "text"}

    def get_new_connection(self, conn_params: dict[str, Any]) -> Any:
        connection = super().get_new_connection(conn_params)
        connection.adapters.register_dumper(str, _TextDumper)
        return connection

    def set_autocommit(self, autocommit: bool, force_begin_transaction_with_broken_autocommit: bool = False) -> None:
        """Take a lock for each transaction, so that transactions run one at a time, as on SQLite."""
        super().set_autocommit(autocommit, force_begin_transaction_with_broken_autocommit)
        if not autocommit:
            try:
                with self.cursor() as cursor:
                    cursor.execute("SELECT pg_advisory_xact_lock(%s)", [_WRITER_LOCK])
            except BaseException:
                self.close()  # `atomic` would leave it without autocommit.
                raise
