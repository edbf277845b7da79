"""A running site, as its users and their programs see it. It is a `ServedSite` or an `InProcessSite`."""

import copy
import hashlib

import httpx

from tests.support import databases, reaching
from tests.support.commands import call_command
from tests.support.html import Html
from tests.support.reaching import AS_ADMIN, TOKEN, client_of, socket_to
from tests.support.shapes import WORKSPACE
from tests.support.waiting import until

QUICK = {"poll_interval_ms": 200, "event_delay_ms": 30}
CACHE = ("cache_age_ms", "scan_timeout_ms", "scan_max_pages", "event_delay_ms", "poll_interval_ms")
BUDGETS = ("request_timeout_ms", "read_timeout_ms", "host_timeout_ms")


class Site:
    """`http` is an admin's program, `owner` the owner's browser, and `stranger` has no sign-in."""

    def __init__(self, folder, origin, *, is_an_older_release=False):
        self.folder, self.origin = folder, origin
        self.http, self.stranger = client_of(origin, headers=AS_ADMIN), client_of(origin)
        self._owner, self._admin, self._others, self._read = None, None, [self.stranger], len(self.log())
        reaching.sites[origin] = self
        column, value = ("", "") if is_an_older_release else (", agent_digest", ", ''")
        databases.sql(
            folder,
            f"INSERT INTO access_token (name, role, digest, created_at{column})"
            f" VALUES ('tests', 3, ?, '2026-01-01 00:00:00'{value}) ON CONFLICT DO NOTHING",
            hashlib.sha256(TOKEN.encode()).hexdigest(),
        )

    def errors(self):
        """Whatever was logged since the last call. A healthy site logs nothing."""
        log = self.log()
        new, self._read = log[self._read :], len(log)
        return new

    def close_clients(self):
        if reaching.sites.get(self.origin) is self:
            del reaching.sites[self.origin]
        for client in (self.http, *self._others):
            client.close()

    @property
    def owner(self):
        if self._owner is None:
            self._owner = self._client_with(self.link)
        return self._owner

    @property
    def admin(self):
        """The browser of someone who is not the owner."""
        if self._admin is None:
            self._admin = self.signed_in("tester", "admin").http
        return self._admin

    def as_stranger(self):
        its = copy.copy(self)
        its.http = self.stranger
        return its

    def configure(self, **values):
        for section, names in (("cache", CACHE), ("budgets", BUDGETS), ("connection", ("manager", "manager_url"))):
            if given := {name: values[name] for name in names if name in values}:
                self.set(section, **given)

    def connect(self, manager, *, wait=True, **values):
        self.configure(**QUICK | values, manager="address", manager_url=manager.origin)
        if wait:
            self.wait_until_fresh()
        return self

    def wait_until_fresh(self, seconds=60):
        until(lambda: not self.statuses()["stale"], seconds)

    def statuses(self):
        return self.http.get("/rabiroute/plan-statuses").json()["data"]

    def resolve(self, session_id):
        return self.http.get("/rabiroute/plan-panel", params={"sessionId": session_id}).json()["data"]

    def new_link(self):
        return call_command(self.folder, "login").stdout.strip()

    def agent_headers(self):
        return {"Authorization": "Bearer " + (self.folder / "token").read_text("utf-8").strip()}

    def new_token(self, name, role="operator"):
        return call_command(self.folder, "token", name, "--role", role).stdout.strip()

    def signed_in(self, name, role):
        """The same site, as a new user of that role sees it."""
        its = copy.copy(self)
        its.http = self._client_with(call_command(self.folder, "login", "--user", name, "--role", role).stdout.strip())
        return its

    def page(self, url, /, *, as_owner=False, fragment=False, **query):
        client, headers = self.owner if as_owner else self.http, {"HX-Request": "true"} if fragment else {}
        return Html(client.get(httpx.URL(url).copy_merge_params(query), headers=headers))

    def panel(self, session_id="", **query):
        return self.page("/panel/", sessionId=session_id, **query)

    def workspace(self, cwd=WORKSPACE, **query):
        return self.http.get("/rabiroute/workspace-plans", params={"cwd": cwd, **query}).json()

    def drawn(self, session_id="", **query):
        """The panel, once its plan is drawn in full."""
        return until(lambda: (page := self.panel(session_id, **query)).all("#feedback") and page)

    def submit(self, page, selector, files=None, as_owner=False, **values):
        action, untouched = page.form(selector)
        client = self.owner if as_owner else self.http
        return Html(client.post(action, data=untouched | values, files=files, headers={"HX-Request": "true"}))

    def socket(self, headers=None):
        return socket_to(self.origin, "/ws/events/", AS_ADMIN if headers is None else headers)

    def _client_with(self, link):
        self._others.append(client_of(self.origin))
        assert self._others[-1].get("/sign-in/?" + link.partition("?")[2]).status_code == 302
        return self._others[-1]
