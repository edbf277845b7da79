"""The real OpenCode on a scripted model, driven from the home page. It starts slowly, so the tests are few and long."""

import re
import signal

import pytest
from playwright.sync_api import expect

from tests.support.checkout import Checkout
from tests.support.desk import QUESTION, Desk, expect_progress, take_over
from tests.support.dsh_calls import picture
from tests.support.model import Call
from tests.support.opencode import OpenCode
from tests.support.waiting import until
from tests.support.wire_server import Response

pytestmark = [pytest.mark.clients, pytest.mark.browser]

DIALOG = "Allow once"
ASK = Call("question", {"questions": [QUESTION]})
DELEGATE = Call("task", {"description": "Help", "prompt": "Helper's job", "subagent_type": "general"})
TODOS = [
    {"content": "Dig", "status": "completed", "priority": "high"},
    {"content": "Plant", "status": "pending", "priority": "high"},
]


def bash(command):
    return Call("bash", {"command": command, "description": "Make a file"})


@pytest.fixture
def opencode(tmp_path, monkeypatch, data):
    client = OpenCode(tmp_path / "home")
    Checkout(client.workspace)
    for name, value in client.folders.items():
        monkeypatch.setenv(name, value)
    client.connect(data)
    yield client
    client.stop()


@pytest.fixture
def desk(opencode, start_site, new_page):
    site = start_site(opencode_command=opencode.command)
    return Desk(opencode, site, new_page(site.new_link(), height=1000))


def expect_request(desk, command):
    expect(desk.page.locator("#pane .shell-command")).to_have_text(command, timeout=60_000)


def expect_last_words(desk, words):
    expect(desk.row.locator(".last-words")).to_contain_text(words, timeout=60_000)


def states(desk):
    return {each["id"]: each["state"] for each in desk.listed()}


def answer_each_kind_of_request(desk):
    """The model goes on to what `play` was given after these."""
    expect_request(desk, "touch allowed")
    home, files = desk.site.page("/", as_owner=True), {"files": ("site.png", picture())}
    desk.site.submit(home, ".reply", files, as_owner=True, text="Plant it here.", when="now")
    expect(desk.pane.locator(".outgoing")).to_contain_text("Handed over")
    assert not desk.has_file("allowed")
    desk.press("Allow")
    expect_request(desk, "touch denied")
    assert "Plant it here." in desk.client.requests[-1].said
    assert "data:image/png" in desk.client.context
    desk.pane.get_by_label("Reason for denying").fill("Not that one, 不要。")
    desk.press("Deny")
    expect_request(desk, "mkdir by-helper")
    desk.press(re.compile(r"Always allow bash\(mkdir \*\)"))
    desk.pane.get_by_label("Plums").check()
    desk.press("Send answer")
    desk.hears('\\"Which fruit?\\"=\\"Plums\\"')
    assert "Not that one, 不要。" in desk.client.context
    assert [desk.has_file(each) for each in ("allowed", "denied", "by-helper", "unasked")] == [True, False, True, True]


REQUESTS = (bash("touch allowed"), bash("touch denied"), DELEGATE, bash("mkdir by-helper"), "Helped.")
REQUESTS += (bash("mkdir unasked"), ASK)


