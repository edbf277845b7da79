"""The rules of time, on a clock that the test holds."""

from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone
from hypothesis import given
from hypothesis import strategies as st

from plans.models import Receipt
from rabisite.sessions.models import Session
from recap import changes, presence, schedule, sidecars
from recap.errors import RecapError, RecapFault
from recap.models import Absence, Page
from recap.presence import PresenceReport
from tests.support.hosts import new_host

pytestmark = pytest.mark.django_db

NOW = timezone.now()


def later(seconds):
    return NOW + timedelta(seconds=seconds)


@pytest.fixture
def session():
    host = new_host(connected_until=later(10**6))
    ended = {"ending": "completed", "ended_at": later(-3600), "ended_seq": 7}
    return Session.objects.create(host=host, session_id="s", turns=3, **ended)


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 5), st.booleans(), st.integers(0, 40)), min_size=1))
def test_a_session_is_away_exactly_when_no_page_holds_a_lease(reports):
    Page.objects.all().delete()
    last, clock = {}, 0
    for client, seq, is_active, pause in reports:
        presence.note("s", PresenceReport(client, seq, is_active), later(clock))
        if seq > last.get(client, (-1,))[0]:
            last[client] = (seq, is_active, clock)
        clock += pause
    is_held = any(is_active and clock - at < 45 for _, is_active, at in last.values())
    assert presence.of()["s"].is_away(later(clock)) != is_held


def test_a_heartbeat_is_one_write():
    for seq in range(3):
        with CaptureQueriesContext(connection) as queries:
            presence.note("s", PresenceReport("a", seq, True), later(15 * seq))
        assert sum(each["sql"].startswith(("INSERT", "UPDATE", "DELETE")) for each in queries) == 1


def test_a_lease_that_ran_out_counts_only_after_pages_could_report_again(session):
    presence.note("s", PresenceReport("a", 1, True), NOW)
    assert schedule.agenda(later(44), NOW).left == {}
    assert schedule.agenda(later(45), NOW).left == {"s": NOW}
    woken = schedule.agenda(later(9000), trusted_from=later(9020))
    assert (woken.due, woken.left, woken.times) == ([], {}, [later(9020)])


def test_a_silent_page_brings_no_recap_and_does_not_outweigh_a_later_goodbye(session):
    presence.note("s", PresenceReport("a", 1, True), NOW)
    assert schedule.agenda(later(900), NOW).due == []
    presence.note("s", PresenceReport("b", 1, False), later(900))
    assert schedule.agenda(later(902), NOW).due == [session]


def test_a_focused_page_of_any_session_holds_back_recaps_for_half_an_hour(session):
    presence.note("s", PresenceReport("a", 1, False), NOW)
    presence.note("another", PresenceReport("a", 2, True), NOW)
    assert schedule.agenda(later(10), NOW).due == []
    presence.note("another", PresenceReport("a", 3, False), later(11))
    assert schedule.agenda(later(13), NOW).due == [session]
    presence.note("another", PresenceReport("a", 4, True), later(1790))
    assert schedule.agenda(later(1799), NOW).due == []
    assert schedule.agenda(later(1800), NOW).due == [session]


def test_the_moment_between_leaving_one_page_and_opening_the_next_brings_no_recap(session):
    presence.note("s", PresenceReport("a", 1, False), NOW)
    between = schedule.agenda(later(1), NOW)
    assert (between.due, between.times) == ([], [later(2)])
    presence.note("another", PresenceReport("a", 2, True), later(1))
    presence.note("another", PresenceReport("a", 3, False), later(20))
    assert schedule.agenda(later(21), NOW).due == []  # Nor for the session before that one.
    assert schedule.agenda(later(22), NOW).due == [session]


def test_waking_up_or_a_returning_host_starts_that_wait():
    plan = schedule.Schedule(NOW)
    plan.wakes_at = later(30)
    for now, host_changed, trusted in ((31, False, 20), (9000, False, 9020), (40, True, 60)):
        plan.note_gap(later(now), host_changed=host_changed)
        assert plan.trusted_from == later(trusted)


@pytest.mark.parametrize(("fault", "pauses"), [(RecapFault.TIMEOUT, [60, 600, None]), (RecapFault.OVERFLOW, [None])])
def test_a_failure_backs_off_and_then_stops_until_the_next_turn(session, fault, pauses):
    for pause in pauses:
        sidecars.fail(session, RecapError(fault), NOW)
        assert schedule.due_at(session, sidecars.current(session)) == (pause and later(pause))
    failed, session.ended_seq = sidecars.current(session), 9
    assert schedule.due_at(session, failed) == later(-3600 + 180)


def test_old_pages_are_forgotten_but_the_last_keeps_the_session_opened():
    for client, hours in (("a", 5), ("b", 3)):
        presence.note("s", PresenceReport(client, 1, False), later(-3600 * hours))
    presence.forget_old(NOW)
    assert [each.client_id for each in Page.objects.all()] == ["b"]
    presence.forget_old(NOW + presence.REMEMBERED)
    assert presence.of() == {}


def test_it_counts_the_sends_since_the_user_left(session):
    sends = [
        (-9, {"ending": "completed"}),
        (1, {"ending": "error"}),
        (2, {"is_open": True}),
        (3, {"is_dry": True}),
        (4, {"ending": "completed", "kind": Receipt.Kind.START}),
    ]
    for number, (age, fields) in enumerate(sends):
        times = dict.fromkeys(("created_at", "counted_at"), later(age))
        Receipt.objects.create(receipt_id=number, fingerprint=number, session_id="s", **fields, **times)
    found = [each["text"]["en"] for each in changes.since(Absence(since=NOW), session)]
    assert found == ["Automatic turns that failed: 1", "Prompts sent by rule: 2"]
