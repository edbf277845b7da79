"""The real Claude Code and Codex in real terminals, on a scripted model, driven from the home page in a browser."""

import json
import re
import subprocess
import sys
import threading

import pytest
from playwright.sync_api import expect

from tests.support.clients import Claude, Codex, OwnTool
from tests.support.model import Call
from tests.support.site import run_command
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response

pytestmark = [pytest.mark.clients, pytest.mark.browser]

OPTIONS = [{"label": "Pears", "description": "Sweet"}, {"label": "Plums", "description": "Sour"}]
QUESTIONS = {"questions": [{"id": "q", "header": "Fruit", "question": "Which fruit?", "options": OPTIONS}]}


class Desk:
    """One agent, the site, and the owner's home page."""

    def __init__(self, client, site, page):
        self.client, self.site, self.page = client, site, page
        self.row = page.locator("li.session").first

    def open(self, *flags, **options):
        self.terminal = self.client.open(*flags, **options)
        return self.terminal

    def prompt(self, text, *answers):
        self.client.play(*answers)
        self.terminal.enter(text)

    def expect_state(self, words):
        self.page.mouse.move(0, 0)
        expect(self.row.locator(".head .presence")).to_have_text(words)

    def press(self, name):
        self.row.get_by_role("button", name=name, exact=isinstance(name, str)).click()

    def reply(self, text, *answers):
        self.client.play(*answers)
        self.row.get_by_role("textbox", name="Reply").fill(text)
        self.press("Send")

    def hears(self, text):
        until(lambda: self.client.requests and text in self.client.context)

    def times_heard(self, text):
        quiet(lambda: len(self.client.requests), 2)
        return self.client.context.count(text)

    def has_file(self, name):
        return (self.client.workspace / name).exists()

    def conversation(self, session_id):
        page = self.site.page("/session/", as_owner=True, fragment=True, sessionId=session_id)
        return page.texts(".plain, .prose, .call")

    def usage(self):
        found = json.loads(run_command(self.site.folder, "usage", "--json").stdout)
        return {each["id"]: each["outputTokens"] for each in found}

    def listed(self):
        return json.loads(run_command(self.site.folder, "sessions", "--json").stdout)


@pytest.fixture
def desk_of(data, tmp_path, start_site, new_page):
    clients = []

    def make(kind):
        client = kind(tmp_path / "home")
        clients.append(client)
        subprocess.run(["git", "init", "-q", "-b", "trunk"], cwd=client.workspace, check=True)
        command = [sys.executable, "-m", "rabisite", "install-agent", client.name, "--data-dir", data]
        subprocess.run(command, env=client.env, check=True, capture_output=True)
        site = start_site()
        return Desk(client, site, new_page(site.new_link(), height=1000))

    yield make
    for each in clients:
        each.stop()


def held_until(event, answer="At last."):
    return lambda: event.wait(60) and answer


def bash(command):
    return OwnTool("Bash", {"command": command, "description": "Make a file"})


def escalated(command):
    return OwnTool(
        "exec_command", {"cmd": command, "sandbox_permissions": "require_escalated", "justification": "May I?"}
    )


