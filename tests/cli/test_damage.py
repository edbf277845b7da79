"""A damaged database and a full disk are named, with the way out. Daily backups are that way."""

import shutil
import zipfile
from datetime import date
from unittest import mock

import pytest

from rabisite.runtime import daily_backups
from tests.support import databases
from tests.support.agent import Agent
from tests.support.commands import call_command, run_command
from tests.support.waiting import let_pass, until

pytestmark = pytest.mark.skipif(databases.ON_POSTGRES, reason="These are about a SQLite file.")


def backups_in(data):
    return sorted((data / "backups").glob("*.zip"))


def test_a_site_writes_one_a_day_and_keeps_the_last_three(data, start_site):
    site = start_site()
    site.owner.get("/")
    until(lambda: let_pass(30) or backups_in(data), 600)
    [todays] = backups_in(data)
    let_pass(700)
    assert backups_in(data) == [todays]
    for day in (1, 2, 3):
        site.call(daily_backups.write_if_due, date(2099, 1, day))
    assert [each.name for each in backups_in(data)] == [f"daily-2099-01-0{day}.zip" for day in (1, 2, 3)]
    with zipfile.ZipFile(backups_in(data)[0]) as archive:
        assert site.owner.cookies["rabisite_session"].encode() not in archive.read("rabisite.sqlite3")


@pytest.mark.parametrize("table", ["host_session", "django_session", "builtin_file"])
def test_damage_is_named_everywhere_and_the_named_command_mends_it(data, start_site, table):
    site = start_site()
    with Agent(site.origin, "default") as agent:
        plan_id = agent.create()
    site.call(daily_backups.write_if_due, date(2020, 1, 1))
    site.owner.get("/")
    cookies = dict(site.owner.cookies)
    site.stop()
    databases.damage(data, table)
    doctor = run_command(data, "doctor")
    assert doctor.returncode == 1
    assert "Traceback" not in doctor.stderr
    assert "daily-2020-01-01.zip" in doctor.stdout + doctor.stderr

    site = start_site()
    until(lambda: site.stranger.get("/healthz").status_code == 503)
    site.stranger.cookies.update(cookies)
    assert "`rabisite restore`" in site.stranger.get("/", headers={"Accept": "text/html"}).text
    let_pass(700)
    assert [each.name for each in backups_in(data)] == ["daily-2020-01-01.zip"]
    site.stop()
    assert {line for line in site.errors().splitlines() if "is damaged" not in line} == set()

    run_command(data, "restore", backups_in(data)[0]).check_returncode()
    site = start_site()
    with Agent(site.origin, "default") as agent:
        assert agent.read(plan_id)["id"] == plan_id
    assert site.stranger.get("/healthz").status_code == 200


def test_a_full_disk_shows_on_the_home_page_until_there_is_space(builtin):
    with mock.patch.object(shutil, "disk_usage", return_value=mock.Mock(free=0)):
        assert "The disk is full" in builtin.page("/").text("#site-problem")
        assert "The disk is full" in call_command(builtin.folder, "doctor").stdout
    assert builtin.page("/").all("#site-problem") == []


def test_a_daily_backup_that_fails_shows_there_too(builtin):
    (builtin.folder / "backups").write_text("in the way", encoding="utf-8")
    until(lambda: let_pass(30) or "daily backup could not be written" in builtin.page("/").text("#site-problem"), 600)
