"""Nothing that exists only in the user's checkout is overwritten."""

import pytest

from tests.support.branches import Job, everything_in, state_of


@pytest.mark.parametrize("is_checked_out", [True, False])
def test_an_ignored_file_is_not_replaced_by_a_placeholder(job, checkout, is_checked_out):
    checkout.write(".env", "KEY=real\n")
    job.files.write(".env", "KEY=\n")
    job.files.write("a", "1\n")
    job.files.git("add", "-f", ".env")
    if not is_checked_out:
        checkout.git("switch", "-qc", "other")
    assert job.open_conflicts() == {".env": "in_the_way"}
    assert "Nothing was merged" in job.merge()
    job.choose(".env", "other")
    assert job.merge() == ""
    checkout.git("switch", "-q", "trunk")
    assert checkout.read(".env") == "KEY=real\n"
    assert checkout.read("a") == "1\n"
    assert job.named_losses() == [".env"]


def test_an_ignored_folder_is_not_replaced_by_a_link_to_itself(job, checkout):
    checkout.write("data/orders.db", "precious")
    (job.files.path / "data").symlink_to(checkout.path / "data")
    assert job.open_conflicts() == {"data": "in_the_way"}
    assert "Nothing was merged" in job.merge()
    job.choose("data", "other")
    assert job.remove() == ""
    assert checkout.read("data/orders.db") == "precious"


def test_an_ignored_file_in_a_folder_that_becomes_a_file_stays(job, checkout):
    checkout.write("docs/index.md", "1\n")
    checkout.commit()
    checkout.write("docs/build.log", "precious")
    job.files.git("merge", "-q", "trunk")
    job.files.git("rm", "-rq", "docs")
    job.files.write("docs", "A file\n")
    assert "Nothing was merged" in job.merge()
    assert checkout.read("docs/build.log") == "precious"


def test_an_ignored_file_where_a_folder_is_needed_stays(job, checkout):
    checkout.write(".env", "precious")
    job.files.write(".env/bin/python", "1\n")
    job.files.git("add", "-f", ".env")
    assert job.open_conflicts() == {".env": "in_the_way"}


def test_a_file_that_the_user_makes_after_looking_stays(job, checkout):
    job.files.write("run.log", "Theirs\n")
    job.files.git("add", "-f", "run.log")
    seen = job.review()
    checkout.write("run.log", "Mine\n")
    assert "Nothing was merged" in job.merge(seen)
    assert checkout.read("run.log") == "Mine\n"


@pytest.mark.parametrize("how", ["edited", "staged", "deleted", "--assume-unchanged", "--skip-worktree"])
def test_an_uncommitted_change_to_a_file_that_lands_stops_the_merge(job, checkout, how):
    job.files.write("notes.md", "Theirs\n")
    checkout.write("notes.md", "Mine\n")
    if how == "staged":
        checkout.git("add", "notes.md")
        checkout.write("notes.md", "# Notes\n")
    elif how == "deleted":
        (checkout.path / "notes.md").unlink()
    elif how != "edited":
        checkout.git("update-index", how, "notes.md")
    before = everything_in(checkout)
    assert "Commit or stash them first: notes.md" in job.merge()
    assert everything_in(checkout) == before


def test_other_uncommitted_work_stays_and_is_not_committed(job, checkout):
    job.files.write("a", "1\n")
    checkout.write("notes.md", "Staged\n")
    checkout.git("add", "notes.md")
    checkout.write("notes.md", "Edited\n")
    checkout.write("draft", "Untracked\n")
    before = state_of(checkout.path)
    assert job.merge() == ""
    assert state_of(checkout.path) == before | {"a": b"1\n"}
    assert checkout.git("show", ":notes.md") == b"Staged\n"
    assert checkout.git("show", "HEAD:notes.md") == b"# Notes\n"


def test_a_submodule_that_the_task_removes_keeps_the_users_edit(checkout, library, job):
    library.write("notes.md", "Mine\n")
    job.files.git("rm", "-qf", "lib")
    job.merge()
    assert library.read("notes.md") == "Mine\n"


def test_a_lock_of_the_users_git_is_neither_broken_nor_removed(job, checkout):
    job.files.write("a", "1\n")
    checkout.write(".git/index.lock", "")
    assert "Another git command holds" in job.merge()
    assert (checkout.path / ".git/index.lock").exists()
    assert not (checkout.path / "a").exists()


def test_what_a_filter_hides_from_git_is_neither_overwritten_nor_removed_unnamed(checkout):
    checkout.git("config", "filter.strip.clean", "sed /^OUT/d")
    checkout.write(".gitattributes", "*.ipynb filter=strip\n")
    checkout.write("study.ipynb", "code\nOUT mine\n")
    checkout.commit()
    job = Job(checkout).make()
    job.files.write("study.ipynb", "better code\nOUT theirs\n")
    assert "A git filter hides" in job.merge()
    assert checkout.read("study.ipynb") == "code\nOUT mine\n"
    (checkout.path / "study.ipynb").unlink()
    checkout.git("restore", "study.ipynb")
    assert job.merge() == ""
    assert job.named_losses() == ["study.ipynb"]
