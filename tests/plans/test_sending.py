"""Feedback and decisions are sent at most once, counted at a Manager that removes no duplicates."""

import contextlib
import threading

import httpx
import pytest

from tests.support import shapes
from tests.support.html import Html
from tests.support.site import QUICK
from tests.support.standin import VERSIONS, StandIn, failure
from tests.support.waiting import let_pass, together, until, wait_for
from tests.support.wire_server import HANG_UP

both_versions = pytest.mark.parametrize("version", VERSIONS)
ASK, COMMENT = "#ask form", "#feedback .composer"


def sent(rabi):
    return [each.body for each in rabi.seen("POST", "/feedback")]


def on_post(answer):
    return lambda request: request.method == "POST" and answer(request)


@pytest.fixture
def running(site, rabi):
    rabi.put("p", "s")
    return site.connect(rabi).drawn("s")


@pytest.fixture
def gated(site, rabi):
    rabi.put_gated("p", "s")
    return site.connect(rabi).drawn("s")


@both_versions
def test_a_decision_is_feedback_on_the_step_and_then_waits_for_the_agent(site, rabi, gated):
    after = site.submit(gated, ASK, verdict="rejected", text="Too risky.")
    [body] = sent(rabi)
    assert (body["kind"], body["stepId"], body["gatewayId"], body["author"]) == (
        "approval_suggestion",
        "do",
        "shop",
        "user",
    )
    assert body["text"] == "Decision: rejected / 拒绝\n\nToo risky."
    assert (after.text("#ask h2"), after.text("#answered").startswith("Sent, waiting for the agent.")) == (
        "Rejected",
        True,
    )
    rabi.say("p", {"id": f"response-{body['feedbackId']}", "author": "agent", "text": "Understood."})
    until(lambda: not site.panel("s").all("#answered"))


@pytest.mark.parametrize(("verdict", "option"), [("approved", "execute"), ("changes_requested", "suggest")])
def test_the_newer_manager_gets_its_form_with_the_request_echoed_unchanged(site, rabi, gated, verdict, option):
    site.submit(gated, ASK, verdict=verdict, text="A note.")
    form = sent(rabi)[0]["formData"]
    assert list(form["approvalContract"].items()) == list(shapes.REQUEST.items())
    assert (form["questions"], form["answers"]["approval-decision"]["optionId"]) == ([], option)


def test_questions_are_answered_with_the_approval(site, rabi):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION])
    page = site.connect(rabi).drawn("s")
    unanswered = site.submit(page, ASK, verdict="approved", text="Kept")
    assert (unanswered.status, sent(rabi), unanswered.form(ASK)[1]["text"]) == (422, [], ["Kept"])
    site.submit(page, ASK, verdict="approved", **{"choice:when": "night", "text:when": "After two"})
    [body] = sent(rabi)
    assert body["formData"]["answers"] == {"question:when": {"optionId": "night", "text": "After two"}}
    assert body["text"].endswith("Q: When should it run?\nA: At night\nAfter two")


def test_a_rejection_needs_no_answers(site, rabi):
    rabi.put_gated("p", "s", questions=[shapes.QUESTION])
    site.submit(site.connect(rabi).drawn("s"), ASK, verdict="rejected")
    assert "formData" not in sent(rabi)[0]


def test_questions_without_a_gate_are_answered_as_guidance(site, rabi):
    rabi.put("p", "s", steps=shapes.steps(questions=[shapes.QUESTION | {"selectionMode": "multiple"}]))
    after = site.submit(site.connect(rabi).drawn("s"), ASK, **{"choice:when": ["night", "now"]})
    [body] = sent(rabi)
    assert (body["kind"], "stepId" in body) == ("guidance", False)
    assert body["formData"]["answers"] == {"when": {"optionIds": ["night", "now"]}}
    assert after.all("#answered")


@both_versions
def test_many_clicks_on_any_buttons_send_one_decision(site, rabi, gated):
    rabi.fault = on_post(lambda request: let_pass(0.3))
    verdicts = ["approved", "rejected"] * 4
    pages = together(lambda verdict: site.submit(gated, ASK, verdict=verdict), verdicts)
    [body] = sent(rabi)
    assert [page.status for page in pages] == [200 if each in body["text"] else 409 for each in verdicts]


