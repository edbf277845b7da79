"""Nothing that exists only in the worktree is removed until the user has seen it named."""

import asyncio
import subprocess
import sys
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.utils import timezone

from plans.branches import upkeep
from tests.support.branches import everything_in, state_of
from tests.support.checkout import Checkout


@pytest.mark.parametrize("then", [["status"], ["add", "-A"]], ids=str)
def test_a_repository_that_the_agent_made_lands_as_files(job, checkout, then):
    Checkout(job.files.path / "web")
    job.files.git(*then)
    assert job.landing_files() == ["web/notes.md", "web/prices.py"]
    assert job.merge() == ""
    assert checkout.read("web/notes.md") == "# Notes\n"
    assert job.named_losses() == ["web/.git"]


def test_a_submodule_is_filled_from_the_users_copy_and_is_no_loss(checkout, library, request):
    library.write("unpushed", "1\n")
    library.commit()
    checkout.commit()
    job = request.getfixturevalue("job")
    assert job.files.read("lib/unpushed") == "1\n"
    assert job.files.at(job.files.path / "lib").git("remote", "-v") == library.git("remote", "-v")
    assert job.named_losses() == []
    assert job.remove() == ""
    assert job.branch.state == "empty"


def test_a_commit_in_a_submodule_outlives_the_worktree(checkout, library, job):
    own = job.files.at(job.files.path / "lib")
    own.write("fix", "1\n")
    own.commit()
    assert job.named_losses() == ["lib/"]
    assert job.merge() == ""
    assert job.named_losses() == []
    job.remove()
    library.git("gc", "-q", "--prune=now")
    checkout.git("submodule", "update", "-q", "--no-fetch")
    assert library.read("fix") == "1\n"


def test_an_edit_in_a_submodule_is_named(checkout, library, job):
    job.files.write("lib/notes.md", "Edited\n")
    job.files.write("lib/new", "1\n")
    assert job.losses().in_submodules == ["lib/new", "lib/notes.md"]


def test_ignored_files_are_named_and_a_later_one_stops_the_removal(job):
    job.files.write("data/deep/results.csv", "1\n")
    seen = job.losses()
    assert job.named_losses() == ["data/"]
    job.files.write(".env", "KEY=new\n")
    assert "has changed since you saw it" in job.remove(seen)
    assert job.files.read(".env") == "KEY=new\n"
    assert job.remove() == ""
    assert not job.files.path.exists()
    assert state_of(job.branch.box).keys() == {"label.json"}


def test_a_program_that_is_open_there_is_named(job):
    command = [sys.executable, "-c", "print(flush=True); input()"]
    with subprocess.Popen(command, cwd=job.files.path, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as terminal:
        terminal.stdout.readline()
        [(kind, _name)] = job.losses().items
        terminal.communicate(b"\n")
    assert kind == "A terminal or program is open there"


def test_commits_that_the_agent_left_behind_on_its_branch_are_named(job):
    job.files.write("a", "1\n")
    job.files.commit()
    job.files.git("switch", "-q", "--detach", "HEAD^")
    assert job.named_losses() == [job.branch.name]


def test_unmerged_work_is_not_removed(job):
    job.files.write("a", "1\n")
    assert "not merged" in job.remove()
    assert job.files.read("a") == "1\n"


def test_discarded_work_comes_back_whole_even_after_git_has_pruned(checkout, library, job):
    job.files.write("committed", "1\n")
    job.files.commit()
    job.files.write("notes.md", "Staged\n")
    job.files.git("add", "notes.md")
    for name in ("notes.md", ".env", "lib/notes.md"):
        job.files.write(name, "Only here\n")
    before = everything_in(job.files)
    assert job.discard() == ""
    assert checkout.git("branch", "--format=%(refname:short)").split() == [b"trunk"]
    checkout.git("reflog", "expire", "--expire=now", "--all")
    checkout.git("gc", "-q", "--prune=now")
    asyncio.run(upkeep.sweep(timezone.now() + timedelta(days=29)))
    assert job.restore() == ""
    assert everything_in(job.files) == before
    assert job.files.git("show", ":notes.md") == b"Staged\n"
    assert job.merge() == ""
    assert checkout.read("committed") == "1\n"


def test_after_30_days_nothing_of_it_is_left(job, checkout):
    job.files.write("a", "1\n")
    job.discard()
    asyncio.run(upkeep.sweep(timezone.now() + timedelta(days=31)))
    assert not job.branch.box.exists()
    assert checkout.git("for-each-ref", "--format=%(refname)") == b"refs/heads/trunk\n"
    with pytest.raises(ValidationError, match="no longer kept"):
        job.restore()


def test_a_commit_that_a_submodule_has_left_behind_is_named(library, job):
    own = job.files.at(job.files.path / "lib")
    own.write("fix", "1\n")
    own.commit()
    own.git("checkout", "-q", "HEAD^")
    assert job.named_losses() == ["lib/"]


def test_a_commit_that_was_made_on_a_detached_head_and_left_is_named(job):
    job.files.git("switch", "-q", "--detach")
    job.files.write("a", "1\n")
    job.files.commit()
    left = job.files.tip()
    job.files.git("switch", "-q", "-")
    assert job.named_losses() == [left[:12]]


def test_a_file_that_only_the_index_has_outlasts_a_merge_and_is_named(job):
    job.files.write("a", "1\n")
    job.files.write("draft", "2\n")
    job.files.git("add", "draft")
    (job.files.path / "draft").unlink()
    job.merge()
    assert job.named_losses() == ["draft"]


def test_a_restore_waits_for_a_repository_that_was_moved(job, checkout):
    job.files.write("a", "1\n")
    job.discard()
    elsewhere = checkout.path.rename(checkout.path.with_name("elsewhere"))
    assert "move it back" in job.restore()
    elsewhere.rename(checkout.path)
    assert job.restore() == ""
