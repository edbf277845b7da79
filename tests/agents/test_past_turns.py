"""What is read back from the real Claude Code and Codex: earlier sessions, conversations, changes and tokens."""

import json
import subprocess
import threading

import pytest
from playwright.sync_api import expect

from tests.support.clients import Claude, Codex, OwnTool
from tests.support.commands import call_command
from tests.support.desk import CLAUDE_QUESTION, bash, held_until
from tests.support.waiting import until

pytestmark = [pytest.mark.clients, pytest.mark.browser]


@pytest.mark.parametrize("kind", [Claude, Codex], ids=["claude", "codex"])
def test_sessions_from_before_the_install_are_found_and_one_that_is_open_is_followed(kind, data, tmp_path):
    client = kind(tmp_path / "home")
    try:
        client.run("<ide_opened_file>The user opened a.py</ide_opened_file>\nPrune the trees", "Pruned.")
        terminal = client.open()
        client.play("Watered.")
        terminal.enter("Water the trees")
        terminal.wait_for("Watered.")
        client.connect(data)

        def states():
            return {
                each["title"]: each["state"] for each in json.loads(call_command(data, "sessions", "--json").stdout)
            }

        found = until(lambda: (now := states()) and "your_turn" in now.values() and now)
        assert found.pop("Prune the trees") == "ended"
        assert list(found.values()) == ["your_turn"]
        terminal.kill()
        until(lambda: set(states().values()) == {"ended"})
    finally:
        client.stop()


def play_turn(desk, text, *answers):
    desk.prompt(text, *answers)
    desk.terminal.wait_for(answers[-1])
    expect(desk.row.locator(".last-words")).to_contain_text(answers[-1])


def erase_rewound(terminal, prompt, answer):
    """A rewind puts the prompt back in the input box, and a key that is pressed before that erases nothing."""
    terminal.wait_for(answer, is_shown=False)
    terminal.wait_for(prompt)
    terminal.press("C-u")
    terminal.wait_for(prompt, is_shown=False)


def test_claude_codes_conversation_changes_and_tokens_are_those_that_the_user_had(desk_of):
    desk = desk_of(Claude)
    commands = desk.client.workspace / ".claude" / "commands"
    commands.mkdir(parents=True)
    (commands / "triage.md").write_text("Triage: $ARGUMENTS", encoding="utf-8")
    terminal = desk.open("--allowedTools=Bash")
    play_turn(desk, '<div class="price"> is wrong', bash("echo 3 > price.txt"), bash("ls /none"), "One.")
    released = threading.Event()
    desk.prompt("/triage the slow page", held_until(released, bash("true")), "Two.")
    desk.hears("Triage: the slow page")
    terminal.enter("and the fast one")
    [transcript] = desk.client.home.glob(".claude/projects/*/*.jsonl")
    until(lambda: b"and the fast one" in transcript.read_bytes())
    released.set()
    expect(desk.row.locator(".last-words")).to_contain_text("Two.")
    play_turn(desk, "A wrong turn", "Three.")
    terminal.enter("/rewind")
    terminal.wait_for("(current)")
    terminal.press("Up")
    terminal.press("Enter")
    terminal.wait_for("Restore conversation")
    terminal.press("Enter")
    terminal.wait_for("Restore conversation", is_shown=False)
    erase_rewound(terminal, "A wrong turn", "Three.")
    desk.prompt("Ask me", CLAUDE_QUESTION, "Four.")
    desk.pane.get_by_label("Plums").check()
    desk.press("Send answer")
    [its] = [each["id"] for each in desk.listed()]
    until(lambda: "Four." in desk.conversation(its))
    assert desk.conversation(its) == [
        *('<div class="price"> is wrong', "Bash echo 3 > price.txt Done", "Bash ls /none Failed", "One."),
        *("/triage the slow page", "Bash true Done", "and the fast one", "Two."),
        *("Ask me", "Which fruit? · Pears · Plums", "Plums", "Four."),
    ]
    assert desk.site.page("/changes/", as_owner=True, sessionId=its).texts(".file-path") == ["price.txt"]
    assert desk.usage() == {its: 40 * len(desk.client.requests)}


def test_codexs_rewound_and_archived_conversation_is_still_one_session(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open("--sandbox", "danger-full-access")
    shell = [OwnTool("exec_command", {"cmd": each}) for each in ("echo 3 > price.txt", "ls /none")]
    play_turn(desk, "<error_log>boom</error_log>", *shell, "One.")
    play_turn(desk, "A wrong turn", "Two.")
    terminal.press("Escape")
    terminal.wait_for("esc again")
    terminal.press("Escape")
    desk.page.wait_for_timeout(1000)
    terminal.press("Enter")
    erase_rewound(terminal, "A wrong turn", "Two.")
    play_turn(desk, "The right turn", "Three.")
    [its] = [each["id"] for each in desk.listed()]
    wanted = ["<error_log>boom</error_log>", "exec_command echo 3 > price.txt Done", "exec_command ls /none Failed"]
    wanted += ["One.", "The right turn", "Three."]
    until(lambda: "Three." in desk.conversation(its))
    assert desk.conversation(its) == wanted
    terminal.close()
    archiving = [desk.client.executable, "archive", its]
    until(lambda: subprocess.run(archiving, env=desk.client.env, capture_output=True).returncode == 0)
    assert desk.conversation(its) == wanted
    assert desk.site.page("/changes/", as_owner=True, sessionId=its).texts(".file-path") == ["price.txt"]
    assert desk.usage() == {its: 40 * len(desk.client.requests)}
