"""The real Codex in a real terminal, on a scripted model, driven from the home page in a browser."""

import threading

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.clients import Codex, OwnTool
from tests.support.desk import CODEX_QUESTION, escalated, held_until
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response

pytestmark = [pytest.mark.clients, pytest.mark.browser]

ASIDE = OwnTool("request_user_input_async", {"questions": [{"title": "Which fruit?", "options": ["Pears", "Plums"]}]})


def is_running(*words):
    return any(each.info["cmdline"] == list(words) for each in psutil.process_iter(["cmdline"]))


def test_codexs_requests_are_answered_through_its_shared_server(desk_of):
    desk = desk_of(Codex)
    desk.client.configure("tools.update_plan.enabled = true")
    terminal = desk.open(is_shared=True)
    steps = OwnTool(
        "update_plan", {"plan": [{"step": "Dig", "status": "completed"}, {"step": "Plant", "status": "pending"}]}
    )
    patch = "*** Begin Patch\n*** Add File: .git/patched\n+a line\n*** End Patch"
    calls = (
        escalated("touch allowed"),
        escalated("touch denied"),
        OwnTool("apply_patch", patch),
        escalated("touch typed"),
    )
    desk.prompt("Fill the orchard", steps, *calls, "Filled.")
    expect(desk.pane.locator(".shell-command")).to_contain_text("touch allowed")
    expect(desk.pane.get_by_role("button", name="Always allow")).to_be_visible()
    terminal.wait_for("Would you like to run the following command?")
    desk.press("Allow")
    expect(desk.pane.locator(".shell-command")).to_contain_text("touch denied")
    desk.pane.get_by_label("Reason for denying").fill("Not that one.")
    desk.press("Deny")
    desk.hears("Not that one.")
    expect(desk.pane.locator("[data-name=file_path]")).to_contain_text("patched")
    expect(desk.pane.locator(".edited-file .code-line.added")).to_contain_text("a line")
    desk.press("Allow")
    expect(desk.pane.locator(".shell-command")).to_contain_text("touch typed")
    terminal.wait_for("$ touch typed")
    terminal.press("y")
    desk.expect_state("Your turn")
    assert [desk.has_file(each) for each in ("allowed", "denied", ".git/patched", "typed")] == [True, False, True, True]
    desk.expect_todos("Plant", "1/2")

    released = threading.Event()
    desk.prompt("Ask me", ASIDE, held_until(released))
    desk.pane.get_by_label("Plums").check()
    desk.press("Send answer")
    desk.expect_state("Working")
    assert [each["state"] for each in quiet(desk.listed, 2.5)] == ["working"]
    released.set()
    desk.hears('\\"answer\\": \\"Plums\\"')
    desk.expect_state("Your turn")
    desk.prompt("Once more", escalated("touch never"))
    desk.expect_state("Blocked on you")
    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)


def test_codex_is_woken_and_stopped_through_its_shared_server(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open_after_a_turn(is_shared=True)
    never = threading.Event()
    desk.reply("-Take your time.", OwnTool("exec_command", {"cmd": "sleep 4321"}), held_until(never))
    until(lambda: is_running("sleep", "4321"))
    desk.pane.get_by_role("textbox", name="Reply").fill("Pears only.")
    desk.press("Send now")
    desk.hears("Pears only.")
    desk.press("Stop")
    desk.expect_state("Your turn")
    until(lambda: not is_running("sleep", "4321"))
    never.set()
    desk.reply("After the stop.", Response({"error": {"message": "No credit"}}, 400))
    desk.expect_state("Turn failed")
    assert desk.times_heard("After the stop.") == 1
    desk.reply("Try again.", ASIDE, "Tell me.")
    terminal.wait_for("Tell me.")
    desk.pane.get_by_label("Pears").check()
    quiet(desk.listed)
    desk.press("Send answer")
    desk.hears('\\"answer\\": \\"Pears\\"')
    desk.expect_state("Your turn")
    terminal.enter("/clear")
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)


def test_codexs_question_and_plan_are_answered_and_its_session_ends_with_its_terminal(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open_after_a_turn(is_shared=True)
    terminal.enter("/plan")
    terminal.wait_for("Plan mode")
    proposals = [f"<proposed_plan>\n# Plan\n- {each}\n</proposed_plan>" for each in ("Dig", "Water")]
    desk.prompt("Plan it", CODEX_QUESTION, *proposals, "Under way.")
    desk.pane.get_by_label("Plums").check()
    desk.press("Send answer")
    expect(desk.pane.locator(".plan-lines")).to_contain_text("- Dig")
    assert '[\\"Plums\\"]' in desk.client.context
    desk.pane.get_by_label("Note to the agent").fill("Water first.")
    desk.press("Send back")
    expect(desk.pane.locator(".plan-lines")).to_contain_text("- Water")
    desk.press("Accept")
    expect(desk.row.locator(".last-words")).to_contain_text("Under way.")

    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)


def test_codex_without_its_server_keeps_its_dialog(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open()
    desk.prompt("Fill the orchard", escalated("touch slow; while [ -e slow ]; do sleep 0.1; done"), "Filled.")
    expect(desk.pane.locator(".agent-request")).to_contain_text("It waits for you in Codex. Answer it there.")
    expect(desk.pane.get_by_role("button", name="Allow")).to_have_count(0)
    terminal.wait_for("Would you like to run the following command?")
    terminal.press("y")
    desk.expect_state("Working")
    until(lambda: desk.has_file("slow"))
    (desk.client.workspace / "slow").unlink()
    desk.expect_state("Your turn")


def test_codex_without_its_server_is_still_woken_and_keeps_a_reply_after_esc(desk_of):
    desk = desk_of(Codex)
    terminal = desk.open_after_a_turn()
    never = threading.Event()
    desk.reply("Take your time.", held_until(never))
    desk.hears("Take your time.")
    terminal.press("Escape")
    desk.expect_state("Your turn")
    never.set()
    desk.reply("After Esc.")
    expect(desk.pane.locator(".outgoing").last).to_contain_text("when it next stops or is prompted")
    desk.prompt("Go on", "Back again.")
    desk.hears("After Esc.")
    assert desk.times_heard("After Esc.") == 1
    terminal.kill()
    expect(desk.page.locator("li.session")).to_have_count(0, timeout=15_000)