def test_a_terminal_is_seen_answered_woken_and_stopped(desk, start_site):
    client, terminal = desk.client, desk.open("--model", "scripted/other")
    desk.prompt("Make an orchard", *REQUESTS, Call("todowrite", {"todos": TODOS}), "Shall I plant?")
    answer_each_kind_of_request(desk)
    expect_last_words(desk, "Shall I plant?")
    desk.expect_state("Your turn")
    desk.expect_todos("Plant", "1/2")
    expect(desk.pane.locator(".about > *")).to_contain_text(["OpenCode", "orchard"])
    [first] = states(desk)
    assert f'This session\'s id is \\"{first}\\"' in client.context
    assert "This session's id" not in terminal.screen
    until(lambda: desk.usage().get(first) == 40 * len(client.requests))
    assert "allowed" in desk.site.page("/changes/", as_owner=True, sessionId=first).source

    # The keyboard answers first, and then Esc ends a turn that a reply began.
    desk.reply("Yes, 种吧 <now>.", bash("touch typed"), bash("touch escaped"))
    expect_request(desk, "touch typed")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("Delivered")
    terminal.wait_for(DIALOG)
    terminal.press("Enter")
    expect_request(desk, "touch escaped")
    terminal.wait_for("$ touch escaped")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    assert client.context.count("Yes, 种吧 <now>.") == 1

    # Stop closes a dialog, and ends a turn in which the model is slow.
    desk.reply("/prune the pears", DELEGATE, bash("touch stopped"), client.model.hold)
    expect_request(desk, "touch stopped")
    assert client.model.heard("Cut back the pears.")
    terminal.wait_for(DIALOG)
    desk.press("Stop")
    desk.expect_state("Your turn")
    terminal.wait_for(DIALOG, is_shown=False)
    desk.reply("Take your time.", client.model.hold)
    desk.hears("Take your time.")
    assert client.requests[-1].body["model"] == "other"  # The command had its own.
    desk.expect_state("Working")
    assert "Delivered" not in desk.pane.locator(".outgoing").last.inner_text()
    desk.press("Stop")
    desk.expect_state("Your turn")
    assert not desk.has_file("stopped")

    # A reply keeps the session's agent and model. Its plan tools know the session.
    terminal.press("Tab")
    desk.prompt("Only think", Response({"error": {"message": "No credit"}}, 402))
    desk.expect_state("Turn failed")
    plan = Call("rabisite_create_plan", {"title": "Export", "goal": "Faster", "steps": ["Measure", "Fix"]})
    desk.reply("Think again.", plan, Call("write", {"filePath": "written", "content": "x"}), "Thought.")
    expect_last_words(desk, "Thought.")
    assert client.requests[-1].body["model"] == "other"
    assert not desk.has_file("written")
    assert desk.listed()[0]["planId"]

    # It works on while the site hangs. The next site finds the new session, and what it waits for.
    desk.site.process.send_signal(signal.SIGSTOP)
    try:
        terminal.enter("/new")
        terminal.wait_for("Thought.", is_shown=False)
        desk.prompt("Start over", bash("touch restarted"), "Started over.")
        terminal.wait_for(DIALOG)
    finally:
        desk.site.stop(kill=True)
    desk.site = start_site("--port", desk.site.origin.rpartition(":")[2])
    desk.page.reload()
    desk.press("Allow")
    expect_last_words(desk, "Started over.")
    [second] = states(desk).keys() - {first}
    until(lambda: states(desk) == {first: "ended", second: "your_turn"})

    terminal.enter("/sessions")
    terminal.wait_for("Search")
    terminal.press("Down", "Enter")
    until(lambda: states(desk) == {first: "your_turn", second: "ended"})
    # OpenCode starts its plugins anew when its settings change.
    [notes] = client.home.glob(".local/share/opencode/rabisite/*.json")
    terminal.process.send_signal(signal.SIGUSR2)
    until(lambda: not notes.exists())
    until(lambda: list(notes.parent.glob("*.json")) and states(desk)[first] == "your_turn")
    terminal.enter("/exit")
    until(lambda: states(desk) == {first: "ended", second: "ended"})
    until(lambda: not client.processes())
    assert {"Make an orchard", "Yes, 种吧 <now>.", "Thought."} <= set(desk.conversation(first))


def test_a_task_is_answered_stopped_taken_over_and_resumed(desk):
    client, page = desk.client, desk.page
    finish = Call("rabisite_update_step", {"step": 1, "status": "done"})
    client.play(*REQUESTS, finish, bash("touch stopped"))
    page.get_by_role("link", name="New task").click()
    page.get_by_label("What is to be done?").fill("/init 种树")
    page.get_by_label("Repository").fill(str(client.workspace))
    page.get_by_role("button", name="Start now").click()
    answer_each_kind_of_request(desk)
    expect_request(desk, "touch stopped")
    expect_progress(desk.pane, "1/1")
    desk.press("Stop")
    desk.expect_state("Your turn")
    expect(desk.pane.locator(".agent-request")).to_have_count(0)

    # The terminal is woken before anything has been typed into it.
    *_, flag, session_id = take_over(desk.pane)
    terminal = desk.open(flag, session_id)
    desk.expect_state("Your turn")
    expect(desk.pane.get_by_text("Take over in a terminal")).to_have_count(0)
    terminal.type("half a thought")
    desk.reply("Go on there", "In the terminal.", client.model.hold)
    terminal.wait_for("In the terminal.")
    assert "half a thought" in terminal.screen
    terminal.press("Tab", "Enter")
    desk.hears("half a thought")
    desk.expect_state("Working")
    terminal.kill()

    # It starts as usual when the plugin's code has been deleted.
    file = client.folder / "plugins" / "rabisite.js"
    file.write_text(file.read_text("utf-8").replace("/plugin/main.js", "/gone/main.js"), "utf-8")
    page.get_by_role("link", name="Ended 1").click()
    write = Call("write", {"filePath": "written", "content": "x"})
    desk.reply("Come back", write, bash("mkdir still-allowed"), bash("ls"), "Back again.")
    expect_request(desk, "ls")
    assert desk.has_file("still-allowed")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("Delivered")
    desk.press("Allow")
    expect_last_words(desk, "Back again.")
    assert "/init 种树" in client.context
    assert [client.context.count(each) for each in ("Go on there", "Come back")] == [1, 1]
    assert not desk.has_file("written")


def test_a_script_starts_nothing_of_rabisite(opencode):
    started = []
    opencode.play(lambda asked: started.extend(each.name() for each in opencode.processes()) or "In a script.")
    assert "In a script." in opencode.run("Try it").stdout
    assert started
    assert not [name for name in started if "rabisite" in name or "python" in name]
