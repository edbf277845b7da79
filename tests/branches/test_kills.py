"""A kill at each git command of a merge, a discard and a restore. tests/tasks has real ones, inside a command."""

import itertools

from tests.support.branches import Job, everything_in, killed_at, restart, state_of
from tests.support.checkout import Checkout


def test_the_checkout_is_merged_or_untouched_and_the_task_says_which(tmp_path):
    outcomes, job = [], None
    for number in itertools.count(1):
        if job is None:
            checkout = Checkout(tmp_path / str(number))
            checkout.hook("pre-commit", "true")
            job = Job(checkout).make()
            job.files.write("deep/new", "1\n")
            job.files.write("notes.md", "Theirs\n")
            (job.files.path / "prices.py").unlink()
            before, seen = everything_in(checkout), job.review()
        with killed_at(number) as kills:
            job.merge(seen)
        restart()
        outcomes.append(job.branch.state)
        assert checkout.git("status", "--porcelain") == b""
        assert len(checkout.git("worktree", "list").splitlines()) == 2
        assert job.branch.action == ""
        if job.branch.state == "merged":
            assert state_of(checkout.path) == {"deep/new": b"1\n", "notes.md": b"Theirs\n"}
            assert job.review().is_empty
            job = None
        else:
            assert everything_in(checkout) == before
            assert "cut off" in job.branch.problem
        if not kills:
            break
    assert outcomes.count("open") > 10
    assert outcomes.count("merged") > 3


def test_discarded_work_is_never_half_gone(job):
    job.files.write("a", "1\n")
    job.files.write(".env", "KEY=1\n")
    before, seen = everything_in(job.files), job.losses()
    for number in itertools.count(1):
        with killed_at(number) as kills:
            job.discard(seen)
            job.restore()
        restart()
        if job.branch.state == "discarded":
            assert job.restore() == ""
        assert everything_in(job.files) == before
        assert job.files.git("branch", "--show-current").decode().strip() == job.branch.name
        if not kills:
            break
    assert number > 10
