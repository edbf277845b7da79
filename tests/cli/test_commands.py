import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.commands import call_command, run_command
from tests.support.environment import environment
from tests.support.host import announcing, write_host
from tests.support.paths import ROOT
from tests.support.reaching import client_of
from tests.support.served import ServedSite
from tests.support.standin import StandIn
from tests.support.waiting import until

pytestmark = pytest.mark.served


def assert_one_plain_message(result, cause):
    assert result.returncode == 1
    [line] = (result.stdout + result.stderr).splitlines()
    assert cause in line


def test_a_first_start_needs_nothing_and_loads_nothing(tmp_path):
    site = ServedSite(tmp_path / "新 folder")
    try:
        page = until(lambda: (page := site.page("/")).all("#welcome") and page)
        assert {site.http.get(each["href"]).status_code for each in page.all("link[href]")} == {200}
        assert [
            each for each in page.all("[src], link[href]") if not each.get("src", each.get("href")).startswith("/")
        ] == []
        assert site.http.get("/api/personas").json()["personas"] == []
    finally:
        site.stop()
    assert site.errors() == ""
    assert site.process.returncode == 0 or sys.platform == "win32"


def test_a_taken_port_is_one_message(migrated):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert_one_plain_message(
            run_command(migrated, "serve", "--no-browser", port=port), f"Port {port} is already in use"
        )


@pytest.mark.quick
def test_a_second_serve_signs_in_to_the_running_site(builtin):
    second = run_command(builtin.folder, "serve", "--port", 0, "--no-browser")
    assert second.returncode == 0
    with client_of(builtin.origin) as browser:
        assert browser.get(second.stdout.split()[-1]).status_code == 302


@pytest.mark.parametrize("command", ["serve", "login", "doctor", "demo"])
def test_an_unwritable_data_folder_is_one_message(tmp_path, command):
    (tmp_path / "file").touch()
    assert_one_plain_message(run_command(tmp_path / "file" / "data", command), "Cannot write to the data folder")


def test_a_damaged_database_is_one_message_and_is_left_alone(tmp_path):
    (tmp_path / "rabisite.sqlite3").write_bytes(b"not a database" * 100)
    assert_one_plain_message(run_command(tmp_path, "serve"), "The database is damaged")
    assert (tmp_path / "rabisite.sqlite3").read_bytes() == b"not a database" * 100


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"manager_url": "http://me:hunter2@127.0.0.1"}, "user name or password"),
        ({"scan_max_pages": "many"}, "RABISITE_SCAN_MAX_PAGES"),
        ({"public_url": "https://plans.example/path"}, "must not have a path"),
    ],
)
def test_a_bad_setting_is_one_message(migrated, variables, cause):
    result = run_command(migrated, "serve", **variables)
    assert_one_plain_message(result, cause)
    assert "hunter2" not in result.stderr


def test_a_flag_beats_the_environment_and_that_the_saved_setting(start_site, rabi, tmp_path):
    with StandIn() as other:
        other.put("p", "from-environment")
        rabi.put("p", "from-flag")
        site = start_site(manager_url=other.origin)
        site.configure(manager="builtin")
        assert site.resolve("from-environment")["reason"] == "bound"
        site.stop()
        site = start_site("--host-executable", write_host(tmp_path, announcing(rabi)), manager_url=other.origin)
        assert site.resolve("from-flag")["reason"] == "bound"


def test_doctor_reports_a_working_manager_and_names_a_failure(migrated, rabi):
    rabi.put("p")
    typed = f" {rabi.origin.removeprefix('http://')}/ "
    working = run_command(migrated, "doctor", "--manager-url", typed)
    assert (working.returncode, "Plans: 1." in working.stdout, "as events" in working.stdout) == (0, True, True)
    rabi.go_down()
    failing = run_command(migrated, "doctor", "--manager-url", typed)
    assert (failing.returncode, "Is it running?" in failing.stdout) == (1, True)


def test_demo_reaches_a_running_site_and_leaves_no_trace(start_site):
    site = start_site()
    assert "Loaded 9" in run_command(site.folder, "demo", "--language", "ZH").stdout
    assert "already" in run_command(site.folder, "demo").stdout
    until(lambda: site.resolve("sample-orders").get("planTitle") == "加快订单历史页")
    assert "Plans: 9." in call_command(site.folder, "doctor").stdout
    run_command(site.folder, "demo", "--remove").check_returncode()
    until(lambda: site.page("/").all("#welcome") and not site.statuses()["entries"])


def test_demo_does_not_pretend_with_another_manager(data, rabi):
    assert_one_plain_message(call_command(data, "demo", manager_url=rabi.origin), "uses another")


@pytest.mark.parametrize("start", [["-m", "rabisite", "serve", "--port", "0"], [ROOT / "manage.py", "runserver", "0"]])
def test_serve_opens_the_sign_in_link_and_runserver_is_the_same_guarded_site(tmp_path, start):
    browser = write_host(tmp_path, "")
    command = [sys.executable, *start]
    env = environment(tmp_path / "data") | {"BROWSER": str(browser)}
    with subprocess.Popen(command, env=env, stdout=subprocess.DEVNULL) as process:
        try:
            opened = browser.parent / "calls"
            link = until(lambda: opened.exists() and opened.read_text(encoding="utf-8").strip(), 60)
            assert httpx.get(link, headers={"Host": "evil.example"}).status_code == 400
            assert "rabisite_session" in httpx.get(link).cookies
        finally:
            process.terminate()


def test_manage_py_works_on_the_same_data_and_no_migration_is_missing(migrated):
    def manage(*arguments):
        command = [sys.executable, ROOT / "manage.py", *arguments]
        return subprocess.run(command, env=environment(migrated), capture_output=True, encoding="utf-8")

    assert '"pk": "manager"' in manage("dumpdata", "runtime.setting").stdout
    assert manage("makemigrations", "--check", "--dry-run").returncode == 0