def test_a_comment_is_sent_once_for_each_time_it_is_written(site, rabi, running):
    after = [site.submit(running, COMMENT, text="Go on.") for _ in range(3)][-1]
    assert len(sent(rabi)) == 1
    site.submit(after, COMMENT, text="Go on.")
    assert len({body["feedbackId"] for body in sent(rabi)}) == 2


@both_versions
def test_a_changed_request_is_shown_and_can_then_be_answered(site, rabi, gated):
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"rollback": ["None"]}), announce=False)
    after = site.submit(gated, ASK, verdict="approved", text="My note")
    assert (after.status, sent(rabi)) == (409, [])
    assert after.texts(".differences :is(dt, del, ins)") == ["Rollback", "Drop it", "None"]
    assert (site.submit(after, ASK, verdict="approved").status, sent(rabi)[0]["text"].endswith("My note")) == (
        200,
        True,
    )


def test_a_mistake_in_the_form_of_a_changed_request_shows_the_change(site, rabi, gated):
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Drop the table."}))
    until(lambda: "Drop the table." in site.panel("s").text("#ask"))
    mistaken = site.submit(gated, ASK, verdict="changes_requested")
    assert mistaken.status == 409
    assert mistaken.text(".differences ins") == "Drop the table."
    assert sent(rabi) == []


def test_a_mistake_in_the_form_does_not_count_as_having_seen_a_change(site, rabi, gated):
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Drop the table."}))
    until(lambda: "Drop the table." in site.panel("s").text("#ask"))
    mistaken = site.submit(gated, ASK, verdict="maybe")
    assert mistaken.status == 422
    assert site.submit(mistaken, ASK, verdict="approved").status == 409
    assert sent(rabi) == []


def test_a_change_elsewhere_in_the_plan_is_no_conflict(site, rabi, gated):
    rabi.change("p", nextAction="Something else", announce=False)
    assert (site.submit(gated, ASK, verdict="approved").status, len(sent(rabi))) == (200, 1)


def test_a_request_that_changes_at_the_last_moment_is_caught_by_the_etag(site, rabi, gated):
    changed = shapes.steps(approvalRequest=shapes.REQUEST | {"reason": "Another"})
    rabi.fault = on_post(lambda request: rabi.change("p", steps=changed))
    after = site.submit(gated, ASK, verdict="approved")
    assert (after.status, after.text(".differences ins"), rabi.feedback, len(sent(rabi))) == (409, "Another", {}, 1)


@pytest.mark.parametrize("version", ["0.2.0"])
def test_an_answer_given_elsewhere_stops_a_second_one(site, rabi, gated):
    rabi.say("p", {"id": "x", "kind": "approval_suggestion", "author": "user", "stepId": "do", "text": "No."})
    after = site.submit(gated, ASK, verdict="approved")
    assert (after.status, sent(rabi), bool(after.all("#answered"))) == (409, [], True)


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_user_can_answer_again_and_a_revised_request_asks_again(site, rabi, gated):
    site.submit(site.submit(gated, ASK, verdict="rejected"), ASK, verdict="approved")
    assert (len(sent(rabi)), site.panel("s").text("#ask h2")) == (2, "Approved")
    rabi.change("p", steps=shapes.steps(approvalRequest=shapes.REQUEST | {"request": "Something more."}))
    until(lambda: site.panel("s").all(".needs-you"))


def test_a_form_from_one_manager_is_never_sent_to_another(site, rabi, gated):
    with StandIn() as other:
        other.put_gated("p", "s")
        after = site.connect(other).submit(gated, ASK, verdict="approved")
        assert (after.status, sent(other), "Another Manager" in after.text(".notice")) == (409, [], True)


def test_a_refusal_keeps_the_text_and_may_be_tried_again(site, rabi, running):
    rabi.fault = on_post(lambda request: failure(503, "Busy.", commitState="not_started"))
    after = site.submit(running, COMMENT, text="Go on.")
    assert (after.status, "Busy." in after.text("#notice-comment"), after.all(".unconfirmed")) == (409, True, [])
    rabi.fault = lambda request: None
    assert site.submit(after, COMMENT).texts("#thread .prose") == ["Go on."]


def test_a_lost_answer_is_settled_by_reading_back(site, rabi, running):
    rabi.fault = on_post(lambda request: rabi.route(request) and HANG_UP)
    after = site.submit(running, COMMENT, text="Go on.")
    assert (after.text("#notice-comment"), after.texts("#thread .prose"), len(sent(rabi))) == ("", ["Go on."], 1)


