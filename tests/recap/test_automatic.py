"""When a recap is written unasked, and what the user finds on coming back."""

import threading
from datetime import UTC, datetime

import pytest

from tests.support import shapes
from tests.support.recaps import RECAP
from tests.support.waiting import let_pass, quiet, until, wait_for


def unread(desk):
    return {each["data-key"].removeprefix("session:") for each in desk.site.page("/").all(".session:has(.unread)")}


def test_it_writes_one_once_every_page_has_left(desk):
    its, unopened = desk.session(), desk.session()
    desk.report(its, "active", "host")
    desk.report(its, "active", "panel", seq=500)
    desk.report(its, "away", "host")
    desk.report(its, "away", "panel", seq=499)  # It was overtaken.
    assert desk.settled() == 0
    desk.host.call("page.presence", {"sessionId": its, "clientId": "panel", "seq": 501, "presence": "away"})
    until(lambda: desk.recap(its))
    for presence in ("away", "active", "away"):
        desk.report(its, presence)
    assert (desk.settled(its), desk.calls(unopened)) == (1, [])


@pytest.mark.parametrize("fields", [{"turns": 2}, {"kind": "error"}, {"archived": True}, {"askedAt": 1}])
def test_it_leaves_a_session_alone_that_is_not_ready(desk, fields):
    its, ready = desk.session(**fields), desk.session()
    desk.report(its, "away")
    desk.report(ready, "away")
    until(lambda: desk.recap(ready))
    assert desk.calls(its) == []


def test_it_waits_for_the_idle_time_and_for_the_switch(desk):
    its = desk.session(ago=0)
    desk.report(its, "away")
    assert desk.settled() == 0
    desk.site.set("recap", recap_enabled="off", recap_idle_ms=1000)
    assert desk.settled() == 0
    desk.site.set("recap", recap_enabled="on")
    first = until(lambda: desk.recap(its))
    desk.end_turn(its)
    second = until(lambda: (found := desk.recap(its)) != first and found)
    assert second["at"] - desk.host.sessions[its]["ending"]["at"] >= 999


def test_only_a_few_run_at_once(desk):
    released = threading.Event()
    desk.answer = lambda asked: wait_for(released) and {"text": RECAP, "finish": "stop"}
    many = [desk.session() for _ in range(8)]
    for its in many:
        desk.report(its, "away")
    until(desk.calls)
    assert desk.settled() == 3
    waiting = next(its for its in many if not desk.calls(its))
    desk.report(waiting, "active")
    released.set()
    until(lambda: all(desk.recap(its) for its in many if its != waiting))
    assert (desk.settled(), desk.calls(waiting)) == (7, [])


def test_coming_back_cancels_one_that_nobody_asked_for(desk):
    released = threading.Event()
    desk.answer = lambda asked: wait_for(released) and {"text": RECAP, "finish": "stop"}
    its = desk.session()
    desk.report(its, "away")
    until(desk.calls)
    desk.report(its, "active")
    let_pass(1)
    released.set()
    assert not quiet(lambda: desk.recap(its))
    desk.report(its, "away")
    until(lambda: desk.recap(its))


def test_a_failure_is_not_tried_again_at_each_report(desk):
    desk.answer = lambda asked: {"text": "", "finish": "error", "message": "Overloaded."}
    its = desk.session()
    for _ in range(3):
        desk.report(its, "away")
        until(lambda: "Overloaded." in desk.card(its))
        desk.report(its, "active")
    desk.report(its, "away")
    assert desk.settled(its) == 1


@pytest.mark.parametrize("version", ["newer", "0.2.0"])
def test_it_lists_what_changed_from_records(desk, rabi):
    its = desk.session(turns=1, title="Export work")
    rabi.put("p", its)
    desk.site.drawn(its)
    desk.report(its, "away")
    until(lambda: its not in unread(desk))
    now, steps = datetime.now(UTC).isoformat(), shapes.steps()
    steps[1]["completedAt"], steps[2]["approvalRequest"] = now, shapes.REQUEST
    rabi.change("p", role="approval", steps=steps, currentStepId="check", updatedAt=now)
    desk.end_turn(its, "error")
    before = "Executing" if rabi.version == "newer" else "In progress"
    expected = ["An approval waits for you. Rebuild the index.", "The last turn failed."]
    expected += [f"Status: {before} → Awaiting approval", "Finished: Do it"]
    until(lambda: its in unread(desk) and desk.site.page("/").all("[data-need=approval]"))
    for presence in ("active", "away", "active"):  # A glance at another window takes nothing away.
        desk.report(its, presence)
        assert quiet(lambda: desk.site.panel(its).texts("#recap li"), 0.4) == expected
    home = desk.site.page("/", sessionId=its)
    assert home.texts("#pane .recap li") == expected[2:]  # The pane has the rest itself.
    assert [each["data-need"] for each in home.all("#pane [data-need]")] == ["failed", "approval"]
    assert desk.site.panel(its, as_owner=True).texts("#recap dd")[:2] == ["Fix the export.", "Fixed it."]
    assert (unread(desk), desk.calls()) == (set(), [])
    del steps[2]["approvalRequest"]
    rabi.change("p", role="execution", steps=steps)
    until(lambda: desk.site.panel(its).texts("#recap li") == expected[1:])


def test_the_home_page_marks_sessions_with_news_until_they_are_read(desk):
    recapped, unopened, old = desk.session(), desk.session(), desk.session()
    desk.end_turn(old, ago=200_000)
    desk.report(recapped, "away")
    page = until(lambda: RECAP in (page := desk.site.page("/", sessionId=recapped)).text("#pane .recap") and page)
    assert unread(desk) == {recapped, unopened}
    assert len(desk.calls()) == 1
    desk.report(recapped, "active")
    assert unread(desk) == {unopened}
    desk.site.submit(page, "#list-bar form")
    assert unread(desk) == set()
