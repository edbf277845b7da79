"""A finished task's branch."""

from pathlib import Path

import pytest

from tests.support.waiting import until


@pytest.fixture
def finished(desk):
    task = desk.new("Write notes\ndo: write notes.md Theirs\ndo: write 新.txt new\ndo: finish", worktree="on")
    desk.wait_for(task, "finished")
    return task


def worktree_of(agent):
    return Path(agent.notes("prompt")[0]["cwd"])


def test_it_is_shown_merged_and_cleaned_up_and_no_hook_runs(desk, agent, checkout, finished):
    for hook in ("pre-commit", "post-merge"):
        checkout.write(f".git/hooks/{hook}", f"#!/bin/sh\ntouch '{checkout.path}/hooked'\n")
        (checkout.path / ".git/hooks" / hook).chmod(0o755)
    checkout.edit("prices.py", "price_1 =", "unsaved =")
    page = desk.page(finished)
    assert page.texts(".branch-files li") == ["notes.md", "新.txt New"]
    assert page.text("#branch").startswith("rabisite/write-notes-")
    assert desk.press(finished, "merge").status == 200
    desk.wait_for(finished, "merged")
    assert (checkout.path / "notes.md").read_text("utf-8") == "Theirs\n"
    assert checkout.git("status", "--porcelain") == b" M prices.py\n"
    assert desk.press(finished, "clean").status == 200
    assert not worktree_of(agent).exists()
    assert checkout.git("branch", "--format=%(refname:short)").split() == [b"trunk"]


def test_a_reply_resumes_a_session_that_the_merge_has_ended(desk, agent, finished):
    desk.press(finished, "merge")
    desk.wait_for_state(finished["sessionId"], "Ended")
    desk.reply(finished["sessionId"], "do: write more work")
    desk.wait_for(finished, "finished")
    assert desk.press(finished, "clean").status == 409


def test_a_conflict_leaves_the_checkout_alone_and_is_offered_to_the_agent(desk, agent, checkout, finished):
    checkout.write("notes.md", "Mine\n")
    checkout.commit()
    desk.press(finished, "merge")
    assert "these files conflict: notes.md" in desk.page(finished).text()
    assert checkout.git("status", "--porcelain") == b""
    assert desk.press(finished, "resolve").status == 200
    until(lambda: agent.heard("You need not commit.\nnotes.md"))
    desk.wait_for_state(finished["sessionId"], "Your turn")
    assert "still have conflict markers: notes.md" in desk.press(finished, "merge").source
    (worktree_of(agent) / "notes.md").write_text("Both\n", encoding="utf-8")
    assert desk.press(finished, "merge").status == 200
    assert (checkout.path / "notes.md").read_text("utf-8") == "Both\n"


def test_it_never_overwrites_the_users_edit_nor_merges_into_another_branch(desk, checkout, finished):
    checkout.write("notes.md", "Not yet committed\n")
    assert "git refused" in desk.press(finished, "merge").source
    assert (checkout.path / "notes.md").read_text("utf-8") == "Not yet committed\n"
    checkout.git("checkout", "-qb", "other")
    assert "is not on the branch trunk" in desk.press(finished, "merge").source


def test_unmerged_work_goes_only_when_the_user_has_confirmed_what_they_saw(desk, agent, finished):
    seen = desk.page(finished)
    assert "not merged, so nothing was removed" in desk.press(finished, "clean").source
    (worktree_of(agent) / "later.txt").touch()
    assert desk.press(finished, "discard", seen).status == 409
    assert worktree_of(agent).exists()
    assert desk.press(finished, "discard").status == 200
    assert not worktree_of(agent).exists()


def test_nothing_is_merged_or_removed_under_a_working_agent(desk, agent):
    task = desk.new("Busy\ndo: write a 1\ndo: hold busy", worktree="on")
    until(lambda: agent.notes("child"))
    assert desk.page(task).all("#branch-work button") == []
    for action in ("merge", "discard"):
        posted = {"roleId": "default", "planId": task["planId"], "attempt": 1, "do": action}
        assert "A session is working there" in desk.site.owner.post("/task/change/", data=posted).text
    agent.release("busy")


def test_awaited_work_that_conflicts_is_left_to_the_agent(desk, agent):
    sides = [
        desk.new(f"{side}\ndo: write notes.md {side}\ndo: hold go\ndo: finish", worktree="on")
        for side in ("Left", "Right")
    ]
    desk.new("Join them", after=sides, worktree="on")
    agent.release("go")
    [heard] = until(lambda: agent.heard("Join them"))
    assert "They conflict: " in heard["prompt"]
    assert "<<<" not in Path(heard["cwd"], "notes.md").read_text("utf-8")
