"""A session that needs the user looks so in the real host, and its model gets the user's last word."""

import json

import pytest
from playwright.sync_api import expect

from tests.support import pictures, shapes
from tests.support.dsh_page import FRAME, select
from tests.support.feedback import ASK, COMMENT
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.dsh


def row(page, session_id):
    return page.locator(f"[data-row-key='session:{session_id}']")


def approve(panel):
    """By key, since the sidebar may still be sliding in."""
    panel.locator(ASK).get_by_role("button", name="Approve").press("Enter")


def change_step(pair, plan_id, **fields):
    steps = pair.agent.read(plan_id)["steps"]
    assert pair.agent.patch(plan_id, steps=[steps[0], steps[1] | fields, steps[2]]).is_success


@pytest.mark.browser
def test_a_row_says_that_it_waits_whatever_else_the_host_would_draw(pair, open_host):
    approving, asking, two = (pair.unbound_session(title) for title in ("Approving", "Asking", "Two"))
    pair.unbound_session("On screen")
    gated, questioned = pair.plan(approving), pair.plan(asking)
    pair.plan(two)
    page = open_host(pair.dsh, "On screen")
    pair.dsh.turn(approving, "Work in the background.")
    expect(row(page, approving)).to_contain_text("Completed")
    change_step(pair, gated, approvalRequest=shapes.REQUEST)
    change_step(pair, questioned, questions=[{"id": "q", "prompt": "Which one?"}])
    pair.plan(two, gated=True)
    for its, words in ((approving, "Waiting for approval"), (asking, "Waiting for answer"), (two, "for approval")):
        expect(row(page, its)).to_contain_text(words)
    expect(page.locator(".rabisite-counted b")).to_have_text("3")
    select(page, "Approving")
    expect(page.locator("[data-conversation-region] [contenteditable=true]")).to_be_visible()
    approve(page.frame_locator(FRAME))
    expect(page.locator(".rabisite-envelope > p").first).to_have_text("You approvedDo itRebuild the index")
    expect(row(page, approving)).not_to_contain_text("Waiting")


def test_a_picture_is_seen_and_an_approval_that_was_taken_back_is_not(pair):
    plan_id = pair.plan(its := pair.unbound_session("Busy"), gated=True)
    pair.model.play(pair.model.hold)
    pair.dsh.prompt(its, "Work.")
    pair.site.submit(pair.site.drawn(its), ASK, verdict="approved")
    until(lambda: "It follows the turn" in pair.site.drawn(its).text(".delivery"))
    pair.site.submit(
        pair.site.drawn(its), ASK, pictures.attached(pictures.noise()), verdict="changes_requested", text="Like this."
    )
    until(lambda: pair.site.drawn(its).texts(".delivery strong") == ["Replaced", "Queued"])
    pair.model.released.set()
    until(lambda: pair.site.drawn(its).texts(".delivery strong") == ["Replaced", "Delivered"])
    [request] = pair.model.heard("Like this.")
    assert "data:image/" in json.dumps(request.news)
    assert pair.model.heard("Decision: approved") == []
    assert quiet(lambda: pair.agent.read(plan_id).get("attachments", [])) == []


@pytest.mark.browser
def test_a_branch_keeps_its_mark_over_a_crash_and_gets_the_answer_given_in_it(own, open_host):
    own.start()
    own.plan(original := own.unbound_session("Original"), gated=True)
    branch = own.dsh.call("session/fork", sessionId=original)["sessionId"]
    own.dsh.call("session/rename", sessionId=branch, title="Branch")
    own.dsh.turn(branch, "Go another way.")
    own.agent.bind(branch)
    own.model.play(own.model.hold, own.model.hold)
    for its in (original, branch):
        own.dsh.prompt(its, "Work.")

    def shown(selector):
        """Under the conversation, since the approval that waits makes the state "Blocked on you" throughout."""
        return [own.site.page("/session/", sessionId=each, as_owner=True).text(selector) for each in (original, branch)]

    until(lambda: all(shown(".doing [data-mark=working]")))
    own.dsh.stop(kill=True)
    until(lambda: not any(shown(".doing")))
    own.model.reset()
    own.dsh.start()
    until(lambda: all(shown(".failure, .ending .error")))
    page = open_host(own.dsh)
    expect(row(page, branch)).to_contain_text("Waiting for approval")
    row(page, branch).click()
    panel = page.frame_locator(FRAME)
    expect(panel.locator(f"{COMMENT} [name=to]")).to_have_value(branch)
    approve(panel)
    expect(panel.locator(".delivery")).to_have_text("Delivered")
    [request] = own.model.heard("Decision: approved")
    assert "Go another way." in request.texts("user")
    expect(row(page, original)).not_to_contain_text("Waiting")
