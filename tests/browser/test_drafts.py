"""A draft keeps every field, and never swaps a choice that is gone for another."""

import pytest
from playwright.sync_api import expect

from tests.support.agent import Agent
from tests.support.bridge import report
from tests.support.tasks import StandInAgent, TaskDesk
from tests.support.waiting import until

pytestmark = pytest.mark.browser

IS_VALID = "form => form.checkValidity()"


def test_a_new_task_keeps_its_choices_until_it_is_saved(site_for, new_page, tmp_path):
    site, command = site_for("drafts"), StandInAgent(tmp_path).command()
    site.set("tasks", acp_agents=f"First: {command}\nSecond: {command}")
    TaskDesk(site, tmp_path).new("Prune", agent="first", when="later")
    page = new_page(site.new_link())
    page.wait_for_url(f"{site.origin}/")
    page.goto(f"{site.origin}/task/new/")
    form, agent = page.locator("#task-form[data-js-restored]"), page.get_by_label("Agent")
    worktree, awaited = form.locator("[name=worktree]"), form.get_by_label("Prune")

    def expect_choices(agent_name):
        expect(worktree).to_be_checked()
        expect(awaited).to_be_checked()
        expect(agent.locator(":checked")).to_have_text(agent_name)

    worktree.check()
    agent.select_option(label="Second")
    form.get_by_text("Wait for other plans").click()
    awaited.check()
    page.reload()
    expect_choices("Second")

    form.locator("[name=text]").fill("Graft")
    form.get_by_role("button", name="Keep for later").click()
    expect(form).to_contain_text("not a git repository")
    expect_choices("Second")

    site.set("tasks", acp_agents=f"First: {command}")
    page.reload()
    expect_choices("Second (no longer on offer)")
    assert not form.evaluate(IS_VALID)

    agent.select_option(label="First")
    worktree.uncheck()
    form.get_by_role("button", name="Keep for later").click()
    page.wait_for_url("**/?roleId=default&planId=task-*")
    assert page.evaluate("localStorage['rabisite:new-task']") is None


def test_a_comment_keeps_its_addressee(bridged, bridge, new_page):
    bridge(report("original"), report("one", forkedFrom="original"), report("two", forkedFrom="original"))
    with Agent(bridged.origin) as agent:
        agent.create("original")
    until(lambda: bridged.panel("one").all("#feedback [name=to]"))
    page = new_page(f"{bridged.origin}/panel/?sessionId=one")
    form = page.locator("#feedback form[data-js-restored]")
    form.locator("[name=to]").select_option("original")
    page.reload()
    expect(form.locator("[name=to]")).to_have_value("original")

    form.locator("[name=to]").select_option("one")
    form.locator("textarea").fill("For the first branch")
    page.goto(f"{bridged.origin}/panel/?sessionId=two")
    expect(form.locator("textarea")).to_have_value("For the first branch")
    expect(form.locator("[name=to]")).to_have_value("")
    assert not form.evaluate(IS_VALID)