def test_claude_codes_requests_are_answered_here_or_in_its_terminal(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open()
    desk.prompt(
        "Fill the orchard", bash("touch 'a_*_<b>'"), bash("touch denied"), bash("npm ls; touch always"), "Filled."
    )
    desk.expect_state("Blocked on you")
    expect(desk.row.locator("[data-name=command]")).to_have_text("touch 'a_*_<b>'")
    expect(desk.row.locator(".place")).to_have_text("Claude Code · orchard · trunk")
    expect(desk.page).to_have_title("(1) rabisite")
    terminal.wait_for("Do you want to proceed?")
    desk.press("Allow")
    expect(desk.row.locator("[data-name=command]")).to_have_text("touch denied")
    assert desk.has_file("a_*_<b>")

    desk.row.get_by_label("Reason for denying").fill("Not that one, 不要。")
    desk.press("Deny")
    desk.hears("Not that one, 不要。")
    desk.press(re.compile("Always allow .*npm ls"))
    desk.expect_state("Your turn")
    expect(desk.row.locator(".last-words")).to_contain_text("Filled.")
    assert not desk.has_file("denied")
    assert "npm ls" in (desk.client.workspace / ".claude" / "settings.local.json").read_text(encoding="utf-8")

    desk.prompt("Ask me", OwnTool("AskUserQuestion", {"questions": [without_id(QUESTIONS)]}))
    desk.row.get_by_label("Plums").check()
    desk.press("Send answer")
    desk.hears('\\"Which fruit?\\"=\\"Plums\\"')
    desk.expect_state("Your turn")
    expect(desk.row.get_by_text("did not count")).to_have_count(0)

    # The terminal answers first, and its command takes a while.
    desk.prompt("Once more", bash("touch slow; while [ -e slow ]; do sleep 0.1; done"), bash("touch escaped"))
    expect(desk.row.get_by_role("button", name="Allow", exact=True)).to_be_visible()
    terminal.wait_for("Do you want to proceed?")
    terminal.press("Enter")
    desk.expect_state("Working")
    expect(desk.row.locator(".agent-request")).to_have_count(0)
    until(lambda: desk.has_file("slow"))
    (desk.client.workspace / "slow").unlink()
    expect(desk.row.locator("[data-name=command]")).to_have_text("touch escaped")
    terminal.wait_for("touch escaped")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    expect(desk.page).to_have_title("rabisite")


def without_id(given):
    question = dict(given["questions"][0], multiSelect=False)
    del question["id"]
    return question


def test_claude_codes_plan_is_sent_back_and_then_accepted(desk_of):
    desk = desk_of(Claude)
    desk.open()

    def write(text):
        return lambda: OwnTool(
            "Write", {"file_path": re.findall(r"/[\w/.-]+/plans/[\w-]+\.md", desk.client.context)[-1], "content": text}
        )

    leave = OwnTool("ExitPlanMode", {})
    plans = write("# Plan\n1. Dig __here__\n2. Plant"), write("# Plan\n1. Water")
    desk.prompt("Plan it", OwnTool("EnterPlanMode", {}), plans[0], leave, plans[1], leave, "Under way.")
    desk.row.get_by_text("1. Dig __here__").click()
    desk.row.get_by_label("Note on line 2").fill("Not here.")
    desk.press("Send back")
    desk.hears("On line 2 of the plan:\\n> 1. Dig __here__\\nNot here.")
    expect(desk.row.locator(".plan-lines")).to_contain_text("1. Water")
    desk.press("Accept")
    desk.hears("approved your plan")
    desk.expect_state("Your turn")
    desk.terminal.wait_for("plan mode on", is_shown=False)


def test_claude_code_is_woken_once_and_its_state_follows_its_terminal(desk_of, start_site):
    desk = desk_of(Claude)
    desk.client.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    terminal = desk.open()
    tasks = [OwnTool("TaskCreate", {"subject": each, "description": each}) for each in ("Dig", "Plant")]
    desk.prompt(
        "Make an orchard", *tasks, OwnTool("TaskUpdate", {"taskId": "1", "status": "completed"}), "Shall I plant?"
    )
    expect(desk.row.locator(".last-words")).to_contain_text("Shall I plant?")
    expect(desk.row.locator(".work")).to_have_text(re.compile(r"To-dos\s*Plant\s*1/2"))

    terminal.type("half a thought")
    released = threading.Event()
    desk.reply("Yes, 种吧 <now>.", held_until(released))
    desk.expect_state("Working")
    desk.reply("Withdrawn words.")
    desk.press("Withdraw")
    desk.reply("Then water.")
    expect(desk.row.locator(".outgoing").last).to_contain_text("It follows the turn that is running.")
    released.set()
    desk.hears("Then water.")
    desk.expect_state("Your turn")
    assert [desk.times_heard(each) for each in ("Yes, 种吧 <now>.", "Withdrawn words.", "Then water.")] == [1, 0, 1]
    assert "half a thought" in terminal.screen
    assert "says: Then water." in terminal.screen
    assert "hook" not in terminal.screen
    terminal.press("C-u")

    # Esc in a turn that a reply began, and then another reply.
    never = threading.Event()
    desk.reply("Take your time.", held_until(never))
    desk.hears("Take your time.")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    never.set()
    desk.reply("After Esc.", *[Response({"error": {"type": "billing_error", "message": "No credit"}}, 402)] * 3)
    desk.expect_state("Turn failed")
    desk.press("Dismiss")
    desk.expect_state("Your turn")

    # The site restarts while a request waits.
    desk.prompt("Go on", bash("touch restarted"))
    desk.expect_state("Blocked on you")
    desk.site.stop(kill=True)
    terminal.wait_for("Do you want to proceed?")
    desk.site = start_site("--port", desk.site.origin.rpartition(":")[2])
    desk.page.reload()
    desk.press("Allow")
    until(lambda: desk.has_file("restarted"))
    desk.expect_state("Your turn")

    [first] = desk.listed()
    terminal.enter("/clear")
    expect(desk.row.locator(".name")).to_have_text("New session")
    desk.reply("To the new one.")
    desk.hears("To the new one.")
    assert "Make an orchard" not in desk.client.context
    desk.expect_state("Your turn")
    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)
    desk.page.get_by_role("link", name="Ended 2").click()
    expect(desk.page.locator(".resume").last).to_contain_text(f"claude --resume {first['id']}")


