"""A finished task's page, on a running site. tests/branches has what git is asked to do."""

import contextlib
import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
import pytest

from tests.support.branches import everything_in
from tests.support.tasks import TaskDesk, is_alive
from tests.support.waiting import until

pytestmark = pytest.mark.served

needs_a_shell = pytest.mark.skipif(os.name == "nt", reason="It uses shell scripts.")


@pytest.fixture
def finished(desk):
    task = desk.new("Write notes\ndo: write notes.md Theirs\ndo: write 新.txt <b>new\ndo: finish", worktree="on")
    desk.wait_for(task, "finished")
    return task


def worktree_of(agent):
    return Path(agent.notes("prompt")[0]["cwd"])


def test_it_is_shown_merged_and_removed_and_its_diffs_stay(desk, agent, checkout, finished):
    page = desk.page(finished)
    assert desk.files(finished) == ["notes.md", "新.txt"]
    assert "<b>new" in page.text("#result")
    assert page.text("#branch").startswith("rabisite/write-notes-")
    page = desk.submit(finished, "#merge", page, message=" Notes\r\n\r\nAt last. ")
    assert page.text(".stage") == "Merged"
    assert checkout.git("log", "-1", "--format=%B") == b"Notes\n\nAt last.\n\n"
    assert checkout.read("notes.md") == "Theirs\n"
    until(lambda: not is_alive(agent.notes("prompt")[0]["pid"]))

    page = desk.submit(finished, "#remove", page)
    assert not worktree_of(agent).exists()
    assert checkout.git("branch", "--format=%(refname:short)").split() == [b"trunk"]
    checkout.git("gc", "-q", "--prune=now")
    assert desk.files(finished) == ["notes.md", "新.txt"]
    assert "Theirs" in desk.site.page("/changes/", as_owner=True, sessionId=finished["sessionId"]).text()
    assert str(worktree_of(agent)) not in page.source


def test_a_stale_page_merges_nothing_and_the_next_shows_what_has_changed(desk, agent, checkout, finished):
    seen = desk.page(finished)
    (worktree_of(agent) / "notes.md").write_text("Unseen\n", encoding="utf-8")
    checkout.write("mine", "1\n")
    checkout.commit()
    page = desk.submit(finished, "#merge", seen, message="Kept for me", method="commit")
    assert "Nothing was merged" in page.text("#problem")
    assert "trunk has moved" in page.text("#since")
    assert "Unseen" in page.text("#since")
    assert checkout.read("notes.md") == "# Notes\n"
    _address, values = page.form("#merge")
    assert values["message"] == ["Kept for me"]
    assert values["method"] == ["commit"]


@pytest.mark.parametrize(
    ("message", "words"), [(" \u3000\r\n", "Write a commit message"), ("x" * 10_001, "at most")], ids=["empty", "long"]
)
def test_a_message_that_cannot_be_used_is_refused_by_name(desk, finished, message, words):
    assert words in desk.site.submit(desk.page(finished), "#merge", as_owner=True, message=message).source


def test_what_would_land_beside_the_diff_is_named(desk, agent, checkout):
    checkout.git("branch", "release")
    with (checkout.path / ".git/packed-refs").open("ab") as refs:
        refs.write(checkout.tip().encode() + b" refs/heads/caf\xe9\n")  # It cannot be offered as a target.
    checkout.write("experiment", "1\n")
    checkout.git("add", "-A")
    checkout.git("commit", "-qm", "Only on trunk")
    task = desk.new("Sign\ndo: write key.pem secret\ndo: write a 1\ndo: finish", worktree="on")
    desk.wait_for(task, "finished")
    worktree = checkout.at(worktree_of(agent))
    worktree.commit()
    worktree.git("rm", "-q", "key.pem")
    assert desk.page(task).all("#foreign") == []
    page = desk.submit(task, "#target form", target="release")
    assert "Only on trunk" in page.text("#foreign")
    assert "key.pem" in page.text("#in-history")


def test_only_the_owner_sees_the_diff_or_merges(desk, checkout, finished):
    assert "Theirs" not in desk.site.page("/task/", roleId="default", planId=finished["planId"]).source
    assert desk.site.submit(desk.page(finished), "#merge").status == 403
    assert checkout.read("notes.md") == "# Notes\n"


def test_a_reply_resumes_a_session_that_the_merge_has_ended(desk, agent, finished):
    merged = desk.submit(finished, "#merge")
    # Its row stays under Your turn while the worktree is there. The reply box tells that it has ended.
    until(lambda: desk.conversation(finished["sessionId"]).all(".reply [placeholder='Reply, to resume it…']"))
    desk.reply(finished["sessionId"], "do: write more work")
    desk.wait_for(finished, "finished")
    assert desk.files(finished) == ["more"]
    assert "not merged" in desk.submit(finished, "#remove", merged).text("#problem")


