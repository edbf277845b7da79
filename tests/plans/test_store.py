from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from plans.cache import details, store
from plans.models import PlanDetail, PlanKey, PlanSummary, Submission
from rabisite.manager import wire

pytestmark = pytest.mark.django_db


def merge(title, read_at):
    store.merge("source", "role", [wire.Summary("p", title)], read_at)
    return PlanSummary.objects.get().title


def test_a_read_that_began_earlier_neither_overwrites_nor_removes():
    now = timezone.now()
    assert [merge("Later", now), merge("Earlier", now - timedelta(seconds=1))] == ["Later", "Later"]
    assert not store.remove("source", "role", ["p"], now - timedelta(seconds=1))


def test_a_clock_that_was_set_back_does_not_freeze_a_row():
    merge("From the future", timezone.now() + timedelta(hours=1))
    assert merge("Now", timezone.now()) == "Now"
    PlanSummary.objects.update(read_at=timezone.now() + timedelta(hours=1))
    assert store.remove("source", "role", ["p"], timezone.now())


KEY = PlanKey("source", "role", "p")


def plan_at(minute, feedback=0):
    counted = wire.plan.FeedbackCount(feedback)
    return wire.Plan("p", f"At {minute}", updated_at=f"2026-01-01T00:0{minute}:00.000Z", approval=counted)


@pytest.fixture
def opened():
    """A plan whose detail was read a second ago."""
    read_at = timezone.now() - timedelta(seconds=1)
    details.note(KEY, plan_at(2), read_at)
    PlanSummary.objects.update(changed_at=read_at)
    PlanDetail.objects.create(plan=PlanSummary.objects.get(), body=wire.dump(plan_at(2)), read_at=read_at)
    return read_at


def test_the_answer_to_a_write_is_all_that_a_panel_needs(opened):
    assert details.note(KEY, plan_at(3), timezone.now())
    row = details.find(KEY)
    assert row.cached_detail.whole.title == row.title == "At 3"
    assert not row.is_outdated


@pytest.mark.parametrize(
    ("answer", "seconds_later"),
    [(plan_at(3, feedback=1), 0.5), (plan_at(1), 0.5), (plan_at(3), -0.5)],
    ids=["it has feedback", "it is an old answer, repeated", "a later read overtook the write"],
)
def test_any_other_answer_has_the_plan_read_again(opened, answer, seconds_later):
    details.note(KEY, answer, opened + timedelta(seconds=seconds_later))
    row = details.find(KEY)
    assert row.cached_detail.whole.title == "At 2"
    assert row.is_outdated


def test_a_late_first_sender_does_not_overwrite_the_result_of_a_retry():
    now, key = timezone.now(), PlanKey("s", "r", "p")
    wanted = Submission(key="k", text="x", **key._asdict())
    first, _ = wanted.claim(now - timedelta(minutes=5), 30)
    Submission.objects.of_plan(key).dismiss("k", now)
    retry, is_ours = wanted.claim(now, 30)
    assert is_ours
    first.settle(Submission.State.REFUSED, None)
    assert Submission.objects.get().state == Submission.State.SENDING
    retry.settle(Submission.State.DONE, None)
    assert Submission.objects.get().state == Submission.State.DONE


def test_the_database_itself_allows_one_record_for_a_send():
    now, wanted = timezone.now(), Submission(key="k", source="s", role_id="r", plan_id="p", text="x")
    assert [wanted.claim(now, 30)[1] for _ in range(2)] == [True, False]
    with pytest.raises(IntegrityError):
        Submission.objects.create(key="k", started_at=now, deadline=now)
