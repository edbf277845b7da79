"""What lands is what was shown: that tree, onto that commit of that branch."""

import asyncio
import shutil

import pytest
from django.core.exceptions import ValidationError

from plans.branches import claims, merging, removing
from plans.branches.shown import Shown
from rabisite.machine.landing import Wish
from tests.support.branches import Job, everything_in, killed_at, restart, state_of
from tests.support.checkout import Checkout

CHANGED = "has changed since you saw it"


def test_a_squash_is_one_commit_with_the_shown_tree_and_the_message(job, checkout):
    job.files.write("committed.txt", "1\n")
    job.files.commit()
    job.files.write("新 loose.txt", "2\n")
    checkout.write("mine.txt", "3\n")
    checkout.commit()
    seen = job.review()
    assert job.landing_files() == ["committed.txt", "新 loose.txt"]
    assert job.merge(seen, message="修剪\n\n# not a comment") == ""
    assert checkout.tip("HEAD^{tree}") == seen.tree
    assert checkout.git("log", "-1", "--format=%P%n%B").decode() == f"{seen.onto}\n修剪\n\n# not a comment\n\n"
    assert checkout.git("status", "--porcelain") == b""
    assert job.branch.state == "merged"


def test_a_merge_commit_keeps_the_agents_commits_even_where_only_fast_forwards_are_allowed(job, checkout):
    checkout.git("config", "merge.ff", "only")
    job.files.write("a", "1\n")
    job.files.commit()
    checkout.write("b", "2\n")
    checkout.commit()
    theirs = job.files.tip()
    assert job.merge(is_squash=False) == ""
    assert checkout.tip("HEAD^2") == theirs


def test_looking_changes_nothing(job, checkout):
    job.files.write("staged", "1\n")
    job.files.git("add", "staged")
    job.files.write("staged", "2\n")
    before = everything_in(checkout), everything_in(job.files)
    job.losses()
    assert (everything_in(checkout), everything_in(job.files)) == before


@pytest.mark.parametrize("change", ["the same file", "another file", "a commit", "the target"])
def test_nothing_is_merged_if_it_has_changed_since_it_was_shown(job, checkout, change):
    job.files.write("notes.md", "Seen\n")
    seen = job.review()
    if change == "the target":
        checkout.git("commit", "--allow-empty", "-m", "Mine")
    elif change == "a commit":
        job.files.commit()
    else:
        job.files.write("notes.md" if change == "the same file" else "other", "Sly!\n")
    before = everything_in(checkout)
    assert CHANGED in job.merge(seen)
    assert everything_in(checkout) == before
    assert job.branch.state == "open"


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_is_told_to_overlook_is_shown(job, flag):
    job.files.git("update-index", flag, "notes.md")
    job.files.write("notes.md", "Hidden\n")
    assert job.landing_files() == ["notes.md"]


def test_a_second_click_merges_nothing_more(job, checkout):
    job.files.write("a", "1\n")
    seen = job.review()
    job.merge(seen)
    merged = checkout.tip()
    assert job.merge(seen) == ""
    assert checkout.tip() == merged


def test_a_click_while_the_first_is_at_work_is_refused(job, checkout):
    job.files.write("a", "1\n")
    order = merging.Order(Shown.of(job.review()), Wish("Prune", "Prune the trees"))
    before, first, second = checkout.tip(), job.branch, job.branch

    async def click_twice():
        async with claims.claimed(first, first.Action.MERGE, merging.settle):
            with pytest.raises(ValidationError, match="changed meanwhile"):
                await merging.merge(second, order)

    asyncio.run(click_twice())
    assert checkout.tip() == before


def test_a_task_that_changed_nothing_makes_no_commit(job, checkout):
    before = checkout.tip()
    assert "Look at it again" in job.merge()
    assert checkout.tip() == before


@pytest.mark.parametrize("is_squash", [True, False])
def test_work_after_a_merge_lands_without_a_conflict_with_itself(job, checkout, is_squash):
    job.files.write("notes.md", "First\n")
    job.files.write("dropped", "1\n")
    job.merge(is_squash=is_squash)
    checkout.git("rm", "-q", "dropped")
    checkout.commit()
    assert job.review().is_empty
    job.files.write("notes.md", "Second\n")
    assert job.landing_files() == ["notes.md"]
    assert job.branch.state == "open"
    assert job.merge() == ""
    assert checkout.read("notes.md") == "Second\n"


