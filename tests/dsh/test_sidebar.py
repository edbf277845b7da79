"""The host's own interface, in Chromium."""

import re

import pytest
from playwright.sync_api import expect

from tests.support.agent import unique
from tests.support.desk import pane_of
from tests.support.dsh_page import FRAME, entry, select
from tests.support.waiting import until

pytestmark = [pytest.mark.dsh, pytest.mark.browser]


def send(pair, its, text, **source):
    assert pair.threads(action="send", threadId=its, prompt=text, messageSource=source)["status"] == "delivered"
    until(lambda: pair.model.heard(text))


def test_a_bound_plan_opens_follows_changes_and_its_approval_reaches_the_model(pair, open_host):
    its = pair.unbound_session("Show it")
    page = open_host(pair.dsh, "Show it")
    expect(page.get_by_text("Hello.")).to_be_visible()
    expect(entry(page)).to_have_count(0)
    plan_id = pair.plan(its, gated=True)
    panel = page.frame_locator(FRAME)
    expect(panel.get_by_role("heading", name="Rebuild the index")).to_be_visible()
    assert "microphone" in page.locator(FRAME).get_attribute("allow")
    panel.locator("html").evaluate("root => root.dataset.jsSame = 1")
    pair.agent.patch(plan_id, title="Rebuild both indexes")
    expect(panel.get_by_role("heading", name="Rebuild both indexes")).to_be_visible()
    panel.get_by_placeholder("A note to the agent").fill("Only at night.")
    panel.get_by_role("button", name="Approve").click()
    expect(panel.locator(".delivery")).to_have_text("Delivered")
    expect(panel.locator("html")).to_have_attribute("data-js-same", "1")
    [request] = until(lambda: pair.model.heard("Decision: approved"))
    assert "Only at night." in request.said
    expect(page.get_by_role("img", name="Approval recorded")).to_be_visible()
    page.get_by_role("treeitem").get_by_text("Show it").hover()
    expect(page.locator(".rabisite-card")).to_contain_text("Approval recorded1/3Rebuild both indexes")


def test_it_opens_once_stays_closed_and_never_shows_another_sessions_plan(pair, open_host):
    for title in ("First", "Second"):
        pair.plan(pair.unbound_session(title), title=f"Plan of {title}")
    pair.agent.bind(pair.unbound_session("Persona only"))
    page = open_host(pair.dsh, "First")
    expect(page.frame_locator(FRAME).locator("h1")).to_have_text("Plan of First")
    select(page, "Second")
    expect(page.frame_locator(FRAME).locator("h1")).to_have_text("Plan of Second")
    page.reload()
    expect(page.frame_locator(FRAME).locator("h1")).to_have_text("Plan of Second")
    page.get_by_role("tab", name="Plan").get_by_role("button").click()
    for step in (lambda: select(page, "Persona only"), lambda: select(page, "Second"), page.reload):
        step()
        expect(entry(page)).to_be_visible()
        page.wait_for_timeout(700)  # It would open within a frame.
        expect(page.locator(FRAME)).to_have_count(0)
    entry(page).click()
    expect(page.frame_locator(FRAME).locator("h1")).to_have_text("Plan of Second")


