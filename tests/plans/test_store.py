from datetime import timedelta

import pytest
from django.db import IntegrityError
from django.utils import timezone

from plans.cache import store
from plans.models import PlanKey, PlanSummary, Submission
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
