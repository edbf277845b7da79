"""What c9a66f5 wrote in /home/you: a repository, and a task in each state with its worktree and snapshots."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rabisite.manager import key_of
from tests.support import databases, tarballs
from tests.support.commands import run_command
from tests.support.rules import Rules
from tests.support.served import ServedSite
from tests.support.tasks import TaskDesk
from tests.support.waiting import until

STORED, HOME = Path(__file__).with_name("format-2"), "/home/you"
STAGES = {
    "Merged and removed": "merged",
    "Merged": "merged",
    "Open": "finished",
    "Discarded": "discarded",
    "Follower": "finished",
    "Conflict": "conflict",
    "Begun": "conflict",
    "Kept": "kept",
}


def unpack(home):
    """The paths that git and the database hold are rewritten, since the test cannot have that folder."""
    tarballs.extract(STORED / "home.tar.xz", home)
    for pattern in ("orchard/.git/worktrees/*/gitdir", "data/worktrees/*/.git", "data/snapshots/*/objects/info/alt*"):
        for file in home.glob(pattern):
            file.write_bytes(file.read_bytes().replace(HOME.encode(), bytes(home)))
    with closing(sqlite3.connect(home / "data/rabisite.sqlite3")) as database, database:
        for (folder,) in database.execute("SELECT DISTINCT folder FROM host_span").fetchall():
            old, new = (key_of(each)[:24] for each in (folder, folder.replace(HOME, str(home))))
            (home / "data/snapshots" / old).rename(home / "data/snapshots" / new)
        for table in ("plans_task", "host_session", "host_span"):
            for _number, column, *_rest in database.execute(f"PRAGMA table_info({table})").fetchall():
                rewrite = f'UPDATE {table} SET "{column}" = replace("{column}", :old, :new)'
                database.execute(f'{rewrite} WHERE instr("{column}", :old)', {"old": HOME, "new": str(home)})


@pytest.fixture(scope="module")
def desk(tmp_path_factory):
    if not shutil.which("git"):
        pytest.skip("git is not installed.")
    home = tmp_path_factory.mktemp("format-2")
    unpack(home)
    site = ServedSite(home / "data")
    yield TaskDesk(site, home / "orchard")
    site.stop()
    assert site.errors() == ""


def task(desk, title):
    found = "SELECT role_id, plan_id, session_id FROM plans_task WHERE title = ?"
    return dict(zip(("roleId", "planId", "sessionId"), databases.sql(desk.site.folder, found, title)[0], strict=True))


@pytest.mark.parametrize(("title", "stage"), STAGES.items())
def test_each_task_stands_where_it_stood(desk, title, stage):
    desk.wait_for(task(desk, title), stage)


def test_a_merge_that_was_begun_still_has_its_conflict(desk):
    assert "notes.md It still has conflict markers." in desk.page(task(desk, "Begun")).text("#conflicts")


def test_what_the_owner_saved_stays_agreed_and_its_folder_trusted(desk):
    keys = databases.sql(desk.site.folder, "SELECT outline_key, agreed_key FROM plans_task")
    assert keys
    assert all(outline and outline == agreed for outline, agreed in keys)
    trusted = databases.sql(desk.site.folder, "SELECT agent, repository_key FROM plans_trustedrepository")
    assert trusted == databases.sql(desk.site.folder, "SELECT DISTINCT agent, repository_key FROM plans_task")


def test_its_receipts_point_at_their_messages_and_read_as_before(desk):
    linked = "SELECT r.kind, m.state FROM plans_receipt r JOIN host_message m ON m.id = r.message_id"
    assert databases.sql(desk.site.folder, linked) == [("start", "received")] * 7
    history = desk.receipts(task(desk, "Open"))
    assert "Sent · By hand · Turn completed" in history
    assert "The start of the task" in history


def test_its_sessions_keep_their_titles(desk):
    assert desk.conversation(task(desk, "Open")["sessionId"]).text(".pane-title") == "Open"


def test_its_snapshots_are_read(desk):
    page = desk.site.page("/changes/", as_owner=True, sessionId=task(desk, "Open")["sessionId"])
    assert page.attribute(".changed-file", "data-path") == "open"


def test_its_worktrees_can_be_merged_and_removed(desk):
    opened = task(desk, "Open")
    assert desk.files(opened) == ["open"]
    desk.submit(opened, "#merge")
    assert (desk.folder / "open").is_file()
    for each in (opened, task(desk, "Merged")):
        assert desk.submit(each, "#remove").all("#problem, #worktree") == []


def test_work_that_was_discarded_is_named_where_it_would_land(desk):
    assert "“Discarded”, which you discarded" in desk.page(task(desk, "Follower")).text("#merge")


def test_its_backup_is_restored_with_every_branch(tmp_path):
    run_command(tmp_path, "restore", STORED / "backup.zip").check_returncode()
    assert databases.sql(tmp_path, "SELECT count(message_id) FROM plans_receipt WHERE kind = 'start'") == [(7,)]
    joined = "SELECT title, b.state, has_worktree FROM plans_branch b JOIN plans_task t ON t.id = task_id"
    assert {title: (state, bool(has_it)) for title, state, has_it in databases.sql(tmp_path, joined)} == {
        "Merged and removed": ("merged", False),
        "Merged": ("merged", True),
        "Discarded": ("discarded", False),
    } | dict.fromkeys(["Open", "Follower", "Conflict", "Begun"], ("open", True))


def test_its_exported_rules_are_imported(desk):
    rules = Rules(desk.site, f"{HOME}/orchard", "default")
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({})
    drawn = desk.site.submit(rules.dialog(), "#rules", {"file": (STORED / "rules.json").read_bytes()}, do="import")
    assert desk.site.submit(drawn, "#rules").status == 200
    assert rules.settings()["policy"]["rules"]["分析中"]["prompt"] == "Go on."