def test_the_target_need_not_be_checked_out(job, checkout):
    job.files.write("a", "1\n")
    checkout.git("switch", "-qc", "other")
    files = state_of(checkout.path)
    assert job.merge() == ""
    assert checkout.git("show", "trunk:a") == b"1\n"
    assert checkout.tip("other") == checkout.tip("trunk^")
    assert state_of(checkout.path) == files


def test_the_target_may_be_checked_out_in_another_worktree(job, checkout, tmp_path):
    job.files.write("a", "1\n")
    checkout.git("switch", "-qc", "other")
    checkout.git("worktree", "add", "-q", str(tmp_path / "second"), "trunk")
    assert job.merge() == ""
    assert checkout.at(tmp_path / "second").read("a") == "1\n"


def test_a_deleted_target_is_never_replaced_by_another_branch(checkout):
    checkout.git("switch", "-qc", "experiment")
    job = Job(checkout).make()
    job.files.write("a", "1\n")
    seen = job.review()
    checkout.git("switch", "-q", "trunk")
    checkout.git("branch", "-D", "experiment")
    checkout.git("tag", "experiment")
    before = everything_in(checkout)
    assert "Nothing was merged" in job.merge(seen)
    assert "There is no branch experiment" in job.merge()
    assert everything_in(checkout) == before
    job.aim_at("trunk")
    assert CHANGED in job.merge(seen)
    assert job.merge() == ""
    assert checkout.read("a") == "1\n"


def test_nothing_is_merged_onto_a_detached_head(checkout):
    checkout.git("switch", "-q", "--detach")
    job, head = Job(checkout).make(), checkout.tip()
    job.files.write("a", "1\n")
    assert "began on a detached HEAD" in job.merge()
    job.aim_at("trunk")
    assert job.merge() == ""
    assert checkout.tip() == head


def test_a_target_that_is_being_rebased_is_left_alone(job, checkout):
    job.files.write("a", "1\n")
    checkout.git("-c", "sequence.editor=echo break >", "rebase", "-qi", "HEAD")
    assert "under way" in job.merge()


def test_the_agent_may_rename_its_branch(job, checkout):
    job.files.git("branch", "-m", "feature/pruning")
    job.files.write("a", "1\n")
    assert job.merge() == ""
    assert job.remove() == ""
    assert checkout.git("branch", "--format=%(refname:short)").split() == [b"trunk"]


def test_a_branch_of_the_users_that_the_agent_switched_to_neither_moves_nor_goes(job, checkout):
    checkout.git("branch", "release")
    release = checkout.tip()
    job.files.git("switch", "-q", "release")
    job.files.write("a", "1\n")
    assert job.merge() == ""
    assert job.remove() == ""
    assert checkout.tip("release") == release


def test_the_branch_of_a_worktree_that_was_deleted_by_hand_still_lands(job, checkout):
    job.files.write("a", "1\n")
    job.files.commit()
    shutil.rmtree(job.files.path)
    assert job.merge() == ""
    assert checkout.read("a") == "1\n"
    assert job.remove() == ""


def test_files_outside_a_sparse_checkout_are_not_deleted(checkout):
    checkout.write("kept/a", "1\n")
    checkout.write("elsewhere/b", "2\n")
    checkout.commit()
    checkout.git("sparse-checkout", "set", "kept")
    job = Job(checkout).make()
    job.files.write("kept/a", "3\n")
    job.files.write("added/c", "4\n")
    assert job.landing_files() == ["added/c", "kept/a"]
    assert job.merge() == ""
    assert checkout.git("show", "HEAD:elsewhere/b") == b"2\n"
    assert checkout.git("status", "--porcelain") == b""


def test_it_works_with_sha256(tmp_path):
    job = Job(Checkout(tmp_path / "long", "--object-format=sha256")).make()
    job.files.write("a", "1\n")
    assert job.merge() == ""
    assert job.checkout.read("a") == "1\n"


