"""Verdicts and receipts under any order of events, restarts, faults and clock changes."""

import zoneinfo
from collections import Counter
from datetime import UTC, datetime, time, timedelta

import msgspec
import pytest
from django.db import transaction
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule, run_state_machine_as_test

from plans.advance import cases, receipts, verdicts
from plans.advance.verdicts import Case
from plans.models import Brake, PlanKey, Policy, Receipt, Stall, Task
from plans.starting import holds
from rabisite.manager import wire
from rabisite.sessions import messages, tracing
from rabisite.sessions.conversation import CANCELLED, REMOVED, Trace
from rabisite.sessions.models import Host, Message, Session
from tests.support import shapes

State = Receipt.State
SESSIONS = {"a": "s1", "b": "s1", "c": "s2", "d": "s3", "e": "s4", "f": "s5"}
PLANS = st.sampled_from(list(SESSIONS))
BUDGET, LIMIT = 6, 2


class Advancement(RuleBasedStateMachine):
    """A sender may judge, and then claim much later or never, as one does that races another, sleeps or dies."""

    def __init__(self):
        super().__init__()
        self.atomic = transaction.atomic()
        self.atomic.__enter__()
        self.policy = Policy.objects.create(
            source="x", role_id="Mika", workspace=shapes.WORKSPACE, enabled=True, daily_budget=BUDGET
        )
        self.policy.rules.create(
            status="执行中", enabled=True, prompt="Go.", cooldown_minutes=1, max_runs_per_step=LIMIT
        )
        self.now, self.is_stopped = datetime(2027, 3, 27, 12, tzinfo=UTC), False
        self.plans = dict.fromkeys(SESSIONS, ("do", 0))
        self.judged, self.in_flight, self.received, self.faults = [], [], [], 0
        self.resumptions = Counter()

    def teardown(self):
        transaction.set_rollback(True)
        self.atomic.__exit__(None, None, None)

    def case(self, plan_id):
        step, note = self.plans[plan_id]
        plan = {
            "id": plan_id,
            "role": "execution",
            "steps": shapes.steps(),
            "currentStepId": step,
            "currentStep": str(note),
        }
        whole = msgspec.convert(
            shapes.detail(plan | {"taskBinding": shapes.binding(SESSIONS[plan_id])}, "newer"), wire.Plan
        )
        session = Session(
            host=Host(agent_type="dsh", connected_until=datetime.max.replace(tzinfo=UTC)), workspace=shapes.WORKSPACE
        )
        key = PlanKey("x", "Mika", plan_id)
        return Case(key, whole.summary(), whole, (), session, False, cases.ledger(key))

    def receipts(self, state=None, **wanted):
        return [each for each in Receipt.objects.filter(**wanted).order_by("pk") if state in (None, each.state)]

    @rule(plan_id=PLANS, step=st.sampled_from(["do", "check"]), note=st.integers(0, 2))
    def a_plan_changes_perhaps_back(self, plan_id, step, note):
        self.plans[plan_id] = (step, note)

    @rule(minutes=st.sampled_from([2, 2, 2, 60, 1500, -60, -100_000, 100_000]))
    def the_clock_moves(self, minutes):
        self.now += timedelta(minutes=minutes)
        receipts.correct_future_times(self.now)

    @rule(plan_id=PLANS, senders=st.integers(1, 2))
    def senders_judge(self, plan_id, senders):
        case = self.case(plan_id)
        verdict = verdicts.judge(case, self.policy, cases.limits(self.policy, self.now), "change", self.now)
        self.judged += [] if verdict.reason else [(case, verdict.change)] * senders

    @precondition(lambda self: self.judged)
    @rule(oldest=st.booleans())
    def a_sender_claims(self, oldest):
        case, change = self.judged.pop(0 if oldest else -1)
        claimed = receipts.claim(case, change, self.policy, "change", self.now)
        if isinstance(claimed, Receipt):
            counted = Receipt.objects.sent().filter(counted_at__gt=self.now - verdicts.DAY)
            assert (self.is_stopped, counted.count() <= BUDGET) == (False, True)
            self.in_flight.append(claimed)

    @precondition(lambda self: self.in_flight)
    @rule(fate=st.sampled_from(["done", "done", "refused", "reply lost", "request lost"]))
    def a_send_ends(self, fate):
        receipt = self.in_flight.pop()
        if fate in ("done", "reply lost"):
            self.received.append(receipt)
        self.faults += "lost" in fate
        receipt.message.move({"done": "handed", "refused": "refused"}.get(fate, "uncertain"), ["sending"])

    @rule(had_sent=st.booleans())
    def the_site_crashes(self, had_sent):
        self.received += self.in_flight if had_sent else []
        self.faults += len(self.in_flight)
        for receipt in self.in_flight:
            receipt.message.move("uncertain", ["sending"])
        self.judged, self.in_flight = [], []

    @rule()
    def a_person_settles(self):
        for receipt in self.receipts(state=State.UNCERTAIN)[:1]:
            receipts.declare(receipt.key, receipt.receipt_id, arrived=receipt in self.received)

    @rule(ending=st.sampled_from(["completed", "completed", "error"]))
    def turns_end(self, ending):
        for receipt in self.receipts(state=State.ACCEPTED, is_open=True):
            case = self.case(receipt.plan_id)
            receipts.close(receipt, ending, verdicts.standing_of(case.summary, case.whole), self.now)

    @rule(stop=st.sampled_from([False, False, True]))
    def a_person_uses_the_switch(self, stop):
        self.is_stopped = stop
        Brake.switch(stop=stop, now=self.now)

    @invariant()
    def nothing_arrives_twice(self):
        resumed = {each.plan_id: each.resumptions for each in Stall.objects.all()}
        for (plan_id, _standing), times in Counter((each.plan_id, each.standing) for each in self.received).items():
            assert times <= 1 + resumed.get(plan_id, 0)
        for (plan_id, _step), times in Counter((each.plan_id, each.step_id) for each in self.received).items():
            assert times <= LIMIT * (1 + resumed.get(plan_id, 0))

    @invariant()
    def open_receipts_are_within_their_limits(self):
        opened = self.receipts(is_open=True)
        assert len({each.session_id for each in opened}) == len(opened)
        assert sum(each.state != State.UNCERTAIN for each in opened) <= 3 + self.faults
        assert sum(each.state == State.UNCERTAIN for each in opened) <= self.faults


