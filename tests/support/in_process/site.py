"""The whole site, from its guard to its background jobs, with no process and no socket of its own."""

import contextlib
import io
import logging
import socket
from unittest import mock

from rabisite import asgi
from rabisite.access import signin
from rabisite.access.policy import Exposure
from rabisite.cli import lifetime
from rabisite.pages.settings_forms import SectionForm
from rabisite.runtime import db, logs, options, tasks
from rabisite.sessions.terminals import file_changes
from tests.support import reaching, waiting
from tests.support.in_process import wires
from tests.support.in_process.clock import Clock
from tests.support.in_process.folder import working_on
from tests.support.site import Site


class InProcessSite(Site):
    def __init__(self, folder, **variables):
        self.requests, self._log = set(), io.StringIO()
        with contextlib.ExitStack() as stack:
            # Nothing listens at its port, and no other program can take it.
            self.port = stack.enter_context(_reserved_port())
            stack.enter_context(_logging_to(self._log))
            # File events come in real time, which the clock would skip. Without them, the site asks every second.
            stack.enter_context(mock.patch.object(file_changes._Events, "run", lambda events: None))
            stack.enter_context(working_on(folder, **variables))
            self.application = asgi.guarded(Exposure.from_environment())
            self.clock = stack.enter_context(Clock())
            stack.enter_context(waiting.on(self.clock))
            self.clock.run(self._begin())
            stack.callback(lambda: self.clock.run(lifetime.end(list(self.requests))))
            origin = f"http://127.0.0.1:{self.port}"
            stack.enter_context(reaching.without_sockets(origin, self))
            super().__init__(folder, origin)
            self._stack = stack.pop_all()

    @property
    def link(self):
        return self.call(signin.new_link)

    def call(self, work, *arguments, **named):
        """The result of one of the product's own functions, which may use the database."""
        return self.clock.run(db.write(work, *arguments, **named))

    def transport(self):
        return wires.Transport(self)

    def connect_socket(self, path, headers):
        return wires.Socket(self, path, {"Host": f"127.0.0.1:{self.port}"} | headers)

    def log(self):
        return self._log.getvalue()

    def stop(self):
        self._stack.close()
        self.close_clients()

    def set(self, section, **values):
        [found] = [each for each in options.sections() if each.key == section]
        form = SectionForm(found, {name: str(value) for name, value in values.items()}, is_owner=True)
        assert self.call(lambda: form.is_valid() and form.save()), form.errors

    async def _begin(self):
        """The jobs under the lease begin when the test first waits. Many tests never do, or choose a Manager first."""
        under_lease = tasks._under_lease

        async def later():
            await self.clock.has_waited.wait()
            await under_lease()

        with mock.patch.object(tasks, "_under_lease", later):
            lifetime.begin("127.0.0.1", self.port)


@contextlib.contextmanager
def _reserved_port():
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@contextlib.contextmanager
def _logging_to(stream):
    handler = logging.StreamHandler(stream)
    handler.addFilter(logs.OutageFilter())
    logging.getLogger().addHandler(handler)
    try:
        yield
    finally:
        logging.getLogger().removeHandler(handler)
