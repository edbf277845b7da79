"""Recaps on the real host."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import databases
from tests.support.commands import run_command
from tests.support.dsh_calls import QUESTION
from tests.support.model import Call
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response

pytestmark = pytest.mark.dsh

PAGES = "SELECT 1 FROM recap_page WHERE session_id = ?"
ABSENCES = "SELECT 1 FROM recap_absence WHERE session_id = ?"
RECAP = "You are fixing the export. Next, run the tests."


def asked_for_recaps(model):
    return [each for each in model.asides if "Write their recap" in each.system]


def last_window(model):
    return json.loads(asked_for_recaps(model)[-1].said.split("\n")[0])


@pytest.fixture(autouse=True)
def _recapping(request):
    if "pair" in request.fixturenames:
        request.getfixturevalue("pair").model.aside = lambda asked: f"<think>Hm.</think>{RECAP}"


@pytest.mark.browser
def test_three_turns_leave_return_and_the_card_is_there(pair, open_host):
    pair.site.set("recap", recap_idle_ms=1000)
    its = pair.dsh.session("Export work")
    pair.dsh.session("Other work")
    page = open_host(pair.dsh, "Export work")
    for text in ("Fix the export.", "Add a test."):
        pair.dsh.turn(its, text)
    page.wait_for_timeout(2500)
    assert asked_for_recaps(pair.model) == []  # The user is looking.
    messages = len(pair.dsh.events(its, "user/message"))
    page.get_by_role("treeitem").get_by_text("Other work").click()
    page.wait_for_timeout(4000)
    assert asked_for_recaps(pair.model) == []  # They are only in another session.
    card = page.locator(".rabisite-recap")
    expect(card).to_have_count(0)
    page.get_by_text("Plugins", exact=True).click()
    until(lambda: page.wait_for_timeout(50) or (pair.dsh.board("recaps").get(its) or {}).get("kind") == "recap")
    page.get_by_role("treeitem").get_by_text("Export work").click()
    expect(card.locator("p")).to_have_text(RECAP)
    expect(card.get_by_role("link")).to_have_attribute("href", f"{pair.site.origin}/settings/#section-recap")
    assert (len(asked_for_recaps(pair.model)), len(pair.dsh.events(its, "user/message"))) == (1, messages)
    pair.dsh.turn(its, "Thanks.")
    expect(card).to_have_count(0)
    pair.site.set("recap", recap_idle_ms="")


@pytest.mark.browser
def test_the_menu_asks_for_one_and_dismissing_or_switching_hides_it(pair, open_host):
    its = pair.dsh.session("By menu")
    pair.dsh.session("Elsewhere")
    page = open_host(pair.dsh, "By menu")
    card = page.locator(".rabisite-recap")
    for hide in (card.get_by_role("button", name="Dismiss"), page.get_by_role("treeitem").get_by_text("Elsewhere")):
        ask_from_the_menu(page)
        expect(page.locator(".rabisite-recap[data-kind=recap] p")).to_have_text(RECAP)
        hide.click()
        expect(card).to_have_count(0)
        until(lambda: page.wait_for_timeout(50) or not pair.dsh.board("recaps")[its])


def ask_from_the_menu(page):
    page.locator("[contenteditable=true], textarea").last.click()
    page.keyboard.type("/recap")
    page.get_by_text("The task, the progress and the next action").click()


@pytest.mark.browser
def test_a_refusal_goes_a_dismissed_digest_comes_again_and_the_tab_does_not_repeat_it(pair, open_host):
    pair.plan(its := pair.unbound_session("Refused"))
    page = open_host(pair.dsh, "Refused")
    card, tab = page.locator(".rabisite-recap"), page.frame_locator("iframe[src*='/panel/']")
    pair.model.play(pair.model.hold)
    pair.dsh.prompt(its, "Take your time.")
    expect(tab.locator(".presence")).to_have_text("Working")
    ask_from_the_menu(page)
    expect(card).to_contain_text("middle of a turn")
    pair.model.released.set()
    expect(card).to_have_count(0)
    pair.model.aside = lambda asked: Response({"error": {"message": "No credit left"}}, 402)
    for _ in range(2):
        ask_from_the_menu(page)
        expect(card).to_contain_text("Digest, not written by a model")
        expect(tab.locator(".recap[data-kind=digest]")).to_be_attached()
        expect(tab.locator(".recap")).to_be_hidden()
        card.get_by_role("button", name="Dismiss").click()
        expect(card).to_have_count(0)


@pytest.mark.browser
def test_coming_back_to_an_open_question_shows_a_card_until_it_is_answered(pair, open_host):
    its = pair.dsh.session("Will ask")
    pair.dsh.session("Meanwhile")
    page = open_host(pair.dsh, "Will ask")
    until(lambda: page.wait_for_timeout(50) or databases.sql(pair.data, PAGES, its))
    page.get_by_role("treeitem").get_by_text("Meanwhile").click()
    until(lambda: page.wait_for_timeout(50) or databases.sql(pair.data, ABSENCES, its))
    pair.model.play(QUESTION, pair.model.hold)
    pair.dsh.prompt(its, "Choose the fruit with me.")
    expect(page.locator(".rabisite-counted")).to_have_text("1")
    page.get_by_role("treeitem").get_by_text("Will ask").click()
    card = page.locator(".rabisite-recap:visible")
    expect(card).to_contain_text("Choose the fruit with me.")
    expect(card).to_contain_text("The agent waits for your answer.")
    page.get_by_placeholder("In your own words").fill("Quinces")
    page.keyboard.press("Enter")
    until(lambda: page.wait_for_timeout(50) or not pair.dsh.board("recaps")[its])


def test_the_window_has_the_summary_and_the_users_own_goal_but_no_tool_result(pair):
    its = pair.dsh.session("Windowed")
    pair.dsh.turn(its, "An old request. " * 400)
    pair.model.script = lambda asked: "The story so far."
    pair.dsh.rpc("commands/execute", agentId=its, line="/compact", submittedAttachments=[])
    pair.model.play(Call("bash", {"command": "echo $((6*7))RESULT", "description": "Count"}))
    pair.dsh.turn(its, "修复导出。")
    source = {"type": "plan", "planName": "Export", "planId": "p"}
    pair.threads(action="send", threadId=its, cwd=str(pair.dsh.workspace), prompt="Go on.", messageSource=source)
    until(lambda: len(pair.dsh.events(its, "turn/end")) == 4)
    pair.site.set("recap", recap_recent_messages=4)
    assert run_command(pair.data, "recap", its).stdout == f"{RECAP}\n"
    pair.site.set("recap", recap_recent_messages="")
    window = last_window(pair.model)
    assert (window["historySummary"], window["goal"]) == ("The story so far.", "修复导出。")
    assert [(each["role"], each["text"][:12]) for each in window["recent"]] == [
        ("user", "修复导出。"),
        ("assistant", "[tool: bash]"),
        ("assistant", "Done."),
        ("automatic", "Go on."),
        ("assistant", "Done."),
    ]


def test_a_5_mb_message_and_a_rate_limit_each_give_a_clear_result(pair):
    its = pair.dsh.session("Huge")
    pair.model.script = lambda asked: "Fine."
    pair.dsh.turn(its, f"Start {'🎉' * 1_300_000} end.")
    assert run_command(pair.data, "recap", its).returncode == 0
    window = asked_for_recaps(pair.model)[-1].said.split("\n")[0]
    goal = json.loads(window)["goal"]
    assert (len(window.encode()) <= 24_000, "\ufffd" in window, goal[:7], goal[-6:]) == (
        True,
        False,
        "Start 🎉",
        "🎉 end.",
    )
    pair.model.aside = lambda asked: Response({"error": {"message": "Slow down."}}, 429)
    failed = run_command(pair.data, "recap", its)
    assert (failed.returncode, RECAP in failed.stdout, "limiting requests" in failed.stdout) == (1, True, True)
    assert quiet(lambda: len(asked_for_recaps(pair.model))) == 2


def test_the_host_command_answers_in_plain_text_while_it_is_on(pair):
    def offered():
        return "recap" in [each["name"] for each in pair.dsh.rpc("commands/list", agentId=its)]

    its = pair.dsh.session("Headless")
    pair.site.set("recap", recap_host_command="on")
    until(offered)
    pair.dsh.rpc("commands/execute", agentId=its, line="/recap", submittedAttachments=[])
    assert pair.dsh.events(its, "command/done")[-1]["text"] == RECAP
    pair.site.set("recap", recap_host_command="off")
    until(lambda: not offered())


def test_a_session_that_is_older_than_the_bridge_gets_one_without_being_loaded(own):
    its = own.dsh.start().session("Old")
    own.dsh.turn(its, "The last request.")
    own.dsh.stop()
    own.start()
    own.model.aside = lambda asked: RECAP
    assert run_command(own.data, "recap", its).stdout == f"{RECAP}\n"
    assert (last_window(own.model)["goal"], len(last_window(own.model)["recent"])) == ("The last request.", 4)


def test_the_command_works_in_another_profile_and_says_when_the_site_is_down(own):
    flags = ["install-bridge", "--dsh-home", own.dsh.home, "--profile", "other"]
    assert "has no profile 'other'" in run_command(own.data, *flags).stderr
    manifest = own.dsh.home / "profiles/other/package.json"
    manifest.parent.mkdir(parents=True)
    bundles = ["@deepseek-ai/dsh-base", "@deepseek-ai/dsh-web-app"]
    original = {"name": "other", "dependencies": {}, "dsh": {"profile": {"bundles": bundles}}}
    manifest.write_text(json.dumps(original), encoding="utf-8")
    run_command(own.data, *flags).check_returncode()
    own.dsh.profile = "other"
    its = own.dsh.start().session("Elsewhere")
    own.dsh.turn(its, "The last request.")

    def recap():
        own.dsh.rpc("commands/execute", agentId=its, line="/recap", submittedAttachments=[])
        return own.dsh.events(its, "command/done")[-1]["text"]

    assert recap().startswith("rabisite is not running.")
    own.start_site()
    answers = [("", "length"), RECAP]  # The first uses its budget up, so it is asked again with more.
    own.model.aside = lambda asked: answers.pop(0)
    assert recap() == RECAP
    assert last_window(own.model)["goal"] == "The last request."
    assert own.site.http.post("/agent/recap", json={}).status_code == 403
    run_command(own.data, *flags, "--remove").check_returncode()
    assert json.loads(manifest.read_bytes()) == original