@pytest.mark.django_db
def test_no_order_of_events_sends_a_change_twice_or_passes_a_limit():
    run_state_machine_as_test(Advancement, settings=settings(max_examples=60, stateful_step_count=60))


@pytest.mark.django_db
@pytest.mark.parametrize("ended", [False, True], ids=["another plan of the session", "the same change later"])
def test_each_constraint_alone_stops_a_sender_that_judged_before_the_first_one_claimed(ended):
    world = Advancement()
    for plan_id in ("a", "a" if ended else "b"):
        world.senders_judge(plan_id, 1)
    world.a_sender_claims(oldest=True)
    world.a_send_ends("done")
    if ended:
        world.turns_end("completed")
    world.the_clock_moves(2)
    world.a_sender_claims(oldest=True)
    assert (len(world.receipts()), world.in_flight) == (1, [])
    world.teardown()


@pytest.fixture
def claimed(db):
    """A world in which one sender has claimed a send, and a second has judged the same change."""
    world = Advancement()
    world.senders_judge("a", 2)
    world.a_sender_claims(oldest=True)
    yield world
    world.teardown()


def test_a_sender_that_loses_the_session_leaves_no_message(claimed):
    claimed.senders_judge("b", 1)
    claimed.a_sender_claims(oldest=False)
    assert list(Message.objects.all()) == [Receipt.objects.get().message]


def test_a_doubt_that_is_settled_on_the_message_frees_the_change_for_the_same_id(claimed):
    claimed.a_send_ends("request lost")
    first = Receipt.objects.uncertain().get()
    messages.declare(first.receipt_id, arrived=False)
    assert Receipt.objects.refused().get().reason == "The prompt did not reach the session."
    claimed.the_clock_moves(2)
    claimed.a_sender_claims(oldest=True)
    assert Receipt.objects.get().state == State.SENDING
    assert list(Message.objects.values_list("message_id", "attempt")) == [(first.receipt_id, 2)]


@pytest.mark.parametrize("place", [CANCELLED, REMOVED])
def test_a_rules_prompt_that_the_agent_took_and_dropped_is_not_sent_again(claimed, place):
    claimed.a_send_ends("done")
    tracing.record(Message.objects.get(), Trace(place))
    assert Message.objects.get().is_void
    claimed.turns_end("interrupted")
    claimed.the_clock_moves(2)
    claimed.a_sender_claims(oldest=True)
    assert claimed.in_flight == []
    assert Receipt.objects.accepted().get().ending == "interrupted"


def test_a_start_whose_prompt_was_lost_reads_as_not_sent(claimed):
    Receipt.objects.update(kind=Receipt.Kind.START)
    claimed.a_send_ends("done")
    claimed.turns_end("interrupted")
    tracing.record(Message.objects.get(), Trace(CANCELLED))
    assert Receipt.objects.get().state == State.REFUSED


def test_a_start_counts_against_the_daily_budget_even_where_rules_run_dry(claimed):
    Policy.objects.update(daily_budget=1, dry_run=True)
    task = Task(source="x", repository_key=shapes.WORKSPACE, folder=shapes.WORKSPACE)
    Receipt.objects.update(kind=Receipt.Kind.START, fingerprint=None)
    assert holds.by_limits(task, claimed.now) == holds.Hold("BUDGET")
    claimed.a_send_ends("refused")
    assert holds.by_limits(task, claimed.now) is None


def test_admin_shows_a_receipts_state_and_cause(admin_client, claimed):
    claimed.a_send_ends("request lost")
    listed = admin_client.get("/admin/plans/receipt/", {"message__state__exact": "uncertain"})
    assert '<td class="field-state">Uncertain</td>' in listed.text
    opened = admin_client.get(f"/admin/plans/receipt/{Receipt.objects.get().pk}/change/")
    assert "rabisite stopped before the agent answered." in opened.text


@given(
    start=st.sampled_from([time(22), time(0), time(1, 30)]),
    end=st.sampled_from([time(1, 45), time(2, 30), time(7)]),
    day=st.sampled_from([datetime(2027, 3, 27, 18, tzinfo=UTC), datetime(2027, 10, 30, 18, tzinfo=UTC)]),
    minutes=st.integers(0, 900),
)
def test_quiet_hours_follow_the_wall_clock_through_daylight_saving(start, end, day, minutes):
    policy, now = Policy(quiet_from=start, quiet_until=end, time_zone="Europe/Berlin"), day + timedelta(minutes=minutes)
    clock, until = now.astimezone(zoneinfo.ZoneInfo("Europe/Berlin")).time(), verdicts.quiet_until(policy, now)
    assert bool(until) == ((clock >= start) + (clock < end) == (2 if start < end else 1))
    assert not until or timedelta(0) < until - now <= timedelta(hours=10)
