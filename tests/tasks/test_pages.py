"""The form and the pages of tasks, in a browser."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.waiting import until

pytestmark = [pytest.mark.served, pytest.mark.browser]


def assert_fits_and_is_accessible(page):
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    violations = Axe().run(page).response["violations"]
    assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []


def test_the_form_keeps_its_draft_until_the_task_exists(desk, agent, checkout, new_page):
    page = new_page(desk.site.new_link(), 320)
    page.get_by_role("link", name="New task").click()
    page.get_by_label("What is to be done?").fill("Prune <b>\ndo: write cut 1\ndo: finish")
    page.get_by_label("Repository", exact=True).fill("/no/such/folder")
    page.reload()
    page.get_by_role("link", name="New task").click()
    expect(page.get_by_label("Repository", exact=True)).to_have_value("/no/such/folder")
    page.get_by_label("In a worktree of its own").check()
    page.get_by_role("button", name="Keep for later").click()
    expect(page.get_by_text("The folder does not exist.")).to_be_visible()
    assert_fits_and_is_accessible(page)
    checkout.git("branch", "release")
    page.get_by_label("Repository", exact=True).fill(str(checkout.path))
    page.keyboard.press("Tab")
    page.get_by_label("Base branch").select_option("release")
    page.get_by_label("Set-up command").fill("git status")
    page.reload()
    page.get_by_role("link", name="New task").click()
    expect(page.get_by_label("Set-up command")).to_have_value("git status")
    expect(page.locator("[name=reading]")).to_have_count(0)
    assert_fits_and_is_accessible(page)
    with page.expect_event("load"):  # A live update may show the task before the page is loaded anew.
        page.get_by_role("button", name="Keep for later").click()

    expect(page.locator("li.session", has_text="Prune <b>")).to_contain_text("Not started")
    pane = page.locator("#pane")
    expect(pane.locator(".task-terms")).to_contain_text("do: write cut 1")
    expect(pane.locator(".chip")).to_have_text("Base branch release")
    assert_fits_and_is_accessible(page)
    pane.get_by_role("button", name="Add to the queue").click()
    pane.get_by_role("link", name="Review and merge").click()
    page.wait_for_url("**/task/?*")
    assert_fits_and_is_accessible(page)
    page.get_by_text("Discard", exact=True).click()
    page.get_by_role("button", name="Discard this work").click()
    expect(page.locator(".stage")).to_have_text("Discarded")
    page.goto(f"{desk.site.origin}/task/new/")
    expect(page.get_by_label("What is to be done?")).to_have_value("")
    assert len(agent.heard("Prune <b>")) == 1


def test_a_review_takes_line_notes_keeps_the_message_and_merges_only_what_it_shows(desk, agent, checkout, new_page):
    task = desk.new("Review me\ndo: write notes.md First\ndo: finish", worktree="on")
    page = new_page(desk.site.new_link(), 1280)
    page.locator("li.session", has_text="Review me").click()
    page.locator("#pane").get_by_role("link", name="Review and merge").click()
    page.get_by_label("Commit message").fill("My own words")
    assert_fits_and_is_accessible(page)
    page.locator("#result .code-line", has_text="First").get_by_role("button").click()
    page.locator(".line-note textarea").fill("Not this.")
    page.get_by_label("Note to the agent").fill("do: write notes.md Second")
    page.get_by_role("button", name="Send").click()
    [heard] = until(lambda: agent.heard("Not this."))
    assert "notes.md:1" in heard["prompt"]
    until(lambda: "Second" in desk.page(task).text("#result") and desk.page(task).all("#merge"))
    expect(page.locator("#outdated")).to_be_visible()
    expect(page.locator("#result")).to_contain_text("First")

    page.get_by_role("button", name="Merge into trunk").click()
    expect(page.locator("#since")).to_contain_text("Second")
    assert checkout.read("notes.md") == "# Notes\n"
    expect(page.get_by_label("Commit message")).to_have_value("My own words")
    page.get_by_role("button", name="Merge into trunk").click()
    expect(page.locator(".stage")).to_have_text("Merged")
    assert checkout.git("log", "-1", "--format=%s") == b"My own words\n"


def test_stop_takes_the_first_click_after_a_reply(desk, agent, new_page):
    session_id = desk.new("Chat")["sessionId"]
    page = new_page(desk.site.new_link())
    row = page.locator(f"[data-key='session:{session_id}']")
    expect(row.locator(".head .presence")).to_have_text("Your turn")
    row.click()
    pane = page.locator("#pane")
    pane.get_by_role("textbox", name="Reply").fill("do: ask make")
    pane.get_by_role("button", name="Send", exact=True).click()
    expect(pane.locator("[data-name=command]")).to_have_text("make")
    expect(pane.locator(".outgoing")).to_contain_text("Delivered")
    pane.get_by_role("button", name="Stop", exact=True).click()
    assert until(lambda: agent.notes("answer"))[0]["answer"] == "cancelled"
