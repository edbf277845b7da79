"""Repositories, worktrees and forks, with real git."""

import json
import shutil
import subprocess

import pytest

from rabisite.machine import repositories
from tests.support.agent import Agent
from tests.support.commands import call_command
from tests.support.hooked import Hooked
from tests.support.rules import Rules
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")


def git(folder, *arguments):
    command = ["git", "-c", "user.name=T", "-c", "user.email=t@example.org", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, encoding="utf-8").stdout.strip()


@pytest.fixture
def main(tmp_path):
    folder = tmp_path / "my 果园"
    (folder / "src").mkdir(parents=True)
    git(folder, "init", "-b", "trunk")
    git(folder, "commit", "--allow-empty", "-m", "First")
    git(folder, "worktree", "add", "-b", "fix/登录", tmp_path / "side")
    return folder


def test_a_folder_belongs_to_its_main_checkout(main, tmp_path):
    assert repositories.of(str(main / "src")) == repositories.Checkout(str(main), "trunk")
    assert repositories.of(str(tmp_path / "side")) == repositories.Checkout(str(main), "fix/登录", is_worktree=True)
    git(main, "checkout", "--detach")
    assert git(main, "rev-parse", "HEAD").startswith(repositories.of(str(main)).branch)


@pytest.mark.parametrize("folder", ["", "relative", "C:\\Users\\me", "/no/such/folder", "/a\0b"])
def test_any_other_folder_stands_for_itself(folder):
    assert repositories.of(folder) == repositories.Checkout(folder)


def test_a_worktree_is_listed_under_its_repository_and_follows_its_rules(bridged, main, tmp_path):
    its = Hooked(bridged, tmp_path, tmp_path / "side")
    its.hook("UserPromptSubmit", prompt="<ide_opened_file>a.py</ide_opened_file> Fix the sign-in")
    with Agent(bridged.origin, "default") as agent:
        plan_id = agent.create(taskBinding={"sessionId": its.id})
    bridged.drawn(its.id)
    [listed] = [
        each for each in json.loads(call_command(bridged.folder, "sessions", "--json").stdout) if each["id"] == its.id
    ]
    assert listed.pop("updatedAt")
    assert listed.pop("machine")
    assert listed == {
        "id": its.id,
        "agent": "claude",
        "state": "working",
        "title": "Fix the sign-in",
        "cwd": its.cwd,
        "repository": str(main),
        "branch": "fix/登录",
        "planId": plan_id,
        "activity": None,
        "contextPercent": None,
        "limitedUntil": None,
        "goesOnByItself": False,
    }
    rows = bridged.page("/", repository=f' "{main}/" ').all("li.session")
    assert [each["data-key"] for each in rows] == [f"session:{its.id}"]
    rules = Rules(bridged, str(main), "default")
    until(lambda: rules.ask("settings").status_code == 200)
    until(lambda: bridged.page("/workspace/", path=str(main)).all(f".results [data-key='default/{plan_id}']"))
    rules.save({"执行中": {"prompt": "The repository's rule."}}, enabled=True)
    assert "The repository's rule." in its.hook("Stop")


def test_a_fork_shares_its_plan_and_takes_it_over_when_the_original_ends(bridged, tmp_path):
    original, fork = (Hooked(bridged, tmp_path, tmp_path) for _ in range(2))
    original.hook("UserPromptSubmit", prompt="Begin")
    with Agent(bridged.origin, "default") as agent:
        plan_id = agent.create(title="The one plan", taskBinding={"sessionId": original.id})

        def task_session():
            return agent.http.get(f"/api/roles/default/plans/{plan_id}").json()["data"]["taskBinding"]["sessionId"]

        fork.write("user", "Begin", forkedFrom={"sessionId": original.id})
        fork.hook("SessionStart", source="fork")
        assert bridged.drawn(fork.id).text("article h1") == "The one plan"
        assert task_session() == original.id
        original.hook("SessionEnd")
        until(lambda: task_session() == fork.id)


def test_a_session_keeps_its_folder_wherever_its_shell_goes_and_moves_when_it_is_resumed(bridged, main, tmp_path):
    its = Hooked(bridged, tmp_path, main)
    its.write("user", "Fix the sign-in")
    its.hook("UserPromptSubmit", prompt="Fix the sign-in")
    its.hook("Stop", cwd=str(tmp_path / "side"))
    assert its.row().texts(".place, .about code") == ["my 果园", "trunk"]
    its.hook("SessionEnd")
    its.cwd = str(main.rename(tmp_path / "grove"))
    its.hook("SessionStart", source="resume", transcript_path=str(tmp_path / "never-written.jsonl"))
    assert its.row().texts(".place, .about code") == ["grove", "trunk"]
    assert bridged.page("/session/", sessionId=its.id, as_owner=True, fragment=True).texts(".plain") == [
        "Fix the sign-in"
    ]
