"""Editing a plan in a narrow panel, while its agent works on."""

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.feedback import Plan
from tests.support.hooked import Hooked

pytestmark = pytest.mark.browser


def test_an_edit_outlives_a_live_update_and_a_reload_and_reaches_the_agent_once(builtin, tmp_path, new_page):
    its = Hooked(builtin, tmp_path, tmp_path)
    its.hook("SessionStart")
    with Agent(builtin.origin, "default") as agent:
        plan_id = agent.create(taskBinding={"sessionId": its.id})
        page = new_page(f"{builtin.origin}/panel/?sessionId={its.id}&embed=1", 320)
        page.get_by_role("button", name="Edit").click()
        page.get_by_role("button", name="Add a step").click()
        page.keyboard.type("Back it up")
        steps = page.locator(".editor ol > li")
        steps.last.get_by_label("Ask me first").check()
        steps.last.get_by_label("Move up").click()
        agent.patch(plan_id, title="The agent's title")
        expect(page).to_have_title("The agent's title · rabisite")
        expect(steps.nth(2).get_by_label("Step")).to_have_value("Back it up")
        page.reload()
        expect(steps.nth(2).get_by_label("Step")).to_have_value("Back it up")
        expect(steps.nth(2).get_by_label("Ask me first")).to_be_checked()
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        violations = Axe().run(page).response["violations"]
        assert [each["id"] for each in violations if each["impact"] in ("serious", "critical")] == []
        page.get_by_role("button", name="Save").click()
        expect(page.locator(".step-title").nth(2)).to_have_text("Back it up")
        expect(page.get_by_role("heading", level=1)).to_have_text("The agent's title")
        expect(page.locator("#edited")).not_to_contain_text("not been told")
        heard = its.hook("UserPromptSubmit", prompt="Go on.")
        assert heard.count("I edited the plan") == 1
        assert "Wait for my approval before you work on step 3, “Back it up”." in heard
        page.reload()
        page.get_by_role("button", name="Undo").click()
        expect(page.locator(".step-title")).to_have_count(3)
        expect(page.locator(".editor")).to_have_count(0)


@pytest.fixture
def plan(builtin):
    with Agent(builtin.origin) as agent:
        yield Plan(builtin, agent)


def open_editor(plan, new_page):
    page = new_page(f"{plan.site.origin}/panel/?sessionId={plan.session_id}&embed=1", 360)
    page.get_by_role("button", name="Edit").click()
    return page, page.locator(".editor ol > li").nth(1)


def test_the_first_approve_after_ones_own_rewording_counts(plan, new_page):
    plan.ask_approval()
    page, step = open_editor(plan, new_page)
    step.get_by_label("Step").fill("Drop only tmp_coupons")
    expect(page.get_by_role("button", name="Approve")).to_be_hidden()
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#ask")).to_contain_text("Drop only tmp_coupons")
    expect(page.locator(".editor")).to_have_count(0)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#ask h2")).to_have_text("Approved")


def test_it_does_not_count_where_the_agent_has_changed_the_request_too(plan, new_page):
    plan.ask_approval()
    page, step = open_editor(plan, new_page)
    step.get_by_label("Step").fill("Drop only tmp_coupons")
    plan.ask_approval(request="And the backups.")
    page.get_by_role("button", name="Save").click()
    expect(page.locator("#ask")).to_contain_text("Drop only tmp_coupons")
    expect(page.locator(".editor")).to_have_count(0)
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#notice-answer")).to_contain_text("And the backups.")


def test_the_editor_shows_where_the_agent_is_and_its_draft_outlives_the_plan(plan, new_page):
    page, step = open_editor(plan, new_page)
    expect(step.locator(".live")).to_have_text("The agent is at this step.")
    step.get_by_label("Step").fill("Do it gently")
    plan.edit(completedAt="now")
    expect(step.locator(".live")).to_have_text("It has been finished meanwhile.")
    plan.edit(completedAt="now", status="completed")
    plan.agent.create(plan.session_id, title="The next one")
    expect(page.locator("#directory")).to_contain_text("The next one")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("The next one")
    expect(page.locator(".lost-draft textarea")).to_have_value("Do it gently")
    page.locator(".lost-draft a").click()
    expect(step.get_by_label("Step")).to_have_value("Do it gently")
    expect(page.locator(".lost-draft")).to_have_count(0)