def test_a_merged_task_is_finished_and_frees_the_one_that_waits(desk, agent):
    first = desk.new("Never says that it is done\ndo: write a 1", worktree="on")
    second = desk.new("Goes on", after=[first], when="queue")
    desk.wait_for_state(first["sessionId"], "Your turn")
    desk.wait_because(second, "It waits for")
    desk.submit(first, "#merge")
    [heard] = until(lambda: agent.heard("Goes on"))
    assert Path(heard["cwd"], "a").is_file()
    until(lambda: "Completed" in desk.site.panel(roleId="default", planId=first["planId"]).text("main"))


def test_a_conflict_keeps_its_note_and_its_button_until_it_is_resolved(desk, agent, checkout, finished):
    checkout.write("notes.md", "Mine\n")
    checkout.commit()
    assert desk.page(finished).text(".stage") == "Conflict"
    desk.submit(finished, "#resolve")
    until(lambda: agent.heard("You need not commit.\nnotes.md"))
    desk.wait_for_state(finished["sessionId"], "Your turn")
    checkout.at(worktree_of(agent)).git("add", "-A")
    page = desk.page(finished)
    assert "It still has conflict markers." in page.text("#conflicts")
    assert page.all("#merge button[disabled]")
    assert "need a choice" in desk.submit(finished, "#merge").text("#problem")
    desk.submit(finished, "#resolve")
    until(lambda: len(agent.heard("You need not commit.")) == 2)
    desk.wait_for_state(finished["sessionId"], "Your turn")
    desk.reply(finished["sessionId"], "do: write notes.md Both")
    gist = f"[data-key='session:{finished['sessionId']}'] .gist"
    until(lambda: desk.site.page("/", as_owner=True).text(gist).startswith("Ready to merge"))
    desk.submit(finished, "#merge")
    assert checkout.read("notes.md") == "Both\n"


def test_discarded_work_can_be_read_and_restored(desk, agent, finished):
    desk.reply(finished["sessionId"], "do: serve")
    [server] = until(lambda: agent.notes("child"))
    seen = until(lambda: (now := desk.page(finished)).all("#discard") and now)
    assert psutil.Process(server["child"]).name() not in seen.text("#discard")  # The site ends that itself.
    page = desk.submit(finished, "#discard", seen)
    assert not worktree_of(agent).exists()
    assert not is_alive(server["child"])
    assert "can be restored until" in page.text("#discarded")
    assert desk.files(finished) == ["notes.md", "新.txt"]
    assert "Write notes" in desk.site.page("/", as_owner=True, discarded=1).text("[data-group=discarded]")
    assert desk.submit(finished, "#restore").all("#merge")
    assert (worktree_of(agent) / "新.txt").is_file()


def test_nothing_is_merged_or_removed_under_a_working_agent(desk, agent, finished):
    seen = desk.page(finished)
    desk.reply(finished["sessionId"], "do: hold busy")
    until(lambda: agent.notes("child"))
    assert desk.page(finished).all("#merge, #discard") == []
    for form in ("#merge", "#discard"):
        assert "A session is working there" in desk.site.submit(seen, form, as_owner=True).source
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


@needs_a_shell
@pytest.mark.parametrize("victims", ["the site", "every process"])
def test_after_a_kill_while_git_writes_files_the_checkout_is_whole(start_site, agent, checkout, tmp_path, victims):
    site = start_site()
    site.set("tasks", acp_agents=f"Stand-in: {agent.command()}")
    desk = TaskDesk(site, checkout.path)
    task = desk.new("Three\ndo: write a 1\ndo: write notes.md Theirs\ndo: write z 3\ndo: finish", worktree="on")
    desk.wait_for(task, "finished")
    # git then stops at the second of the three files.
    pause = f"touch '{tmp_path}/writing'; while [ ! -e '{tmp_path}/go' ]; do sleep 0.05; done; cat"
    checkout.git("config", "filter.slow.smudge", pause)
    checkout.write(".git/info/attributes", "notes.md filter=slow\n")
    before, seen = everything_in(checkout), desk.page(task)
    with ThreadPoolExecutor() as browser:
        browser.submit(site.submit, seen, "#merge", as_owner=True)
        until((tmp_path / "writing").exists)
        assert checkout.read("a") == "1\n"
        helpers = psutil.Process(site.process.pid).children(recursive=True)
        site.process.kill()
        for each in helpers if victims == "every process" else ():
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
    site.stop(kill=True)
    (tmp_path / "go").touch()

    if victims == "the site":  # Its helper finishes the merge, with no site running.
        until(lambda: checkout.git("log", "-1", "--format=%s") == b"Three\n")
    desk.site = start_site()
    if victims == "every process":
        until(lambda: "cut off, and nothing was merged" in desk.page(task).text("#problem"))
        assert everything_in(checkout) == before
        desk.submit(task, "#merge")
    desk.wait_for(task, "merged")
    assert checkout.read("z") == "3\n"
    assert checkout.git("status", "--porcelain") == b""
