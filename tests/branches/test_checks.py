"""What a new worktree gets, and what a check runs on."""

import asyncio
import sys
from pathlib import Path

import pytest
from django.utils import timezone

from plans.checks import checking, running, setting_up, verdicts
from plans.checks.verdicts import Verdict
from plans.models import Repository, TaskResult
from plans.models.commands import scratch_folder
from tests.support.branches import Job

PYTHON = f'"{sys.executable}"'
LISTING = f'{PYTHON} -c "import os; print(*sorted(os.listdir()))"'


def set_up(checkout, **values):
    repository = Repository.of(str(checkout.path))
    vars(repository).update(values)
    repository.store()
    return repository


def check(job):
    job.read()
    TaskResult.objects.update(is_check_wanted=True)
    run = checking.claim(job.task)
    asyncio.run(checking.carry_out(run))
    return run


def verdict_of(job):
    job.read()
    return verdicts.of(job.task, None, timezone.now()).verdict


def copied_for(job, repository):
    return asyncio.run(setting_up.copy_files(repository, job.branch, job.files.path))


def test_a_worktree_gets_the_ignored_files_that_the_owner_chose_or_the_users_list_names(checkout, job):
    for name in (".env", "data/果.db", "data/big.bin", "run.log", "draft.txt"):
        checkout.write(name, "mine")
    repository = set_up(checkout, copied=[".env", "draft.txt", "gone.log"])
    job.files.write(".worktreeinclude", "*.log\n")
    assert copied_for(job, repository) == [".env"]
    checkout.write(".worktreeinclude", b"\xef\xbb\xbfdata/**\r\n# Not the big one\r\n!data/big.bin\r\ndraft.txt\r\n")
    assert copied_for(job, repository) == ["data/果.db"]
    assert job.files.read("data/果.db") == "mine"
    assert job.landing_files() == [".worktreeinclude"]


def test_a_secret_is_not_copied_to_a_base_branch_that_would_commit_it(checkout):
    checkout.git("branch", "old", "HEAD^")
    checkout.write(".env", "secret")
    job = Job(checkout)
    job.task.change(base_branch="old")
    job.make()
    assert (job.branch.target, job.files.tip()) == ("old", checkout.tip("old"))
    assert copied_for(job, set_up(checkout, copied=[".env"])) == []


def test_a_check_runs_on_what_would_land_after_its_own_set_up(checkout, job):
    set_up(
        checkout, setup_command=f"{PYTHON} -c \"open('installed.log', 'w')\"", check_command=LISTING, copied=[".env"]
    )
    checkout.write(".env", "secret")
    job.files.write("theirs", "uncommitted")
    job.files.write("unlanded.log", "ignored")
    checkout.write("mine", "later")
    checkout.commit()
    seen = set(check(job).output.splitlines()[-1].split())
    assert {".env", "installed.log", "theirs", "mine"} <= seen
    assert "unlanded.log" not in seen
    assert verdict_of(job) == Verdict.PASSED
    assert list(scratch_folder().iterdir()) == []
    assert len(checkout.git("worktree", "list").splitlines()) == 2
    checkout.write("mine", "later still")
    checkout.commit()
    assert verdict_of(job) == Verdict.OLDER


def test_a_failure_stands_in_the_way_of_a_merge_until_a_check_passes(checkout, job):
    set_up(checkout, check_command=f"{PYTHON} -c \"open('mended')\"")
    job.files.write("work", "1")
    failure = check(job)
    assert failure.complaint.startswith("FileNotFoundError")
    job.files.write("mended", "1")
    assert verdict_of(job) == Verdict.OLDER
    assert "Its checks fail" in job.merge()
    check(job)
    assert job.merge() == ""


@pytest.mark.parametrize(("change", "state"), [({"minutes": 0}, "too_slow"), ({}, "stopped")])
def test_a_check_ends_at_its_time_limit_or_when_it_is_stopped(checkout, job, change, state):
    set_up(checkout, check_command=f'{PYTHON} -c "import time; time.sleep(120)"', **change)
    job.files.write("work", "1")
    job.read()
    TaskResult.objects.update(is_check_wanted=True)
    run = checking.claim(job.task)
    if not change:
        running.stop(job.task, run.mark)
    asyncio.run(checking.carry_out(run))
    assert run.state == state
    assert not Path(run.scratch).exists()
