"""What a site meets over months: signals, a full disk, other versions, and its own log."""

import contextlib
import contextvars
import errno
import logging
import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest
from django.utils import translation

from rabisite.clients import keeper
from rabisite.runtime import logs, outages
from tests.support import databases
from tests.support.agent import Agent
from tests.support.commands import run_command
from tests.support.environment import environment
from tests.support.paths import ROOT
from tests.support.reaching import AS_ADMIN
from tests.support.served import ServedSite
from tests.support.servers import free_port
from tests.support.site import QUICK
from tests.support.waiting import until

pytestmark = pytest.mark.served


def manage(folder, *arguments, **variables):
    command = [sys.executable, ROOT / "manage.py", *arguments]
    return subprocess.run(command, env=environment(folder, **variables), capture_output=True, encoding="utf-8")


@pytest.mark.skipif(os.name == "nt", reason="Windows has no SIGTERM, and kills instead.")
def test_sigterm_lets_a_send_in_flight_finish_and_gives_up_the_lease(start_site, rabi):
    rabi.put("p", "s")
    site, has_arrived = start_site("--manager-url", rabi.origin, **QUICK), threading.Event()
    page = site.drawn("s")
    rabi.fault = lambda request: request.method == "POST" and (has_arrived.set() or time.sleep(1))
    with ThreadPoolExecutor() as pool, site.socket():
        pool.submit(site.submit, page, "#feedback .composer", text="Last words")
        assert has_arrived.wait(20)
        site.process.terminate()
        assert site.process.wait(30) == 0
    assert databases.sql(site.folder, "SELECT state FROM plans_submission") == [("done",)]
    assert databases.sql(site.folder, "SELECT * FROM runtime_lease") == []


@pytest.mark.skipif(not hasattr(psutil, "RLIMIT_FSIZE"), reason="This system cannot limit a running process's files.")
def test_a_full_disk_is_named_and_the_site_goes_on_afterwards(data, start_site):
    (data / "rabisite.sqlite3").touch()  # The limit is the site's own, so the database must be too.
    site = start_site()
    process = psutil.Process(site.process.pid)
    with Agent(site.origin) as agent:
        plan_id = agent.create("s")
        page = site.drawn("s")
        process.rlimit(psutil.RLIMIT_FSIZE, (4096, psutil.RLIM_INFINITY))
        answer = agent.send("POST", agent.plans, agent.body())
        assert (answer.status_code, "The disk is full" in answer.text) == (503, True)
        refused = site.submit(page, "#feedback .composer", text="Kept")
        assert (refused.status, "The disk is full" in refused.source) == (503, True)
        process.rlimit(psutil.RLIMIT_FSIZE, (psutil.RLIM_INFINITY,) * 2)
        site.submit(page, "#feedback .composer", text="Kept")
        assert [each["text"] for each in agent.read(plan_id, "/feedback")["records"]] == ["Kept"]
        agent.create("t")
        until(lambda: site.resolve("t").get("planId"))
    assert [line.partition(": ")[2][:16] for line in site.errors().splitlines()] == ["The disk is full"]


def test_a_database_from_a_newer_version_is_refused(data):
    databases.sql(data, "INSERT INTO django_migrations (app, name, applied) VALUES ('plans', '9999', '2099-01-01')")
    done = run_command(data, "serve", "--port", 0)
    assert (done.returncode, "is from a newer rabisite" in done.stderr, done.stderr.count("\n")) == (1, True, 1)


@pytest.mark.parametrize(
    ("variables", "warning"),
    [({}, ""), ({"public_url": "https://example.org"}, ""), ({"host": "0.0.0.0"}, "access.W001")],
)
def test_the_deployment_check_is_clean_unless_passwords_would_travel_in_the_open(data, variables, warning):
    done = manage(data, "check", "--deploy", "--fail-level", "WARNING", **variables)
    assert (done.returncode, warning in done.stderr) == (bool(warning), True), done.stderr


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("database_url", "mysql://u:hunter2@h/db", "must begin with postgres://"),
        ("database_url", "postgres://u:hunter2#@h/db", "RABISITE_DATABASE_URL"),
        ("redis_url", "u:hunter2@h", "must begin with redis://"),
    ],
)
def test_a_bad_address_is_named_without_its_password(data, variable, value, cause):
    done = run_command(data, "login", **{variable: value})
    assert (done.returncode, cause in done.stderr, "hunter2" in done.stderr, done.stderr.count("\n")) == (
        1,
        True,
        False,
        1,
    )