def test_envelopes_are_drawn_with_their_source_and_the_rest_as_the_host_draws_it(pair, open_host):
    its, sender = pair.unbound_session("Receiver"), pair.unbound_session("Sender")
    agent = {"type": "agent", "agentAdapter": "dsh", "sessionName": "<i>Audit</i>"}
    send(pair, its, "Folded away", type="plan", planName="A plan", planId="p1")
    send(pair, its, "From a ghost", **agent, sessionId=sender[:-1])
    send(pair, its, "From afar", **agent | {"agentAdapter": "feishu"}, sessionId="f1")
    send(pair, its, "From next reply", **agent, sessionId=sender)
    pair.dsh.turn(its, "[消息源]\nnot an envelope")
    pair.dsh.turn(
        sender, "## 消息源\n- 消息源类型：消息端\n- 消息端：feishu\n- 发送者名称：Lin\n\n## 消息内容\nHello there"
    )
    page = open_host(pair.dsh, "Receiver")
    cards = page.locator(".rabisite-envelope")
    expect(cards).to_have_count(4)
    expect(page.get_by_text("not an envelope")).to_be_visible()
    expect(cards.first).not_to_contain_text(re.compile("Folded away|Locate"))
    cards.first.get_by_text("Show the message").click()
    expect(cards.first).to_contain_text("Folded away")
    cards.first.get_by_text("View original message").click()
    expect(cards.first.locator("pre")).to_contain_text("计划 ID：p1")
    for place, notice in ((1, "no session with that id"), (2, "only Codex and DSH")):
        cards.nth(place).get_by_text("Locate Agent").click()
        expect(cards.nth(place)).to_contain_text(notice)
    expect(cards.last.locator("strong")).to_have_text("<i>Audit</i>")
    cards.last.get_by_text("Locate Agent").click()
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Sender")
    expect(page.locator(".rabisite-envelope[data-kind=message_adapter] strong")).to_have_text("Lin")
    opened = pair.site.http.post("/rabiroute/locate-agent", json={"agentAdapter": "dsh", "threadId": its})
    assert opened.json()["data"]["ok"]
    expect(page.get_by_role("treeitem", selected=True)).to_contain_text("Receiver")


def test_the_session_page_shows_the_conversation_beside_the_plan_as_it_goes_on(pair, new_page):
    pair.plan(its := pair.unbound_session("Side by side"))
    page = new_page(pair.site.new_link(), 1000)
    pane = pane_of(page.locator(f"li[data-key='session:{its}']"))
    pane.get_by_label("More", exact=True).click()
    pane.get_by_role("link", name="Open as a page").click()
    expect(page.locator("#live .conversation .plain")).to_have_text("Hello.")
    expect(page.locator("#live .side").get_by_role("heading", name="Rebuild the index")).to_be_visible()
    pair.model.play(pair.model.hold)
    pair.dsh.prompt(its, text := unique("More"))
    expect(page.locator("#live .conversation .plain").last).to_have_text(text)
    expect(page.locator(".presence")).to_have_text("Working")
    pair.model.released.set()
    expect(page.locator("#live .conversation .prose").last).to_have_text("Released.")
    expect(page).to_have_title("Side by side · rabisite")


def test_the_tab_says_how_to_start_rabisite_recovers_and_follows_the_hosts_look(own, open_host):
    own.start_site().stop()
    own.install()
    its = own.dsh.start().session("Alone")
    page = open_host(own.dsh, "Alone")
    entry(page).click()
    expect(page.locator(".rabisite-trouble code")).to_contain_text("serve --port")
    own.start_site()
    own.plan(its)
    panel = page.frame_locator(FRAME)
    panel.get_by_label("Comment").fill("Half a thought")
    expect(panel.locator("form[data-js-dirty]")).to_be_visible()  # A frame is usable before its scripts arrive.
    own.site.stop()
    expect(page.get_by_text("rabisite is not running")).to_be_visible()
    own.start_site()
    expect(panel.get_by_label("Comment")).to_have_value("Half a thought")
    page.emulate_media(color_scheme="dark")
    expect(panel.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_text("Plugins", exact=True).click()
    expect(page.get_by_text("rabisite bridge")).to_be_visible()
    select(page, "Alone")
    own.dsh.set_language("zh")
    expect(panel.locator(".badge")).to_have_text("执行中")
    expect(page.get_by_role("tab", name="计划")).to_be_visible()
    expect(panel.locator("textarea")).to_have_value("Half a thought")
    expect(panel.locator("html")).to_have_attribute("data-theme", "dark")
    page.get_by_text("插件", exact=True).click()
    expect(page.get_by_text("rabisite 桥接")).to_be_visible()
