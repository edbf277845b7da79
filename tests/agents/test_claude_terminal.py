"""The real Claude Code in a real terminal, on a scripted model, driven from the home page in a browser."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support.clients import Claude, OwnTool
from tests.support.desk import CLAUDE_QUESTION, bash, held_until
from tests.support.model import Call
from tests.support.waiting import until
from tests.support.wire_server import Response

pytestmark = [pytest.mark.clients, pytest.mark.browser]


def test_claude_codes_commands_are_allowed_denied_and_always_allowed(desk_of):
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


def test_claude_codes_question_is_answered(desk_of):
    desk = desk_of(Claude)
    desk.open()
    desk.prompt("Ask me", CLAUDE_QUESTION)
    desk.row.get_by_label("Plums").check()
    desk.press("Send answer")
    desk.hears('\\"Which fruit?\\"=\\"Plums\\"')
    desk.expect_state("Your turn")
    expect(desk.row.get_by_text("did not count")).to_have_count(0)


def test_a_request_that_claude_codes_terminal_answers_first_leaves_the_page(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open()
    desk.prompt("Take a while", bash("touch slow; while [ -e slow ]; do sleep 0.1; done"), bash("touch escaped"))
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


def test_claude_code_shows_its_to_dos_and_hears_each_reply_once_over_a_half_typed_line(desk_of):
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


def test_claude_code_takes_another_reply_after_esc_in_a_turn_that_a_reply_began(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open_after_a_turn()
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


def test_a_request_of_claude_codes_outlasts_a_kill_of_the_site(desk_of, start_site):
    desk = desk_of(Claude)
    terminal = desk.open_after_a_turn()
    desk.prompt("Go on", bash("touch restarted"))
    desk.expect_state("Blocked on you")
    desk.site.stop(kill=True)
    terminal.wait_for("Do you want to proceed?")
    desk.site = start_site("--port", desk.site.origin.rpartition(":")[2])
    desk.page.reload()
    desk.press("Allow")
    until(lambda: desk.has_file("restarted"))
    desk.expect_state("Your turn")


def test_a_reply_after_clear_goes_to_the_new_session_and_both_end_with_the_terminal(desk_of):
    desk = desk_of(Claude)
    terminal = desk.open_after_a_turn()
    desk.reply("To the old one.", "Heard.")
    expect(desk.row.locator(".last-words")).to_contain_text("Heard.")
    desk.expect_state("Your turn")
    [first] = desk.listed()
    terminal.enter("/clear")
    expect(desk.row.locator(".name")).to_have_text("New session")
    desk.reply("To the new one.")
    desk.hears("To the new one.")
    assert "To the old one." not in desk.client.context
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


def test_with_rabisite_deleted_it_prints_no_notice(desk_of):
    desk = desk_of(Claude)
    settings = desk.client.home / ".claude" / "settings.json"
    settings.write_text(settings.read_text("utf-8").replace("/rabisite hook", "/gone/rabisite hook"), "utf-8")
    assert "/gone/" in settings.read_text("utf-8")
    terminal = desk.open()
    desk.prompt("Look around", bash("ls"), "All seen.")
    terminal.wait_for("All seen.")
    desk.prompt("Once more", "Seen again.")
    terminal.wait_for("Seen again.")
    assert desk.times_heard("/gone/") == 0
    assert "hook" not in terminal.screen.lower()
