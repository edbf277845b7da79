"""The real `rabisite` command, serving on a free port."""

import copy
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import httpx
from websockets.sync.client import connect

from tests.support.databases import url_of
from tests.support.html import Html
from tests.support.paths import ROOT
from tests.support.shapes import WORKSPACE
from tests.support.waiting import until

QUICK = {"poll_interval_ms": 200, "event_delay_ms": 30, "detail_reads_per_second": 50}
CACHE = ("cache_age_ms", "scan_timeout_ms", "scan_max_pages", "event_delay_ms", "poll_interval_ms")
CACHE += ("detail_reads_per_second",)
BUDGETS = ("request_timeout_ms", "read_timeout_ms", "host_timeout_ms")


def environment(folder, **variables):
    settings = {f"RABISITE_{name.upper()}": str(value) for name, value in variables.items()}
    # Without LOCALAPPDATA, a first start cannot find a Rabi that is installed on this machine.
    inherited = {name: value for name, value in os.environ.items() if name != "LOCALAPPDATA"}
    # Tests may be run from an agent's terminal, which their hooks must not take for their own.
    inherited = {name: value for name, value in inherited.items() if not name.startswith("CLAUDE_CODE_")}
    own = {"RABISITE_DATA_DIR": str(folder), "RABISITE_DATABASE_URL": url_of(folder), "PYTHONPATH": str(ROOT)}
    # No test may start the developer's own agents.
    absent = {f"RABISITE_{name}_COMMAND": f"no-{name.lower()}-in-tests" for name in ("CLAUDE", "CODEX")}
    return absent | inherited | own | {"PYTHONFAULTHANDLER": "1"} | settings  # A crash then shows in the log.


def client_of(origin):
    """Loading certificates is nearly all that a new client costs, and plain HTTP needs none."""
    return httpx.Client(base_url=origin, timeout=60, verify=origin.startswith("https"))


def run_command(folder, *arguments, seconds=120, **variables):
    command = [sys.executable, "-m", "rabisite", *map(str, arguments)]
    env = environment(folder, **variables)
    return subprocess.run(command, env=env, capture_output=True, encoding="utf-8", timeout=seconds)


class Site:
    def __init__(self, folder, *flags, root=ROOT, **variables):
        self.folder = folder
        with tempfile.NamedTemporaryFile(dir=folder.parent, suffix=".log", delete=False) as log:
            self._log, self._read = Path(log.name), 0
            command = [sys.executable, "-m", "rabisite", "serve", "--port", "0", "--no-browser", *map(str, flags)]
            env = environment(folder, **variables) | {"PYTHONPATH": str(root)}
            self.process = subprocess.Popen(command, cwd=root, env=env, stdout=log, stderr=log)
        until(lambda: "?token=" in self.log() or self.process.poll() is not None, 60)
        assert self.process.poll() is None, self.log()
        self._read = len(self.log())
        self.link = re.search(r"http\S+\?token=\S+", self.log())[0]
        self.origin = re.match(r"http://(127.0.0.1):\d+|", self.link)[0] or (folder / "address").read_text("utf-8")
        self.http = client_of(self.origin)
        self._owner, self._others, self.changed_sections = None, [], set()

    def log(self):
        return self._log.read_text(encoding="utf-8")

    def errors(self):
        """Whatever was logged since the last call. A healthy site logs nothing."""
        log = self.log()
        new, self._read = log[self._read :], len(log)
        return new

    def stop(self, *, kill=False):
        self.process.kill() if kill else self.process.terminate()
        self.process.wait(30)
        for client in filter(None, (self.http, self._owner, *self._others)):
            client.close()

    @property
    def owner(self):
        if self._owner is None:
            self._owner = client_of(self.origin)
            assert self._owner.get("/sign-in/?" + self.link.partition("?")[2]).status_code == 302
        return self._owner

    def configure(self, **values):
        for section, names in (("cache", CACHE), ("budgets", BUDGETS), ("connection", ("manager", "manager_url"))):
            if given := {name: values[name] for name in names if name in values}:
                self.set(section, **given)

    def set(self, section, **values):
        self.changed_sections.add(section)
        assert self.owner.post(f"/settings/{section}/", data=values, headers={"HX-Request": "true"}).status_code == 200

    def connect(self, manager, *, wait=True, **values):
        self.configure(**QUICK | values, manager="address", manager_url=manager.origin)
        if wait:
            self.wait_until_fresh()
        return self

    def wait_until_fresh(self, seconds=60):
        until(lambda: not self.statuses()["stale"], seconds)

    def reset(self):
        self.configure(manager="builtin")
        self.configure(**dict.fromkeys(CACHE + BUDGETS, ""))

    def statuses(self):
        return self.http.get("/rabiroute/plan-statuses").json()["data"]

    def resolve(self, session_id):
        return self.http.get("/rabiroute/plan-panel", params={"sessionId": session_id}).json()["data"]

    def new_link(self):
        return run_command(self.folder, "login").stdout.strip()

    def agent_headers(self):
        return {"Authorization": "Bearer " + (self.folder / "token").read_text("utf-8").strip()}

    def new_token(self, name, role="operator"):
        return run_command(self.folder, "token", name, "--role", role).stdout.strip()

    def signed_in(self, name, role):
        """The same site, as a new user of that role sees it."""
        link, its = run_command(self.folder, "login", "--user", name, "--role", role).stdout.strip(), copy.copy(self)
        its.http = client_of(self.origin)
        self._others.append(its.http)
        assert its.http.get("/sign-in/?" + link.partition("?")[2]).status_code == 302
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

    def socket(self, **options):
        return connect(self.origin.replace("http", "ws") + "/ws/events/", proxy=None, **options)