def test_a_subagent_keeps_its_dialog_and_a_branch_keeps_the_plan(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open("--allowedTools=mcp__rabisite")
    left = [bash("touch by-helper")]

    def whoever_asks():
        is_helper = "Helper's job" in json.dumps(desk.client.requests[-1]["messages"][0])
        return left.pop() if is_helper and left else "Done."

    plan = Call("create_plan", {"title": "Export", "goal": "Faster", "steps": ["Measure", "Fix"]})
    helper = OwnTool("Agent", {"description": "Help", "prompt": "Helper's job"})
    desk.prompt("Delegate it", plan, helper, *[whoever_asks] * 6)
    expect(desk.row.locator("[data-name=command]")).to_have_text("touch by-helper")
    terminal.wait_for("Do you want to proceed?")
    desk.page.wait_for_timeout(3000)  # Longer than a hook alone is believed.
    expect(desk.row.locator(".agent-request")).to_contain_text("Answer it there.")
    terminal.press("Enter")
    until(lambda: desk.has_file("by-helper"))
    desk.expect_state("Your turn")

    [original] = desk.listed()
    assert original["planId"]
    terminal.enter("/branch")
    until(
        lambda: (
            {each["id"] == original["id"]: each["planId"] for each in desk.listed()}
            == {True: None, False: original["planId"]}
        )
    )


def test_a_headless_run_is_never_held(desk_of):
    desk = desk_of(Claude)
    assert "Refused." in desk.client.run("Try it.", bash("touch headless"), "Refused.").stdout
    assert until(lambda: [each["state"] for each in desk.listed()] == ["ended"])


def test_codex_is_answered_woken_and_stopped_through_its_shared_server(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open(is_shared=True)
    steps = OwnTool(
        "update_plan", {"plan": [{"step": "Dig", "status": "completed"}, {"step": "Plant", "status": "pending"}]}
    )
    patch = "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: .git/patched\n+a line\n*** End Patch\nEOF"
    calls = (
        escalated("touch allowed"),
        escalated("touch denied"),
        OwnTool("exec_command", {"cmd": patch}),
        escalated("touch typed"),
    )
    desk.prompt("Fill the orchard", steps, *calls, "Filled.")
    expect(desk.row.locator("[data-name=command]")).to_contain_text("touch allowed")
    expect(desk.row.get_by_role("button", name="Always allow")).to_be_visible()
    terminal.wait_for("Would you like to run the following command?")
    desk.press("Allow")
    expect(desk.row.locator("[data-name=command]")).to_contain_text("touch denied")
    desk.row.get_by_label("Reason for denying").fill("Not that one.")
    desk.press("Deny")
    desk.hears("Not that one.")
    expect(desk.row.locator(".arguments")).to_contain_text("+a line")
    desk.press("Allow")
    expect(desk.row.locator("[data-name=command]")).to_contain_text("touch typed")
    terminal.wait_for("$ touch typed")
    terminal.press("y")
    desk.expect_state("Your turn")
    assert [desk.has_file(each) for each in ("allowed", "denied", ".git/patched", "typed")] == [True, False, True, True]
    expect(desk.row.locator(".work")).to_have_text(re.compile(r"To-dos\s*Plant\s*1/2"))

    never = threading.Event()
    desk.reply("-Take your time.", held_until(never))
    desk.hears("-Take your time.")
    desk.press("Stop")
    desk.expect_state("Your turn")
    never.set()
    desk.reply("After the stop.", Response({"error": {"message": "No credit"}}, 400))
    desk.expect_state("Turn failed")
    assert desk.times_heard("After the stop.") == 1

    terminal.enter("/plan")
    terminal.wait_for("Plan mode")
    proposals = [f"<proposed_plan>\n# Plan\n- {each}\n</proposed_plan>" for each in ("Dig", "Water")]
    desk.prompt("Plan it", OwnTool("request_user_input", QUESTIONS), *proposals, "Under way.")
    desk.row.get_by_label("Plums").check()
    desk.press("Send answer")
    expect(desk.row.locator(".plan-lines")).to_contain_text("- Dig")
    assert '[\\"Plums\\"]' in desk.client.context
    desk.row.get_by_label("Note to the agent").fill("Water first.")
    desk.press("Send back")
    expect(desk.row.locator(".plan-lines")).to_contain_text("- Water")
    desk.press("Accept")
    expect(desk.row.locator(".last-words")).to_contain_text("Under way.")

    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)


def test_codex_without_its_server_keeps_its_dialog_and_is_still_woken(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open()
    desk.prompt("Fill the orchard", escalated("touch slow; while [ -e slow ]; do sleep 0.1; done"), "Filled.")
    expect(desk.row.locator(".agent-request")).to_contain_text("It waits for you in Codex. Answer it there.")
    expect(desk.row.get_by_role("button", name="Allow")).to_have_count(0)
    terminal.wait_for("Would you like to run the following command?")
    terminal.press("y")
    desk.expect_state("Working")
    until(lambda: desk.has_file("slow"))
    (desk.client.workspace / "slow").unlink()
    desk.expect_state("Your turn")

    never = threading.Event()
    desk.reply("Take your time.", held_until(never))
    desk.hears("Take your time.")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    never.set()
    desk.reply("After Esc.")
    expect(desk.row.locator(".outgoing").last).to_contain_text("when it next stops or is prompted")
    desk.prompt("Go on", "Back again.")
    expect(desk.row.locator(".last-words")).to_contain_text("Back again.")
    assert desk.times_heard("After Esc.") == 1
    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)


@pytest.mark.parametrize("kind", [Claude, Codex], ids=["claude", "codex"])
def test_sessions_from_before_the_install_are_found_and_one_that_is_open_is_followed(kind, data, tmp_path):
    client = kind(tmp_path / "home")
    try:
        client.run("<ide_opened_file>The user opened a.py</ide_opened_file>\nPrune the trees", "Pruned.")
        terminal = client.open()
        client.play("Watered.")
        terminal.enter("Water the trees")
        terminal.wait_for("Watered.")
        command = [sys.executable, "-m", "rabisite", "install-agent", client.name, "--data-dir", data]
        subprocess.run(command, env=client.env, check=True, capture_output=True)

        def states():
            return {each["title"]: each["state"] for each in json.loads(run_command(data, "sessions", "--json").stdout)}

        found = until(lambda: (now := states()) and "your_turn" in now.values() and now)
        assert found.pop("Prune the trees") == "ended"
        assert list(found.values()) == ["your_turn"]
        terminal.kill()
        until(lambda: set(states().values()) == {"ended"})
    finally:
        client.stop()


def finish(desk, text, *answers):
    desk.prompt(text, *answers)
    desk.terminal.wait_for(answers[-1])
    expect(desk.row.locator(".last-words")).to_contain_text(answers[-1])


def test_claude_codes_conversation_changes_and_tokens_are_those_that_the_user_had(desk_of):
    desk = desk_of(Claude)
    commands = desk.client.workspace / ".claude" / "commands"
    commands.mkdir(parents=True)
    (commands / "triage.md").write_text("Triage: $ARGUMENTS", encoding="utf-8")
    terminal = desk.open("--allowedTools=Bash")
    finish(desk, '<div class="price"> is wrong', bash("echo 3 > price.txt"), bash("ls /none"), "One.")
    released = threading.Event()
    desk.prompt("/triage the slow page", held_until(released, bash("true")), "Two.")
    desk.hears("Triage: the slow page")
    terminal.enter("and the fast one")
    [transcript] = desk.client.home.glob(".claude/projects/*/*.jsonl")
    until(lambda: b"and the fast one" in transcript.read_bytes())
    released.set()
    expect(desk.row.locator(".last-words")).to_contain_text("Two.")
    finish(desk, "A wrong turn", "Three.")
    terminal.enter("/rewind")
    terminal.wait_for("(current)")
    terminal.press("Up")
    terminal.press("Enter")
    terminal.wait_for("Restore conversation")
    terminal.press("Enter")
    terminal.wait_for("Restore conversation", is_shown=False)
    terminal.press("C-u")
    desk.prompt("Ask me", OwnTool("AskUserQuestion", {"questions": [without_id(QUESTIONS)]}), "Four.")
    desk.row.get_by_label("Plums").check()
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
    finish(desk, "<error_log>boom</error_log>", *shell, "One.")
    finish(desk, "A wrong turn", "Two.")
    terminal.press("Escape")
    terminal.wait_for("esc again")
    terminal.press("Escape")
    desk.page.wait_for_timeout(1000)
    terminal.press("Enter")
    terminal.wait_for("Two.", is_shown=False)
    terminal.press("C-u")
    finish(desk, "The right turn", "Three.")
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
