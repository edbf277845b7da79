"""The card of what ended while a person was away."""

from datetime import timedelta

import pytest
from django.utils import timezone

from plans.alerts import attention
from plans.alerts.endings import Ending, Kind
from plans.alerts.returns import Entry, Group
from plans.models import TimeAway
from recap import presence
from recap.presence import PresenceReport
from tests.support.attending import look
from tests.support.waiting import let_pass, until


def card(site, *, as_owner=True):
    page = site.page("/", as_owner=as_owner)
    return page.all(".away") and page.only(".away")


def dismiss(site, shown):
    assert site.owner.post("/away/dismiss/", data={"upTo": shown.attribute("button", "value")}).status_code == 302


def test_it_says_what_ended_and_what_that_time_cost_until_it_is_dismissed(start_site, terminal):
    site = start_site(absence_minutes="1")
    before, finished, failed = (terminal(site) for _ in range(3))
    with before.turn("Before"):
        before.spend(5000)
    let_pass(1)
    look(site.owner)
    let_pass(1)
    with finished.turn("Prune <b>"):
        finished.spend(2000)
        finished.spend(1000, model="unheard-of")
    failed.hook("UserPromptSubmit", prompt="Graft")
    failed.hook("StopFailure", error="server_error")
    let_pass(60)
    assert not card(site)
    look(site.owner)
    first = until(lambda: card(site))
    assert first.texts("[data-key=failed] a") == ["Graft"]
    assert first.texts("[data-key=ended] a") == ["Prune <b>"]
    assert first.text(".total") == "3.0k tokens · ≥ $0.03"
    assert "Graft" in site.page(first.attribute("[data-key=failed] a", "href"), as_owner=True).text("title")
    assert not card(site, as_owner=False)

    with failed.turn():
        pass
    let_pass(61)
    look(site.owner)
    until(lambda: card(site).texts("[data-key=ended] a") == ["Prune <b>", "Graft"])
    dismiss(site, first)
    site.stop()
    site = start_site()
    assert card(site).texts("a") == ["Graft"]
    dismiss(site, card(site))
    let_pass(5)
    assert not card(site)


def test_it_takes_an_absence_in_which_something_happened(builtin, terminal):
    builtin.set("notifications", absence_minutes=1)
    session = terminal(builtin)
    look(builtin.owner)
    with session.turn("While here"):
        let_pass(40)
    look(builtin.owner)
    let_pass(61)
    look(builtin.owner)
    let_pass(3)
    assert not card(builtin)

    # The page keeps the focus, and reports that nobody touches it.
    with session.turn("Walked off"):
        let_pass(30)
    look(builtin.owner, idle=400)
    let_pass(31)
    look(builtin.owner, session)
    assert until(lambda: card(builtin)).all(".total") == []


@pytest.mark.django_db
def test_an_absence_of_weeks_outlasts_the_tidying_and_a_tab_in_the_background():
    left = timezone.now() - timedelta(days=20)
    presence.note("", PresenceReport("a", 1, True), left, place=attention.HOME)
    presence.note("", PresenceReport("b", 1, False), left + timedelta(days=1), place=attention.HOME)
    presence.forget_old(timezone.now())
    presence.note("s", PresenceReport("c", 1, True), timezone.now())
    assert [each.left_at for each in TimeAway.objects.all()] == [left]
    assert list(presence.of()) == ["s"]


def test_ready_tasks_are_green_only_if_all_have_passed_their_checks():
    passed = Entry("Prune", Ending(Kind.READY, timezone.now(), "1", "a", has_passed_checks=True))
    unchecked = Entry("Graft", Ending(Kind.READY, timezone.now(), "1", "b"))
    assert Group(Kind.READY, [passed]).mark == "ready"
    assert Group(Kind.READY, [passed, unchecked]).mark == "your_turn"