def test_the_log_file_rotates_and_quotes_nothing(tmp_path):
    root, private = logging.getLogger(), "the user's words"
    logs.keep_in(tmp_path / "logs" / "rabisite.log")
    handler = root.handlers.pop()
    try:
        raise ExceptionGroup("several", [ValueError(private)])
    except ExceptionGroup:
        failure = sys.exc_info()
    for _ in range(12_000):
        handler.handle(logging.LogRecord("plans", logging.ERROR, "", 0, "A task failed. " * 30, (), failure))
    handler.handle(logging.LogRecord("daphne", logging.ERROR, "", 0, "Bad request: %s", (private,), None))
    handler.close()
    files = list((tmp_path / "logs").iterdir())
    text = "".join(each.read_text(encoding="utf-8") for each in files)
    assert (len(files), max(each.stat().st_size for each in files) <= 1024 * 1024) == (5, True)
    assert ("ValueError" in text, "test_running.py" in text, private in text) == (True, True, False)


def test_an_outage_is_logged_in_english_without_setting_a_context_variable():
    error = OSError(errno.ENOSPC, "No space left on device")
    record = logging.LogRecord("asyncio", logging.ERROR, "", 0, "A task failed.", (), (OSError, error, None))
    with translation.override("zh-hans"):
        before = dict(contextvars.copy_context())
        assert logs.OutageFilter().filter(record)
        assert dict(contextvars.copy_context()) == before
        assert (record.getMessage()[:16], "磁盘" in outages.explain(error)) == ("The disk is full", True)


@pytest.mark.parametrize(("task", "is_logged"), [("RedisChannelLayer._clean_receive_backup", False), ("sweep", True)])
def test_only_the_task_that_redis_leaves_behind_is_not_logged(task, is_logged):
    words = f"Task exception was never retrieved\nfuture: <Task finished coro=<{task}() done>>"
    record = logging.LogRecord("asyncio", logging.ERROR, "", 0, words, (), None)
    assert logs.OutageFilter().filter(record) is is_logged


def test_a_serving_site_writes_that_file(data, start_site):
    site = start_site()
    databases.sql(data, "DROP TABLE builtin_identity")
    assert site.http.get("/meta", params={"key": "hunter2"}).status_code == 500
    site.stop()
    text = (data / "logs" / "rabisite.log").read_text(encoding="utf-8")
    assert ("builtin_identity" in site.errors(), "builtin_identity" in text, "hunter2" in text) == (True, False, False)


def test_in_development_a_change_to_code_a_template_or_a_static_file_shows_without_a_restart(data, tmp_path):
    copy = tmp_path / "checkout"
    for name in ("rabisite", "plans", "speech", "recap", "templates", "static"):
        shutil.copytree(ROOT / name, copy / name)
    site = ServedSite(data, "--reload", "--port", free_port(), root=copy)

    def get(path):
        with contextlib.suppress(httpx.TransportError):  # It is restarting.
            return httpx.get(site.origin + path, headers=AS_ADMIN).text
        return ""

    try:
        assert site.http.get("/static/runtime/site.js").headers["cache-control"] == "max-age=0, public"
        for file, old, new, path in [
            ("rabisite/urls.py", '"ok', '"changed', "/healthz"),
            ("templates/404.html", "<h1>", "<h1>changed", "/nowhere/"),
            ("static/runtime/theme.css", ":root", "/* changed */ :root", "/static/runtime/theme.css"),
        ]:
            assert "changed" not in until(lambda path=path: get(path))
            (copy / file).write_text((copy / file).read_text("utf-8").replace(old, new, 1), "utf-8")
            until(lambda path=path: "changed" in get(path))
    finally:
        if os.name == "nt":  # `stop` kills there, which gives the watcher no chance to end the site.
            keeper.kill_tree(psutil.Process(site.process.pid))
        site.stop()
    until(lambda: not get("/healthz"))
