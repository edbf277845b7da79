"""The user rewrites or undoes a merge."""

import pytest

from tests.support.branches import Job


def states_of(job):
    return [each.state for each in job.branch.merges.all()]


def test_an_undone_merge_is_not_called_merged_and_can_be_made_again(job, checkout):
    job.files.write("a", "1\n")
    job.files.commit()
    job.merge()
    checkout.git("branch", "backup")
    checkout.git("reset", "-q", "--hard", "HEAD^")
    assert job.merge(message="Better words") == ""
    assert checkout.read("a") == "1\n"
    assert job.review().is_empty
    assert states_of(job) == ["undone", "landed"]


def test_undone_work_is_not_removed_and_is_named_where_a_follower_would_bring_it_back(job, checkout):
    job.files.write("a", "1\n")
    job.merge()
    follower = Job(checkout, "Water", after=[job]).make()
    assert follower.read().carried == []
    checkout.git("reset", "-q", "--hard", "HEAD^")
    assert "not merged" in job.remove()
    assert job.losses().followers == [follower.branch]
    job.discard()
    assert "work that you discarded" in follower.merge()


def test_a_file_that_the_user_amended_away_does_not_come_back_through_a_follower(job, checkout):
    job.files.write("a", "1\n")
    job.files.write("secret", "2\n")
    job.merge()
    checkout.git("rm", "-q", "secret")
    checkout.git("commit", "-q", "--amend", "--no-edit")
    assert Job(checkout, after=[job]).make().landing_files() == []


@pytest.mark.parametrize("is_squash", [True, False])
def test_a_merge_that_the_user_has_rebased_is_still_merged(job, checkout, is_squash):
    checkout.git("switch", "-qc", "upstream")
    checkout.write("theirs", "1\n")
    checkout.commit()
    checkout.git("switch", "-q", "trunk")
    job.files.edit("prices.py", "price_3 = 3", "price_3 = 30")
    job.merge(is_squash=is_squash)
    checkout.git("rebase", "-q", "upstream")
    checkout.edit("prices.py", "= 30", "= 31")
    checkout.commit()
    assert job.remove() == ""
    assert job.branch.state == "merged"


def test_a_merged_task_stays_merged_when_its_worktree_is_discarded_and_restored(job):
    job.files.write("a", "1\n")
    job.files.write(".env", "KEY=1\n")
    job.merge()
    job.discard()
    assert job.branch.state == "merged"
    assert job.restore() == ""
    assert job.files.read(".env") == "KEY=1\n"