class TestAwaitedWork:
    @pytest.fixture
    def follower(self, job, checkout):
        job.files.write("notes.md", "First\n")
        its = Job(checkout, "Water", after=[job]).make()
        its.files.write("water", "1\n")
        return its

    def test_discarded_work_is_named_at_discard_and_at_merge(self, job, follower, checkout):
        third = Job(checkout, "Pick", after=[follower]).make()
        assert [each.task.title for each in job.losses().followers] == ["Water", "Pick"]
        job.discard()
        assert "work that you discarded" in third.merge()
        assert checkout.read("notes.md") == "# Notes\n"
        assert third.merge(accepted=third.read().discarded_ids) == ""
        assert checkout.read("notes.md") == "First\n"

    def test_it_builds_on_squashed_work_without_a_conflict(self, job, follower, checkout):
        follower.files.write("notes.md", "Second\n")
        assert [each.task.title for each in follower.read().carried] == ["Prune"]
        job.merge()
        assert follower.read().carried == []
        assert follower.merge() == ""
        assert checkout.read("notes.md") == "Second\n"

    def test_work_that_has_landed_through_its_follower_has_nothing_left(self, job, follower):
        follower.files.write("notes.md", "Second\n")
        follower.merge()
        assert job.review().is_empty

    def test_a_task_that_starts_after_the_removal_has_the_work(self, job, checkout):
        job.files.write("a", "1\n")
        checkout.git("switch", "-qc", "other")
        job.merge()
        job.remove()
        assert Job(checkout, after=[job]).make().files.read("a") == "1\n"


class TestHalfMadeWorktree:
    @pytest.fixture(params=["without an index", "with a later index"])
    def broken(self, request, job):
        """As `git worktree add` leaves it when it is killed."""
        own = job.files.path / job.files.git("rev-parse", "--git-dir").decode().strip()
        (own / "index").unlink()
        (job.files.path / "prices.py").unlink()
        if request.param == "with a later index":
            (own / "locked").write_bytes(b"initializing\n")
            job.files.git("add", "-A")
        return job

    def test_it_cannot_be_merged_and_can_be_discarded(self, broken, checkout):
        with pytest.raises(ValidationError, match="never finished making"):
            broken.review()
        assert broken.discard(asyncio.run(removing.losses_of(broken.branch, None))) == ""
        assert len(checkout.git("worktree", "list").splitlines()) == 1

    def test_it_is_not_used_again(self, broken, checkout):
        assert state_of(broken.make().files.path) == state_of(checkout.path)


def test_after_a_kill_at_any_git_command_the_next_start_gets_a_whole_worktree(checkout, library):
    for number in range(1, 100):
        job = Job(checkout)
        with killed_at(number) as kills:
            job.make()
        restart()
        assert state_of(job.make().files.path) == state_of(checkout.path)
        assert len(checkout.git("worktree", "list").splitlines()) == number + 1
        if not kills:
            break
    assert 5 < number < 99


def test_a_rebase_does_not_move_a_submodule_back(checkout, library, job):
    job.files.write("a", "1\n")
    job.files.commit()
    library.write("newer", "1\n")
    library.commit()
    checkout.commit()
    job.files.git("rebase", "-q", "trunk")
    assert job.landing_files() == ["a"]


def test_of_two_merges_at_once_the_second_waits_and_then_finds_its_target_moved(job, checkout):
    jobs = [job, Job(checkout).make()]
    for number, each in enumerate(jobs):
        each.files.write(f"file{number}", "1\n")
    checkout.hook("pre-commit", f"mkdir '{checkout.path}/../busy' && sleep 0.5 && rmdir '{checkout.path}/../busy'")
    orders = [(each.branch, merging.Order(Shown.of(each.review()), Wish("Title", "Message"))) for each in jobs]

    async def press_both():
        await asyncio.gather(*(merging.merge(*each) for each in orders))

    asyncio.run(press_both())
    won, lost = sorted(each.branch.problem for each in jobs)
    assert won == ""
    assert CHANGED in lost
    assert checkout.git("status", "--porcelain") == b""