def test_an_uncertain_send_is_shown_and_waits_for_a_person(site, rabi, running):
    rabi.fault = on_post(lambda request: failure(500))
    after = site.submit(running, COMMENT, text="Go on.")
    rabi.fault = lambda request: None
    again = site.submit(after, COMMENT)
    assert (len(sent(rabi)), again.text(".unconfirmed .prose")) == (1, "Go on.")
    site.submit(again, ".unconfirmed form")
    assert site.submit(again, COMMENT).all(".unconfirmed") == []
    assert [body["feedbackId"] for body in sent(rabi)] == [sent(rabi)[0]["feedbackId"]] * 2


def test_a_send_finishes_when_the_browser_leaves(site, rabi, running):
    left = threading.Event()
    rabi.fault = lambda request: request.path.endswith("/plans/p") and not wait_for(left)
    action, values = running.form(COMMENT)
    with pytest.raises(httpx.ReadTimeout):
        site.http.post(action, data=values | {"text": "Go on."}, timeout=0.5)
    let_pass(0.2)
    left.set()
    until(lambda: site.panel("s").texts("#thread li:not(.unconfirmed) .prose") == ["Go on."])


@pytest.mark.served
def test_a_crash_during_a_send_leaves_it_uncertain(start_site, rabi):
    rabi.put("p", "s")
    first = start_site(manager_url=rabi.origin, request_timeout_ms=3000, **QUICK)
    page = first.drawn("s")
    rabi.fault = on_post(lambda request: first.process.kill() or HANG_UP)
    with contextlib.suppress(httpx.TransportError):
        first.submit(page, COMMENT, text="Go on.")
    rabi.fault = lambda request: None
    second = start_site(manager_url=rabi.origin, **QUICK)
    second.submit(page, COMMENT, text="Go on.")
    until(lambda: "stopped before" in second.panel("s").text(".unconfirmed"))
    second.submit(page, COMMENT, text="Go on.")
    assert len(sent(rabi)) == 1


@both_versions
def test_a_failed_delivery_is_sent_again_under_its_id(site, rabi, running):
    rabi.delivery = "failed"
    failed = site.submit(running, COMMENT, text="Go on.")
    for _ in range(2):  # A double click, and it fails again.
        still_failed = site.submit(failed, ".delivery.failed")
    rabi.delivery = "delivered"
    assert site.submit(still_failed, ".delivery.failed").texts("#thread .delivery strong") == ["Handed over"]
    assert [body["feedbackId"] for body in sent(rabi)] == [sent(rabi)[0]["feedbackId"]] * 3
    assert len({each.headers["Idempotency-Key"] for each in rabi.seen("POST")}) == 3


@pytest.mark.parametrize(
    ("text", "files", "cause"),
    [
        (" \r\n", None, "Write a comment"),
        ("😀" * 1001, None, "2 too long"),
        ("Many", [("files", (f"{n}.txt", b"x")) for n in range(9)], "at most 8 files"),
        ("Large", [("files", ("a.bin", b"x" * (10 * 2**20 + 1)))], "10 MiB"),
    ],
    ids=["blank", "long", "many files", "large file"],
)
def test_a_comment_past_a_limit_is_refused_and_kept(site, rabi, running, text, files, cause):
    action, values = running.form(COMMENT)
    after = Html(site.http.post(action, data=values | {"text": text}, files=files))  # Without scripts.
    assert (after.status, cause in after.text("#notice-comment"), sent(rabi)) == (422, True, [])
    assert after.form(COMMENT)[1]["text"][0].strip() == text.strip()


def test_line_breaks_count_once_towards_the_limit(site, rabi, running):
    site.submit(running, COMMENT, text="a\r\n" * 1000)
    assert len(sent(rabi)[0]["text"]) == 1999


@pytest.mark.parametrize("route", ["answer", "comment", "send-again", "dismiss", "bind", "attach", "detach"])
def test_an_incomplete_form_is_refused(site, rabi, running, route):
    assert site.http.post(f"/panel/{route}/", data={"seen": "{", "verdict": "maybe"}).status_code == 422
    assert [each for each in rabi.requests if each.method != "GET"] == []


def test_a_plan_that_went_to_another_session_is_not_attached(site, rabi):
    rabi.put("p")
    offer = site.connect(rabi).page("/panel/candidates/", sessionId="s")
    rabi.change("p", taskBinding=shapes.binding("quicker"))
    assert (site.submit(offer, "form").status, rabi.seen("PATCH")) == (409, [])
