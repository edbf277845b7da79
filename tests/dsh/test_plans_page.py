"""Getting to a plan in the real host: the requests that wait, "Rabi plans", and back to the current plan."""

import pytest
from playwright.sync_api import expect

from tests.support import shapes
from tests.support.dsh_calls import QUESTION
from tests.support.dsh_page import FRAME, entry, select

pytestmark = [pytest.mark.dsh, pytest.mark.browser]


def open_plans(page):
    page.get_by_role("button", name="Rabi plans").first.click()
    plans = page.frame_locator("iframe[title='Rabi plans']")
    # Until the host has greeted the frame, a row opens inside it. The greeting also sets the theme.
    expect(plans.locator("h1")).to_be_visible()
    for theme in ("dark", "light"):
        page.emulate_media(color_scheme=theme)
        expect(plans.locator("html")).to_have_attribute("data-theme", theme)
    return plans


def finished(pair, its, title):
    plan_id = pair.plan(its, title=title)
    pair.agent.patch(plan_id, status="completed")


def test_a_request_in_the_background_is_counted_listed_and_opened(pair, open_host):
    gated, asking = pair.unbound_session("Gated"), pair.unbound_session("Asking")
    pair.unbound_session("In front")
    page = open_host(pair.dsh, "In front")
    count, tab = page.locator(".rabisite-counted"), page.frame_locator(FRAME)
    expect(count).to_have_text("")
    pair.dsh.turn(gated, "This leaves the host's own dot on the row.")
    pair.plan(gated, gated=True, title="Drop the table")
    pair.model.play(QUESTION)
    pair.dsh.prompt(asking, "Ask me.")
    expect(count).to_have_text("2")
    open_plans(page)
    waiting = page.get_by_role("region", name="Waiting for you")
    expect(waiting.get_by_role("button", name="Asking")).to_contain_text("The agent has a question")
    waiting.get_by_role("button", name="Drop the table").click()
    tab.get_by_role("button", name="Approve").click()
    expect(count).to_have_text("1")
    pair.dsh.call("session/cancel", sessionId=asking)
    expect(count).to_have_text("")


def test_a_row_opens_that_very_plan_also_in_a_closed_tab_and_leaving_brings_the_current_one_back(pair, open_host):
    its = pair.unbound_session("Two plans")
    pair.unbound_session("Away")
    finished(pair, its, "Old plan")
    pair.plan(its, title="New plan")
    page = open_host(pair.dsh, "Away")
    tab = page.frame_locator(FRAME)
    expect(page.get_by_role("treeitem", name="Two plans").get_by_role("img", name="Executing")).to_be_visible()
    select(page, "Two plans")
    expect(tab.locator("h1")).to_have_text("New plan")
    page.get_by_role("tab", name="Plan").get_by_role("button").click()
    open_plans(page).get_by_text("Old plan").click()
    expect(tab.locator("h1")).to_have_text("Old plan")
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Two plans")
    entry(page).click()
    for _ in range(2):
        expect(tab.locator("h1")).to_have_text("New plan")
        tab.get_by_text("Other plans of this session").click()
        tab.get_by_text("Old plan").click()
        expect(tab.locator("html[data-host-draws-recaps] h1")).to_have_text("Old plan")
        select(page, "Away")
        select(page, "Two plans")
    expect(tab.locator("h1")).to_have_text("New plan")


def test_an_old_plan_gives_way_when_the_current_one_asks(pair, open_host):
    its = pair.unbound_session("Looks back")
    finished(pair, its, "Done before")
    plan_id = pair.plan(its, title="Under way")
    tab = open_host(pair.dsh, "Looks back").frame_locator(FRAME)

    def open_the_old_one():
        tab.get_by_text("Other plans of this session").click()
        tab.get_by_text("Done before").click()
        expect(tab.locator("h1")).to_have_text("Done before")

    open_the_old_one()
    pair.agent.patch(plan_id, steps=shapes.steps(approvalRequest=shapes.REQUEST))
    expect(tab.locator("h1")).to_have_text("Under way")
    open_the_old_one()
    expect(tab.locator("#asking-elsewhere a")).to_have_text("Under way")
    tab.locator("#asking-elsewhere a").click()
    tab.get_by_role("button", name="Approve").click()
    expect(tab.locator(".delivery")).to_have_text("Delivered")


def test_an_archived_sessions_plan_opens_in_the_page_and_every_workspace_can_be_reached(pair, open_host, tmp_path):
    pair.plan(archived := pair.unbound_session("Archived"), title="Left behind")
    pair.dsh.call("workspace/archiveSession", sessionId=archived)
    (other := tmp_path / "elsewhere").mkdir()
    place = pair.dsh.call("workspace/create", path=str(other))["workspace"]["workspaceId"]
    far = pair.dsh.call("session/create", workspaceId=place)["sessionId"]
    pair.dsh.turn(far, "Hello.")
    pair.agent.create(taskBinding=shapes.binding(far, str(other)), title="Far away")
    pair.unbound_session("Nearby")
    page = open_host(pair.dsh, "Nearby")
    plans = open_plans(page)
    plans.get_by_text("Left behind").click()
    expect(plans.locator("h1")).to_have_text("Left behind")
    page.get_by_role("button", name="← Rabi plans").click()
    plans.get_by_role("link", name="Workspaces").click()
    plans.get_by_text("elsewhere", exact=True).click()
    expect(plans.get_by_text("Far away")).to_be_visible()
