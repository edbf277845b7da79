"""Django's settings for the database, the channel layer and the caches, from the environment. It needs no Django."""

import hashlib
import importlib.util
import os
from pathlib import Path

from rabisite.runtime import cleaning, extras
from rabisite.runtime.datadir import StartError
from rabisite.runtime.strings import Json

IN_MEMORY = "channels.layers.InMemoryChannelLayer"

_CAPACITY = 10_000


def sqlite(file: Path) -> Json:
    # A deferred transaction that reads and then writes fails at once in WAL mode, whatever the timeout.
    options = {"transaction_mode": "IMMEDIATE", "timeout": 20, "init_command": "PRAGMA journal_mode=WAL"}
    return {"ENGINE": "django.db.backends.sqlite3", "NAME": file, "OPTIONS": options}


def sqlite_file(database: Json) -> Path | None:
    return Path(database["NAME"]) if database["ENGINE"].endswith("sqlite3") else None


def database(folder: Path) -> Json:
    url = _address("RABISITE_DATABASE_URL", ("postgres", "postgresql"), "psycopg")
    if not url:
        return sqlite(folder / "rabisite.sqlite3")
    import dj_database_url

    try:
        found: Json = dict(dj_database_url.parse(url))
    except ValueError:  # Its message may quote the password.
        raise StartError(
            "RABISITE_DATABASE_URL cannot be read. Percent-encode any @ : / # or ? in its password."
        ) from None
    # A server that has vanished, or a process that has frozen with the writers' lock, must hold up nothing for long.
    limits = {"connect_timeout": 5, "tcp_user_timeout": 20_000, "keepalives_idle": 10, "keepalives_interval": 5}
    options = {**limits, "options": "-c idle_in_transaction_session_timeout=30s", **found.get("OPTIONS", {})}
    return found | {"ENGINE": "rabisite.runtime.postgresql", "OPTIONS": options}


def channel_layer(database_name: object) -> Json:
    url = _address("RABISITE_REDIS_URL", ("redis", "rediss", "unix"), "channels_redis")
    if not url:
        return {"BACKEND": IN_MEMORY, "CONFIG": {"capacity": _CAPACITY}}
    host = {"address": url, "socket_connect_timeout": 3, "socket_timeout": 10}  # A read blocks for 5 s by design.
    prefix = _prefix_for(database_name)
    config = {"hosts": [host], "prefix": prefix, "capacity": _CAPACITY, "expiry": 30, "group_expiry": 30}
    return {"BACKEND": "channels_redis.core.RedisChannelLayer", "CONFIG": config}


def caches(database_name: object) -> Json:
    """Drawings and versions are kept apart, so that many of the one never push out the other."""
    url = _address("RABISITE_REDIS_URL", ("redis", "rediss", "unix"), "channels_redis")
    found: Json = {}
    for name, entries in (("default", 1200), ("versions", 12_000)):
        found[name] = {"LOCATION": name, "TIMEOUT": 3600, "KEY_PREFIX": f"{_prefix_for(database_name)}-{name}"}
        if url:
            limits = {"socket_connect_timeout": 1, "socket_timeout": 1}
            found[name] |= {
                "BACKEND": "django.core.cache.backends.redis.RedisCache",
                "LOCATION": [url],
                "OPTIONS": limits,
            }
        else:
            found[name] |= {
                "BACKEND": "django.core.cache.backends.locmem.LocMemCache",
                "OPTIONS": {"MAX_ENTRIES": entries},
            }
    return found


def _prefix_for(database_name: object) -> str:
    """Sites may share a Redis."""
    return "rabisite-" + hashlib.sha256(str(database_name).encode()).hexdigest()[:8]


def _address(variable: str, schemes: tuple[str, ...], package: str) -> str:
    scheme, separator, rest = cleaning.path(os.environ.get(variable, "")).partition("://")
    if not (scheme or rest):
        return ""
    if scheme.lower() not in schemes or not separator:
        raise StartError(f"{variable} must begin with {schemes[0]}://.")
    if not importlib.util.find_spec(package):
        raise StartError(f"{variable} needs an extra. Run `{extras.command_for('team')}`.")
    return f"{scheme.lower()}://{rest}"
