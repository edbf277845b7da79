"""The real Claude Code in a real terminal, on a scripted model, driven from the home page in a browser."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from rabisite.agents.claude.settings import SETTINGS
from tests.support.clients import Claude, OwnTool
from tests.support.desk import CLAUDE_QUESTION, bash, held_until, pane_of
from tests.support.model import Call
from tests.support.pictures import noise
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response

pytestmark = [pytest.mark.clients, pytest.mark.browser]


def users_words(desk):
    """The last text of each message that the model has as the user's."""
    contents = [each["content"] for each in desk.client.requests[-1]["messages"] if each["role"] == "user"]
    return [each if isinstance(each, str) else each[-1].get("text", "") for each in contents]


def while_there_is(name):
    """A command that runs until the test removes this file, and then leaves a mark."""
    return bash(f"touch {name}; while [ -e {name} ]; do sleep 0.1; done; touch {name}-ended")


def test_claude_codes_commands_are_allowed_denied_and_always_allowed(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open()
    desk.prompt(
        "Fill the orchard", bash("touch 'a_*_<b>'"), bash("touch denied"), bash("npm ls; touch always"), "Filled."
    )
    desk.expect_state("Blocked on you")
    expect(desk.pane.locator(".shell-command")).to_have_text("touch 'a_*_<b>'")
    expect(desk.row.locator(".place")).to_have_text("orchard")
    expect(desk.pane.locator(".about > *")).to_contain_text(["Claude Code", "orchard", "trunk"])
    expect(desk.page).to_have_title("(1) rabisite")
    terminal.wait_for("Do you want to proceed?")
    desk.press("Allow")
    expect(desk.pane.locator(".shell-command")).to_have_text("touch denied")
    assert desk.has_file("a_*_<b>")

    desk.pane.get_by_label("Reason for denying").fill("Not that one, 不要。")
    desk.press("Deny")
    desk.hears("Not that one, 不要。")
    desk.press(re.compile("Always allow .*npm ls"))
    desk.expect_state("Your turn")
    expect(desk.row.locator(".last-words")).to_contain_text("Filled.")
    assert not desk.has_file("denied")
    assert "npm ls" in (desk.client.workspace / ".claude" / "settings.local.json").read_text(encoding="utf-8")

    desk.prompt("Ask me", CLAUDE_QUESTION)
    desk.pane.get_by_label("Plums").check()
    desk.press("Send answer")
    desk.hears('\\"Which fruit?\\"=\\"Plums\\"')
    desk.expect_state("Your turn")
    expect(desk.pane.get_by_text("did not count")).to_have_count(0)


def test_a_request_that_claude_codes_terminal_answers_first_leaves_the_page(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open()
    desk.prompt("Take a while", bash("touch slow; while [ -e slow ]; do sleep 0.1; done"), bash("touch escaped"))
    expect(desk.pane.get_by_role("button", name="Allow", exact=True)).to_be_visible()
    terminal.wait_for("Do you want to proceed?")
    terminal.press("Enter")
    desk.expect_state("Working")
    expect(desk.pane.locator(".agent-request")).to_have_count(0)
    until(lambda: desk.has_file("slow"))
    (desk.client.workspace / "slow").unlink()
    expect(desk.pane.locator(".shell-command")).to_have_text("touch escaped")
    terminal.wait_for("touch escaped")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    expect(desk.page).to_have_title("rabisite")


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
    desk.pane.locator(".plan-lines").get_by_text("1. Dig __here__").click()
    desk.pane.get_by_label("Note on line 2").fill("Not here.")
    desk.press("Send back")
    desk.hears("On line 2 of the plan:\\n> 1. Dig __here__\\nNot here.")
    expect(desk.pane.locator(".plan-lines")).to_contain_text("1. Water")
    desk.press("Accept")
    desk.hears("approved your plan")
    desk.expect_state("Your turn")
    desk.terminal.wait_for("plan mode on", is_shown=False)


def test_claude_code_shows_its_to_dos_and_hears_each_reply_once_over_a_half_typed_line(desk_of):
    desk = desk_of(Claude)
    SETTINGS.switch_todos_on(desk.client.home / ".claude")
    terminal = desk.open()
    tasks = [OwnTool("TaskCreate", {"subject": each, "description": each}) for each in ("Dig", "Plant")]
    desk.prompt(
        "Make an orchard", *tasks, OwnTool("TaskUpdate", {"taskId": "1", "status": "completed"}), "Shall I plant?"
    )
    expect(desk.row.locator(".last-words")).to_contain_text("Shall I plant?")
    desk.expect_todos("Plant", "1/2")

    terminal.type("half a thought")
    released = threading.Event()
    desk.reply("Yes, 种吧 <now>.", held_until(released))
    desk.expect_state("Working")
    desk.reply("Withdrawn words.")
    desk.press("Withdraw")
    desk.reply("Then water.")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("It follows the turn that is running.")
    released.set()
    desk.hears("Then water.")
    desk.expect_state("Your turn")
    assert [desk.times_heard(each) for each in ("Yes, 种吧 <now>.", "Withdrawn words.", "Then water.")] == [1, 0, 1]
    assert "half a thought" in terminal.screen
    assert "hook" not in terminal.screen
    assert [each.partition("\n")[0] for each in users_words(desk)[-2:]] == ["Yes, 种吧 <now>.", "Then water."]

    desk.pane.locator("input[type=file]").set_input_files({"name": "a tree.png", "mimeType": "", "buffer": noise()})
    asked_before = len(desk.client.requests)

    def read_the_file():
        return OwnTool("Read", {"file_path": re.findall(r"/[\w/.-]+/1-a-tree\.png", desk.client.context)[-1]})

    desk.reply("Like this one.", read_the_file, "Seen.")
    expect(desk.row.locator(".last-words")).to_contain_text("Seen.")
    assert json.dumps(desk.client.requests[asked_before]).count('"type": "image"') == 1
    assert desk.times_heard("Like this one.") == 1
    desk.expect_state("Your turn")
    assert any(each.startswith("Like this one.") for each in desk.conversation(desk.listed()[0]["id"]))


def test_claude_code_is_steered_stopped_and_given_commands(desk_of):
    desk = desk_of(Claude)
    (commands := desk.client.workspace / ".claude" / "commands").mkdir(parents=True)
    (commands / "prune.md").write_text("Cut back the $ARGUMENTS.", encoding="utf-8")
    terminal = desk.open("--allowedTools=Bash")
    desk.prompt("Dig", while_there_is("first"), while_there_is("second"))
    until(lambda: desk.has_file("first"))
    desk.send_now("Not so deep.")
    (desk.client.workspace / "first").unlink()
    until(lambda: desk.has_file("second"))
    assert "The user sent a new message while you were working:\\nNot so deep." in desk.client.context

    desk.send_now("Never heard.")
    desk.reply("Nor this.")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("It follows the turn that is running.")
    desk.press("Stop")
    desk.expect_state("Your turn")
    expect(desk.pane.get_by_text("kept back")).to_have_count(2)
    (desk.client.workspace / "second").unlink()
    assert quiet(lambda: len(desk.client.requests), 2) == 2
    assert not desk.has_file("second-ended")

    never = threading.Event()
    desk.reply("/prune plum trees", held_until(never))
    desk.hears("Cut back the plum trees.")
    assert "Never heard." not in desk.client.context
    terminal.press("Escape")
    desk.expect_state("Your turn")
    never.set()
    expect(desk.pane.locator(".steering")).to_contain_text("until you have typed one there")
    desk.reply("After Esc.")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("Queued")
    desk.prompt("Go on", "Going on.", "Heard.")
    expect(desk.pane.locator(".prose").last).to_have_text("Heard.")
    desk.expect_state("Your turn")
    expect(desk.pane.locator(".doing")).to_have_count(0)  # Stop ended the command.
    assert users_words(desk)[-1].startswith("After Esc.")

    desk.reply("/compact")
    terminal.wait_for("Compacted")
    desk.expect_state("Your turn")
    desk.reply("After that.", *[Response({"error": {"type": "billing_error", "message": "No credit"}}, 402)] * 3)
    desk.expect_state("Turn failed")
    assert desk.times_heard("Not so deep.") == 0
    for left in (1, 0):  # Done would hide the two that Stop kept back.
        desk.pane.get_by_role("button", name="Withdraw").first.click()
        expect(desk.pane.get_by_text("kept back")).to_have_count(left)
    desk.press("Done")
    desk.page.get_by_role("link", name="Done 1").click()
    desk.expect_state("Done")


def test_a_request_is_answered_that_came_while_the_site_was_down_and_has_a_message_typed_over_it(desk_of, start_site):
    desk = desk_of(Claude)
    terminal = desk.open()
    released = threading.Event()
    desk.prompt("Go on", held_until(released, bash("touch restarted")))
    desk.expect_state("Working")
    desk.site.stop(kill=True)
    terminal.type("typed ahead")
    released.set()
    terminal.wait_for("Do you want to proceed?")
    desk.site = start_site("--port", desk.site.origin.rpartition(":")[2])
    desk.page.reload()
    expect(desk.pane.get_by_role("button", name="Allow", exact=True)).to_be_visible()
    terminal.press("Enter")
    terminal.wait_for("Send or clear your message", is_shown=False)
    quiet(desk.listed)
    desk.press("Allow")
    until(lambda: desk.has_file("restarted"))
    desk.expect_state("Your turn")
    assert desk.times_heard("typed ahead") == 1


def test_no_reply_crosses_a_clear_and_a_session_is_followed_to_a_renamed_folder(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open_after_a_turn()
    released = threading.Event()
    desk.reply("To the old one.", held_until(released))
    desk.hears("To the old one.")
    [first] = desk.listed()
    desk.reply("Queued for the old one.")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("It follows the turn that is running.")
    terminal.enter("/clear")
    released.set()
    expect(desk.row.locator(".name")).to_have_text("New session")
    desk.reply("To the new one.")
    desk.hears("To the new one.")
    assert "the old one." not in desk.client.context
    desk.expect_state("Your turn")
    terminal.kill()
    expect(desk.row).to_have_count(0, timeout=15_000)
    expect(desk.page.get_by_role("link", name="Ended 1")).to_be_visible()  # The other still needs the user.
    old_row = desk.page.locator(f"li[data-key='session:{first['id']}']")
    pane = pane_of(old_row)
    expect(pane.locator(".presence")).to_have_text(old_row.locator(".presence").text_content())
    expect(pane.locator(".resume")).to_contain_text(f"claude --resume {first['id']}")
    expect(pane.locator(".outgoing", has_text="Queued for")).to_contain_text("The session ended before")

    desk.client.workspace = desk.client.workspace.rename(desk.client.home / "grove")
    trusted = desk.client.home / ".claude.json"
    trusted.write_text(trusted.read_text("utf-8").replace("/orchard", "/grove"), "utf-8")
    desk.open("--resume", first["id"])
    expect(desk.row.locator(".place")).to_contain_text("grove")
    desk.prompt("Back again")
    desk.hears("Back again")
    assert desk.times_heard("Queued for the old one.") == 0


def test_a_subagent_is_answered_beside_its_dialog_and_a_branch_keeps_the_plan(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open("--allowedTools=mcp__rabisite")
    left = [bash("touch typed"), bash("touch denied"), bash("echo once >> allowed")]

    def whoever_asks():
        is_helper = "Helper's job" in json.dumps(desk.client.requests[-1]["messages"][0])
        return left.pop() if is_helper and left else "Done."

    plan = Call("create_plan", {"title": "Export", "goal": "Faster", "steps": ["Measure", "Fix"]})
    helper = OwnTool("Agent", {"description": "Help", "prompt": "Helper's job"})
    desk.prompt("Delegate it", plan, helper, *[whoever_asks] * 9)
    terminal.wait_for("Do you want to proceed?")
    desk.press("Allow")
    expect(desk.pane.locator(".shell-command")).to_have_text("touch denied")
    desk.pane.get_by_label("Reason for denying").fill("Not that one.")
    desk.press("Deny")
    expect(desk.pane.locator(".shell-command")).to_have_text("touch typed")
    assert "Not that one." in desk.client.context
    terminal.wait_for("touch typed")
    until(lambda: desk.has_file("typed") or terminal.press("Enter"))  # A dialog takes no key in its first moment.
    desk.expect_state("Your turn")
    assert (desk.client.workspace / "allowed").read_text("utf-8") == "once\n"
    assert not desk.has_file("denied")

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


def test_with_rabisite_deleted_it_prints_no_notice(desk_of):
    desk = desk_of(Claude)
    for name in ("settings.json", "skills/rabisite/hooks/settings.js"):
        file = desk.client.home / ".claude" / name
        file.write_text(file.read_text("utf-8").replace("/bin/rabisite", "/gone/rabisite"), "utf-8")
        assert "/gone/" in file.read_text("utf-8")
    terminal = desk.open()
    desk.prompt("Look around", bash("ls"), "All seen.")
    terminal.wait_for("All seen.")
    desk.prompt("Once more", "Seen again.")
    terminal.wait_for("Seen again.")
    assert desk.times_heard("/gone/") == 0
    assert "hook" not in terminal.screen.lower()
