"""How a pull request stands, and what its merge on GitHub does to the task."""

import pytest
from django.utils import timezone

from plans.models import Branch, PullRequest
from plans.pulls import words
from plans.starting import holds
from plans.starting.awaited import AwaitedPlan
from tests.support.branches import state_of
from tests.support.pulls import PullJob


def test_its_words_are_for_the_commit_that_was_pushed_and_say_when_they_are_old(hub, job, django_assert_num_queries):
    job.push()
    hub.report("lint", None)
    assert job.follow() == "PR #1: CI is running"
    hub.report("lint", "FAILURE")
    hub.pulls[0].update(isDraft=True, latestOpinionatedReviews={"nodes": [{"state": "CHANGES_REQUESTED"}]})
    assert job.follow() == "PR #1: draft, changes requested, CI fails in lint"
    hub.report("lint", "SUCCESS")
    hub.pulls[0].update(isDraft=False, latestOpinionatedReviews={"nodes": []})
    job.follow()
    assert job.brief == words.Brief("PR #1: CI passes", "good")

    hub.is_down = True
    job.follow()
    assert job.brief == words.Brief("PR #1: CI passes", "", job.pull.seen_at)
    job.files.write("pruned.txt", "2\n")
    assert job.follow() == "PR #1: newer work is not pushed"
    assert "gh failed" in job.push()
    branches = [job.branch]
    with django_assert_num_queries(1):
        (pull,) = PullRequest.by_branch(branches).values()
        assert words.of(pull, timezone.now()).words == "PR #1: open"


@pytest.mark.parametrize("way", ["squash", "rebase", "merge"])
def test_a_merge_there_finishes_it_and_the_next_task_begins_on_that_work(hub, job, checkout, way):
    job.files.commit()
    job.files.write("pruned.txt", "2\n")
    job.push()
    onto = hub.commit_to("trunk", "others", "1\n")
    hub.commit_to(job.branch.name, "pruned.txt", "As the reviewer has it\n")
    hub.merge(way)
    mine, files = checkout.tip(), state_of(checkout.path)
    assert job.follow() is None
    assert job.branch.must_finish_plan
    assert job.branch.last_landing().onto == onto
    assert (checkout.tip(), state_of(checkout.path)) == (mine, files)

    assert job.named_losses() == []
    assert job.branch.state == "merged"
    if way != "squash":
        assert job.remove() == ""
    follower = PullJob(checkout, "Next", after=[job]).make()
    assert follower.files.read("pruned.txt") == "As the reviewer has it\n"
    offer = follower.form().offer
    assert (offer.carried, offer.foreign_commits) == ([], [])


def test_a_task_in_the_checkout_waits_until_the_merge_is_pulled(hub, job, checkout):
    job.push()
    hub.merge()
    job.follow()
    follower, awaited = PullJob(checkout, "Next", after=[job]).task, AwaitedPlan.at(job.task.key)
    assert holds._by_the_checkout(follower, awaited) == holds.HoldKind.UNPULLED
    checkout.git("merge", "-q", "--ff-only", "origin/trunk")
    assert holds._by_the_checkout(follower, awaited) is None
    job.files.write("pruned.txt", "After a reply\n")
    assert job.merge() == ""
    assert checkout.read("pruned.txt") == "After a reply\n"


def test_work_that_the_merge_lacked_keeps_the_task_open(hub, job):
    job.files.write("regretted", "1\n")
    job.push()
    (job.files.path / "regretted").unlink()
    hub.merge()
    assert job.follow() == "PR #1: merged without the newest work"
    assert not job.branch.must_finish_plan
    assert holds._by_standing(AwaitedPlan.at(job.task.key), timezone.now()) is not None
    assert "not merged" in job.remove()

    job.files.write("regretted", "1\n")
    job.review()
    job.follow()
    assert job.branch.must_finish_plan
    assert holds._by_standing(AwaitedPlan.at(job.task.key), timezone.now()) is None


def test_a_merge_that_cannot_be_fetched_is_tried_again(hub, job, monkeypatch):
    job.push()
    hub.merge()
    with monkeypatch.context() as offline:
        offline.setenv("GIT_SSH_COMMAND", "false")
        assert job.follow() == "PR #1: merged, but not fetched"
    assert job.branch.state == "open"
    job.follow()
    assert job.branch.state == "merged"


def test_discarding_or_merging_here_leaves_it_open_and_nothing_lands_twice(hub, job):
    job.push()
    job.discard()
    assert job.follow() == "PR #1: still open"
    job.restore()
    job.merge()
    assert job.follow() == "PR #1: still open"
    Branch.objects.update(must_finish_plan=False)
    hub.merge()
    assert job.follow() is None
    assert job.branch.merges.count() == 1
    assert not job.branch.must_finish_plan
