import base64
import json
import shutil
import sqlite3
import threading
import zipfile
from contextlib import closing

import pytest

from tests.support import databases
from tests.support.agent import Agent
from tests.support.commands import call_command, run_command
from tests.support.rules import Rules
from tests.support.served import ServedSite
from tests.support.servers import Postgres
from tests.support.tasks import StandInAgent, TaskDesk
from tests.support.waiting import until

pytestmark = pytest.mark.served

PICTURE = bytes(range(256)) * 2000
ATTACHED = [{"id": "a", "name": "图.bin", "contentBase64": base64.b64encode(PICTURE).decode()}]
PLACE = "/home/you/orchard-shop"


@pytest.fixture(scope="module")
def taken(migrated, tmp_path_factory):
    """A backup of a site that was being written to, and what that site then said."""
    folder = shutil.copytree(migrated, tmp_path_factory.mktemp("live") / "data")
    call_command(folder, "demo").check_returncode()
    site, is_done = ServedSite(folder), threading.Event()
    [(role_id,)] = databases.sql(folder, "SELECT role_id FROM builtin_persona")
    with Agent(site.origin, "Mika") as agent:
        agent.create("s", id="kept", attachments=ATTACHED)
        agent.say("kept", kind="guidance", text="Mind 索引.", notifyAgent=False)
        until(lambda: Rules(site, PLACE, role_id).ask("settings").status_code == 200)
        Rules(site, PLACE, role_id).save({"执行中": {"prompt": "Go on."}}, enabled=True)
        site.set("needs", snooze_minutes=77)
        said = {"token": site.new_token("ci"), "role_id": role_id, "file": folder.parent / "备份 1.zip"}
        said |= {part: agent.read("kept", part) for part in ("", "/feedback", "/history")}
        writer = threading.Thread(target=lambda: [agent.create() for _ in iter(lambda: is_done.wait(0.05), True)])
        writer.start()
        done = run_command(folder, "backup", f' "{said["file"]}" ')
        is_done.set()
        writer.join()
    said["refusal"] = run_command(folder, "restore", said["file"]).stderr
    site.stop()
    assert (done.stderr, site.errors()) == ("", "")
    return said


def assert_whole(site, taken):
    with Agent(site.origin, "Mika") as agent:
        assert [agent.read("kept", part) == taken[part] for part in ("", "/feedback", "/history")] == [True] * 3
        assert agent.http.get(f"{agent.plans}/kept/attachments/a").content == PICTURE
        agent.create()  # The counters of ids go on from what was restored.
    until(lambda: "order history" in site.page("/workspace/", path=PLACE, q="order").text("main"))
    assert Rules(site, PLACE, taken["role_id"]).settings()["policy"]["rules"]["执行中"]["prompt"] == "Go on."
    assert site.page("/settings/").form("form[action*=needs]")[1]["snooze_minutes"] == ["77"]
    assert databases.sql(site.folder, "SELECT name FROM access_token WHERE name <> 'tests'") == [("ci",)]
    assert databases.sql(site.folder, "SELECT is_stopped FROM plans_brake") == [(True,)]
    orphans = "SELECT id FROM builtin_plan WHERE id NOT IN (SELECT plan_id FROM builtin_historyrecord)"
    assert databases.sql(site.folder, orphans) == []


def test_a_live_sites_backup_replaces_other_data_and_keeps_that_aside(taken, data, start_site):
    call_command(data, "token", "replaced").check_returncode()
    done = run_command(data, "restore", taken["file"])
    assert (done.stderr, "Advancement is stopped" in done.stdout) == ("", True)
    assert len(list(data.glob("before-restore-*"))) == 1
    assert_whole(start_site(), taken)


