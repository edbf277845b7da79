"""Two processes of one site, on real PostgreSQL and Redis servers."""

import contextlib

from tests.support import databases
from tests.support.served import ServedSite
from tests.support.servers import Postgres, Redis
from tests.support.waiting import until


class Team:
    def __init__(self, folder, postgres, redis):
        self.folder, self.postgres, self.redis, self.sites = folder, postgres, redis, []
        databases.put_on(postgres, folder)

    def start(self, *flags, **variables):
        """The first one holds the lease."""
        for _ in range(2):
            self.sites.append(ServedSite(self.folder, *flags, redis_url=self.redis.url, **variables))
            until(lambda: self.sql("SELECT holder FROM runtime_lease"))
        return self.sites

    def sql(self, statement, *values):
        return databases.sql(self.folder, statement, *values)

    def logged(self):
        """The beginning of each distinct message since the last call."""
        return {line.partition(": ")[2][:23] or line for site in self.sites for line in site.errors().splitlines()}

    def __enter__(self):
        return self

    def __exit__(self, *unused):
        for site in self.sites:
            site.stop()


@contextlib.contextmanager
def servers():
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis
