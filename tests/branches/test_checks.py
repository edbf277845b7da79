"""What a new worktree gets, and what a check runs on."""

import asyncio
import dataclasses
import shutil
import sys
from pathlib import Path

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from plans.checks import checking, mending, running, setting_up, verdicts
from plans.checks.verdicts import Verdict
from plans.models import CommandRun, Repository, TaskResult
from plans.models.commands import scratch_folder
from plans.starting import rows
from rabisite.sessions import catalogue, controls
from rabisite.sessions.models import Session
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


def test_a_failure_is_the_owners_after_they_have_kept_it_or_edited_the_work(checkout, job):
    def is_the_owners():
        job.read()
        return mending.is_in_the_owners_hands(job.task, TaskResult.objects.get())

    job.files.write("work", "1")
    assert not is_the_owners()
    work_tree = TaskResult.objects.get().work_tree
    run = CommandRun.objects.create(task=job.task, kind="check", state="failed", minutes=1, work_tree=work_tree)
    checkout.write("mine", "later")
    checkout.commit()
    assert not is_the_owners()
    job.files.write("work", "half done")
    assert is_the_owners()
    job.files.write("work", "1")
    mending.keep_from_the_agent(run)
    assert is_the_owners()
    run.change(turn=7)
    assert not is_the_owners()


@pytest.mark.parametrize("change", ["edited", "deleted"])
def test_a_failure_is_not_sent_if_the_worktree_has_changed_during_its_check(checkout, job, monkeypatch, change):
    set_up(checkout, check_command=f'{PYTHON} -c "exit(1)"')
    job.files.write("work", "1")
    failure, claimed = check(job), []
    monkeypatch.setattr(mending, "would_be_welcome", lambda _task: True)
    monkeypatch.setattr(mending, "_claim", lambda run, _prompt, _now: claimed.append(run))
    asyncio.run(mending.send_when_free(failure))
    assert claimed == [failure]
    if change == "edited":
        job.files.write("work", "half done")
    else:
        shutil.rmtree(job.files.path)
    asyncio.run(mending.send_when_free(failure))
    assert claimed == [failure]


def test_work_is_not_ready_to_merge_while_it_is_empty_or_its_last_check_has_failed(checkout, job):
    def word(**of_its_session):
        job.read()
        return dataclasses.replace(rows.at(job.task.key), session=Session(**of_its_session)).finished_word

    set_up(checkout, check_command="test")
    assert word() != "Ready to merge"
    job.files.write("work", "1")
    assert word() == "Ready to merge"
    assert word(reported="idle", ending="error", ended_at=timezone.now()) != "Ready to merge"
    CommandRun.objects.create(task=job.task, kind="check", state="failed", minutes=1, tree="older")
    assert word() != "Ready to merge"


def test_two_presses_send_a_failure_once_although_its_text_has_changed(job, monkeypatch):
    session, sent = Session(ended_at=timezone.now(), ended_seq=1), []
    monkeypatch.setattr(catalogue, "find", lambda _id: session)
    monkeypatch.setattr(controls, "reply", lambda _session, _text, nonce: sent.append(nonce))
    run = CommandRun.objects.create(task=job.task, kind="check", state="failed", minutes=1)
    asyncio.run(mending.send_by_hand(run))
    with pytest.raises(ValidationError, match="already"):
        asyncio.run(mending.send_by_hand(run))
    session = Session(ended_at=timezone.now(), ended_seq=2)  # The owner has stopped that turn.
    asyncio.run(mending.send_by_hand(run))
    assert len(sent) == len(set(sent)) == 2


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