@pytest.mark.team
def test_it_moves_a_site_to_postgresql_and_back(taken, tmp_path):
    there, back, file = tmp_path / "there", tmp_path / "back", tmp_path / "again.zip"
    back.mkdir()
    (back / "rabisite.sqlite3").write_bytes(b"damaged" * 999)
    with Postgres() as server:
        databases.put_on(server, there, is_migrated=False)
        for _empty_then_filled in range(2):
            assert run_command(there, "restore", taken["file"]).stderr == ""
        assert len(list(there.glob("before-restore-*.zip"))) == 1
        assert run_command(there, "backup", file).stderr == ""
        assert run_command(back, "restore", file).stderr == ""
        assert not (there / "rabisite.sqlite3").exists()
        for folder in (there, back):
            site = ServedSite(folder)
            try:
                assert_whole(site, taken)
            finally:
                site.stop()
            assert site.errors() == ""


def test_a_running_site_is_not_restored_over(taken):
    assert "Stop it first" in taken["refusal"]


def repacked(file, folder, change):
    with zipfile.ZipFile(file) as archive:
        archive.extractall(folder / "parts")
    change(folder / "parts")
    return shutil.move(shutil.make_archive(folder / "repacked", "zip", folder / "parts"), folder / "bad.zip")


def from_the_future(parts):
    with closing(sqlite3.connect(parts / "rabisite.sqlite3")) as database, database:
        database.execute("INSERT INTO django_migrations (app, name, applied) VALUES ('plans', '9999', '2099-01-01')")


def manifest(**fields):
    return lambda parts: (parts / "manifest.json").write_text(json.dumps(fields), encoding="utf-8")


def test_a_bad_backup_is_refused_before_anything_is_replaced(taken, data, tmp_path):
    def refusal(content=None, change=None):
        file = tmp_path / "bad.zip"
        file.write_bytes(content) if change is None else repacked(taken["file"], tmp_path, change)
        done = run_command(data, "restore", file)
        assert (done.returncode, "Traceback" in done.stderr) == (1, False), done.stderr
        return done.stderr

    call_command(data, "token", "mine").check_returncode()
    whole = taken["file"].read_bytes()
    middle = len(whole) // 2
    assert "cut off" in refusal(whole[:middle])
    assert "no backup of rabisite" in refusal(b"")
    assert "damaged" in refusal(whole[:middle] + bytes(64) + whole[middle + 64 :])
    assert "no backup of rabisite" in refusal(change=manifest(format="another program's"))
    assert "newer rabisite" in refusal(change=manifest(format="rabisite-backup", version=2))
    assert "newer rabisite" in refusal(change=from_the_future)
    assert "damaged" in refusal(change=lambda parts: (parts / "rabisite.sqlite3").write_bytes(b""))
    assert "No such file" in run_command(data, "restore", tmp_path / "missing.zip").stderr
    assert databases.sql(data, "SELECT name FROM access_token WHERE name <> 'tests'") == [("mine",)]
    assert list(data.glob("before-restore-*")) == []


def test_a_backup_never_overwrites_another_kind_of_file(data, tmp_path):
    (notes := tmp_path / "notes.txt").write_bytes(b"Mine")
    assert "Choose another name" in call_command(data, "backup", notes).stderr
    assert notes.read_bytes() == b"Mine"
    assert "Cannot write" in call_command(data, "backup", tmp_path / "missing" / "backup.zip").stderr


def test_a_task_that_was_queued_in_the_backup_does_not_start_again_by_itself(data, tmp_path, start_site):
    agent = StandInAgent(tmp_path)
    site = start_site(acp_agents=f"Stand-in: {agent.command()}")
    desk = TaskDesk(site, tmp_path)
    site.owner.post("/advance/brake/", data={"do": "stop"})
    desk.new("Prune", when="queue")
    site.stop()
    databases.sql(data, "UPDATE plans_brake SET is_stopped = ?", False)
    call_command(data, "backup", tmp_path / "backup.zip").check_returncode()
    assert "is stopped" in run_command(data, "restore", tmp_path / "backup.zip").stdout
    assert databases.sql(data, "SELECT is_stopped FROM plans_brake") == [(True,)]
