"""A conflict is open until somebody has changed the file, or the owner has chosen a side."""

import subprocess

import pytest

from rabisite.machine import worktrees
from tests.support.branches import everything_in
from tests.support.checkout import PRICES

ALL = {"logo.png": "whole_file", "notes.md": "lines", "prices.py": "absent_in_other"}


@pytest.fixture
def clash(job, checkout):
    job.files.write("notes.md", "Theirs\n")
    job.files.write("logo.png", b"\0theirs")
    job.files.edit("prices.py", "price_1 =", "cost_1 =")
    checkout.write("notes.md", "Mine\n")
    checkout.write("logo.png", b"\0mine")
    checkout.git("rm", "-q", "prices.py")
    checkout.commit()
    return job


def hand_over(job):
    worktrees.begin_merge(job.branch.place, job.review(), "Prune")


def test_each_kind_needs_a_choice(clash, checkout):
    before = everything_in(checkout)
    assert clash.open_conflicts() == ALL
    clash.choose("notes.md", "other")
    clash.choose("logo.png", "task")
    assert "need a choice" in clash.merge()
    assert everything_in(checkout) == before
    clash.choose("prices.py", "other")
    assert clash.merge() == ""
    assert checkout.read("notes.md") == "Mine\n"
    assert checkout.read("logo.png") == "\0theirs"
    assert not (checkout.path / "prices.py").exists()
    assert clash.review().is_empty
    assert clash.named_losses() == ["notes.md", "prices.py"]


@pytest.mark.parametrize("then", [[], ["add", "-A"], ["commit", "-qam", "Resolved"]], ids=str)
def test_no_git_command_of_the_agents_resolves_what_it_has_not_touched(clash, then):
    hand_over(clash)
    if then:
        clash.files.git(*then)
    assert clash.open_conflicts() == ALL | {"notes.md": "markers"}
    clash.files.write("notes.md", "Both\n")
    assert set(clash.open_conflicts()) == {"logo.png", "prices.py"}
    assert clash.branch.conflicts_seen_at
    assert "need a choice" in clash.merge()


def test_what_the_agent_has_resolved_lands(clash, checkout):
    clash.choose("logo.png", "other")
    hand_over(clash)
    clash.files.write("notes.md", "Both\n")
    (clash.files.path / "prices.py").unlink()
    assert clash.merge() == ""
    assert checkout.read("notes.md") == "Both\n"
    assert checkout.read("logo.png") == "\0mine"
    assert clash.branch.conflicts_seen_at is None


def test_a_merge_that_the_agent_made_itself_is_checked_too(clash):
    clash.files.commit()
    with pytest.raises(subprocess.CalledProcessError):
        clash.files.git("merge", "trunk")
    clash.files.commit()
    assert set(clash.open_conflicts()) == set(ALL)


def test_markers_from_a_rebase_do_not_land(job, checkout):
    job.files.write("notes.md", "Theirs\n")
    job.files.commit()
    checkout.write("notes.md", "Mine\n")
    checkout.commit()
    with pytest.raises(subprocess.CalledProcessError):
        job.files.git("rebase", "trunk")
    job.files.git("add", "-A")
    job.files.git("-c", "core.editor=:", "rebase", "--continue")
    assert job.open_conflicts() == {"notes.md": "markers"}


def test_a_file_that_is_meant_to_show_markers_lands_once_the_owner_says_so(job, checkout):
    job.files.write("title.rst", "Heading\n=======\n")
    job.files.write("guide.md", "<<<<<<< ours\r\na\r\n=======\r\nb\r\n>>>>>>> theirs\r\n")
    assert job.open_conflicts() == {"guide.md": "markers"}
    job.choose("guide.md", "as_it_is")
    assert job.merge() == ""
    assert "<<<<<<< ours" in checkout.read("guide.md")


@pytest.mark.parametrize("who", ["agent", "user"])
def test_a_choice_lapses_when_either_side_changes(clash, checkout, who):
    clash.choose("logo.png", "task")
    (clash.files if who == "agent" else checkout).write("logo.png", b"\0again")
    checkout.git("commit", "-qam", "More", "--allow-empty")
    assert "logo.png" in clash.open_conflicts()


@pytest.mark.parametrize(("side", "kept"), [("task", "docs"), ("other", "docs/index.md")])
def test_a_file_that_meets_a_folder_leaves_no_stray_copy(job, checkout, side, kept):
    job.files.write("docs", "A file\n")
    job.files.write("a", "1\n")
    checkout.write("docs/index.md", "In a folder\n")
    checkout.commit()
    job.choose("docs", side)
    assert job.merge() == ""
    assert checkout.git("ls-files", "docs*").decode().split() == [kept]


@pytest.mark.parametrize("is_handed_over", [False, True])
@pytest.mark.parametrize(("side", "price"), [("task", 30), ("other", 31)])
def test_a_side_wins_only_the_lines_in_conflict(job, checkout, side, price, is_handed_over):
    job.files.write("prices.py", PRICES.replace("= 3\n", "= 30\n").replace("= 10\n", "= 100\n"))
    checkout.write("prices.py", PRICES.replace("= 3\n", "= 31\n").replace("= 18\n", "= 180\n"))
    checkout.commit()
    if is_handed_over:
        hand_over(job)
    job.choose("prices.py", side)
    assert job.merge() == ""
    both = PRICES.replace("= 10\n", "= 100\n").replace("= 18\n", "= 180\n")
    assert checkout.read("prices.py") == both.replace("= 3\n", f"= {price}\n")
