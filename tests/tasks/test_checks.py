"""Tasks that set themselves up and are checked, counted at the agent."""

import sys
from pathlib import Path

import pytest

from tests.support.commands import call_command
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.served

# The stand-in agent obeys the `do:` line, once that comes back to it.
CHECK = """
import pathlib, sys
assert pathlib.Path("installed.log").exists()
if pathlib.Path("hopeless").exists():
    sys.exit("2 failed in 1s")
if pathlib.Path("bug").exists() and not pathlib.Path("mended").exists():
    sys.exit("do: write mended yes")
"""


@pytest.fixture(autouse=True)
def _with_commands(desk, checkout):
    checkout.write(".gitignore", "*.log\n")
    checkout.write("check.py", CHECK)
    checkout.write(
        "install.py", "import sys\nopen('installed.log', 'w')\nprint('Installed', open('source.log').read())"
    )
    checkout.write(".worktreeinclude", "source.log\n")
    checkout.commit()
    checkout.write("source.log", "pears")
    commands = ("--setup", f'"{sys.executable}" install.py', "--check", f'"{sys.executable}" check.py')
    assert call_command(desk.site.folder, "repository", checkout.path, *commands).returncode == 0


def failures_sent_to(agent):
    return agent.heard("The checks of this repository fail")


def test_a_failure_goes_back_and_what_waits_starts_on_the_mended_work(desk, agent, checkout):
    checkout.path.joinpath("source.log").rename(checkout.path / "away.log")
    assert desk.post("Doomed", worktree="on").json()["message"] == "The set-up command failed."
    first = desk.new("Buggy\ndo: write bug 1\ndo: finish", worktree="on", when="queue")
    second = desk.new("Behind buggy\ndo: finish", after=[first], worktree="on")
    desk.wait_because(first, "The set-up command failed.")
    assert "FileNotFoundError" in desk.page(first).text(".command-output")
    assert agent.notes("prompt") == []
    checkout.write("source.log", "pears")
    desk.press(first, "start")
    desk.wait_for(second, "finished")
    assert Path(agent.heard("Behind buggy")[0]["cwd"], "mended").exists()
    assert len(failures_sent_to(agent)) == 1
    assert desk.page(first).text(".verdict") == "Checks pass"
    assert "Sent · After a failed check" in desk.receipts(first)
    assert "do: write mended" not in desk.receipts(first)  # Only the owner sees the output.


def test_after_two_tries_it_is_the_owners_and_a_merge_takes_a_second_click(desk, agent, checkout):
    first = desk.new("Hopeless\ndo: write hopeless 1\ndo: finish", worktree="on")
    assert first["sessionId"]
    second = desk.new("Behind hopeless", after=[first], worktree="on")
    desk.wait_because(second, "has not passed its checks")
    assert quiet(lambda: len(failures_sent_to(agent))) == 2
    assert desk.page(first).text(".verdict") == "Checks fail: 2 tests, after 2 tries"
    assert "Checks fail: 2 tests, after 2 tries" in desk.site.page("/", as_owner=True).text("main")
    assert "Nothing was merged" in desk.submit(first, "#merge").text("#problem")
    assert not (checkout.path / "hopeless").exists()
    desk.submit(first, "#merge")
    assert (checkout.path / "hopeless").exists()
    until(lambda: agent.heard("Behind hopeless"))
