"""Each database here was written by the commit that it is named after: the sample, a comment, a snooze, a setting."""

import importlib
import lzma
import sqlite3
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection

from plans.models import Task
from rabisite.builtin import store
from rabisite.builtin.models import Plan
from tests.support import databases
from tests.support.commands import run_command
from tests.support.served import ServedSite
from tests.support.waiting import until

_OWN = ("builtin_", "plans_", "runtime_")


def contents(file, columns=None):
    with closing(sqlite3.connect(file)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        columns = columns or {
            table: ", ".join(f'"{row[1]}"' for row in database.execute(f"PRAGMA table_info({table})"))
            for table in tables
            if table.startswith(_OWN)
        }
        return columns, {table: set(database.execute(f"SELECT {its} FROM {table}")) for table, its in columns.items()}


@pytest.mark.parametrize("stored", sorted(Path(__file__).parent.glob("*.xz")), ids=lambda path: path.name)
def test_an_earlier_database_opens_whole(stored, tmp_path):
    file = tmp_path / "data" / "rabisite.sqlite3"
    file.parent.mkdir()
    file.write_bytes(lzma.decompress(stored.read_bytes()))
    columns, before = contents(file)
    assert len(before["builtin_plan"]) == 7
    assert run_command(file.parent, "install-bridge", "--dsh-home", tmp_path / "dsh").returncode == 0
    assert contents(file, columns)[1] == before
    site = ServedSite(file.parent)
    try:
        until(lambda: "保留旧页面" in site.panel("sample-checkout").text("main"))
        assert site.page("/settings/").form("form[action*=needs]")[1]["snooze_minutes"] == ["77"]
        assert "order history" in site.page("/workspace/", path="/home/you/orchard-shop", q="order").text("main")
    finally:
        site.stop()
    assert site.errors() == ""


def test_a_user_from_before_there_were_roles_can_still_edit_rules(tmp_path):
    stored = Path(__file__).with_name("71fa990.sqlite3.xz")
    (tmp_path / "rabisite.sqlite3").write_bytes(lzma.decompress(stored.read_bytes()))
    columns = "username, password, first_name, last_name, email, is_superuser, is_staff, is_active, date_joined"
    databases.sql(tmp_path, f"INSERT INTO auth_user ({columns}) VALUES ('ana', '!', '', '', '', 0, 0, 1, '2026-01-01')")
    run_command(tmp_path, "login", "--user", "ana").check_returncode()
    groups = "SELECT name FROM auth_group WHERE id IN (SELECT group_id FROM auth_user_groups)"
    assert databases.sql(tmp_path, groups) == [("Admins",)]


@pytest.mark.django_db
def test_a_persona_gets_a_route_to_each_workspace_of_its_earlier_plans():
    persona = store.ensure_persona("me")
    for workspace in ("/srv/first", "/srv/second", "/srv/second/"):
        store.write(
            Plan(persona=persona), {"title": "A plan", "taskBinding": {"sessionId": "s", "workspace": workspace}}
        )
    persona.routes.exclude(workspace="/srv/first").delete()  # Format 1 had only that one.
    migration = importlib.import_module("rabisite.builtin.migrations.0006_a_route_for_each_workspace")
    for _ in range(2):
        migration.add_routes(apps, SimpleNamespace(connection=connection))
        assert [each.workspace.rstrip("/") for each in persona.routes.all()] == ["/srv/first", "/srv/second"]


@pytest.mark.django_db
def test_a_task_that_names_no_manager_is_found_again_and_does_not_start_by_itself():
    stored = [("", "a", "queued"), ("", "b", "started"), ("", "twice", "queued"), ("builtin", "twice", "queued")]
    for source, plan_id, state in stored:
        Task.objects.create(source=source, role_id="default", plan_id=plan_id, state=state)
    migration = importlib.import_module("plans.migrations.0021_tasks_without_a_manager")
    migration.name_the_manager(apps, SimpleNamespace(connection=connection))
    found = dict(Task.objects.filter(source="builtin").values_list("plan_id", "state"))
    assert found == {"a": "kept", "b": "started", "twice": "queued"}
