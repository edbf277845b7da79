"""The main job on the real host: ask, answer, and count what the model gets."""

import json

import pytest
from playwright.sync_api import expect

from tests.support.agent import unique
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = pytest.mark.dsh

FRAME = "iframe.rabisite-frame"


def copies_at_the_model(pair, text):
    return "\n".join(pair.model.requests[-1].texts("user")).count(text)


def delivery_becomes(pair, its, words):
    return until(lambda: words in (page := pair.site.drawn(its)).text("#thread .delivery") and page)


def approve_during_a_turn(pair, title):
    its = pair.unbound_session(title)
    pair.plan(its, gated=True)
    pair.agent.bind(its)  # A session without a persona gets the default one again when DSH resumes it.
    pair.model.play(pair.model.hold)
    pair.dsh.prompt(its, "Take your time.")
    until(lambda: pair.model.heard("Take your time."))
    pair.site.submit(pair.site.drawn(its), "#ask form", verdict="approved", text="Only at night.")
    delivery_becomes(pair, its, "Queued · It follows the turn that is running.")
    return its


def test_ask_request_changes_revise_approve_ask_a_question_and_answer(pair, open_host):
    its = pair.unbound_session("Main job")
    plan_id = pair.plan(its)
    path = f"{pair.agent.plans}/{plan_id}"

    def writes(status, **fields):
        """The model changes its current step, through its own tool."""

        def call(asked):
            steps = [each | fields if each["id"] == "do" else each for each in pair.agent.read(plan_id)["steps"]]
            headers = {"Idempotency-Key": unique("key"), "If-Match": pair.agent.etag(plan_id)}
            body = {
                "bodyJson": json.dumps({"steps": steps, "status": status}),
                "requestHeadersJson": json.dumps(headers),
            }
            return Call("rabiroute_manager_api", {"method": "PATCH", "path": path} | body)

        pair.model.play(call)

    panel = open_host(pair.dsh, "Main job").frame_locator(FRAME)
    writes("approval", approvalRequest={"request": "Delete src/*/*.tmp and __init__.py"})
    pair.dsh.turn(its, "Clean up.")
    expect(panel.locator("#request .request")).to_have_text("Delete src/*/*.tmp and __init__.py")

    writes("approval", approvalRequest={"request": "Delete src/*/*.tmp"})
    panel.get_by_label("Note to the agent").fill("Keep __init__.py.")
    panel.get_by_role("button", name="Request changes").click()
    expect(panel.locator("#request .request")).to_have_text("Delete src/*/*.tmp")
    expect(panel.locator(".delivery")).to_have_text(["Delivered"])
    until(lambda: pair.model.requests[-1].result)

    options = [{"id": "now", "label": "Right now"}, {"id": "later", "label": "Later"}]
    writes("approved", questions=[{"id": "when", "prompt": "When?", "options": options}])
    panel.get_by_role("button", name="Approve").click()
    panel.get_by_label("Right now").check()
    panel.get_by_role("button", name="Send answer").click()
    expect(panel.locator(".delivery")).to_have_text(["Delivered"] * 3)
    for text in ("Keep __init__.py.", "Decision: approved", "A: Right now"):
        assert copies_at_the_model(pair, text) == 1


def test_one_that_the_user_removes_from_the_queue_is_withdrawn_and_can_be_sent_again(pair):
    its = approve_during_a_turn(pair, "Removed")
    [item] = pair.dsh.call("session/projections", sessionId=its)["values"]["inbox"]["next-turn"]
    assert item["content"][0]["text"].startswith("You approved “Do it”")
    pair.dsh.call("session/updateQueue", sessionId=its, itemId=item["id"], action={"kind": "remove"})
    withdrawn = delivery_becomes(pair, its, "Withdrawn")
    pair.model.released.set()
    pair.site.submit(withdrawn, "#thread form", do="again")
    delivery_becomes(pair, its, "Delivered")
    assert copies_at_the_model(pair, "Only at night.") == 1


def test_one_that_stop_leaves_in_the_queue_says_so_and_can_be_run(pair):
    its = approve_during_a_turn(pair, "Stopped")
    pair.dsh.call("session/cancel", sessionId=its)
    stranded = delivery_becomes(pair, its, "The session was stopped")
    assert not pair.model.heard("Only at night.")
    pair.site.submit(stranded, "#thread form", do="run")
    delivery_becomes(pair, its, "Delivered")
    assert copies_at_the_model(pair, "Only at night.") == 1


def test_one_that_ctrl_c_cancels_is_sent_again_by_itself(pair):
    its = approve_during_a_turn(pair, "Interrupted")
    pair.dsh.interrupt()
    delivery_becomes(pair, its, "Queued · The agent went away")
    assert not pair.model.heard("Only at night.")
    pair.dsh.start().wait_for("connected")
    delivery_becomes(pair, its, "Delivered")
    assert copies_at_the_model(pair, "Only at night.") == 1
