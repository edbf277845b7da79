from datetime import timedelta

import pytest
from django.apps import apps
from django.utils import timezone

from plans.cache import freshness
from plans.models import Persona, Receipt, Submission
from rabisite.access.models import Act
from rabisite.builtin import sample
from rabisite.builtin.models import HistoryRecord, Plan
from rabisite.runtime import retention
from rabisite.sessions.models import Message, Session
from tests.support.hosts import new_host
from tests.support.searching import fill

pytestmark = pytest.mark.django_db

OLD = timezone.now() - timedelta(days=366)
WITHOUT_A_RULE = {
    "made by people, and theirs to delete": "builtin.Persona builtin.Route builtin.Skill builtin.Status builtin.Plan "
    "builtin.Feedback builtin.File plans.Policy plans.Rule host.Host host.Machine access.Token auth.User auth.Group "
    "agent.RequiredPersona plans.TrustedRepository plans.Repository plans.Repeat plans.LastChoices",
    "of a fixed size": "builtin.Identity plans.Brake runtime.Setting runtime.Lease auth.Permission "
    "contenttypes.ContentType",
    "a mirror of the Manager": "plans.Link plans.Persona plans.SessionBinding plans.PlanSummary plans.Listing "
    "plans.PlanBinding plans.PlanDetail",
    "pruned by the task that writes them": "recap.Sidecar recap.Page recap.Absence plans.Alert plans.AlertReceiver",
    "deleted when its process ends": "host.Run host.Offer",
    "deleted with the row that they belong to": "plans.SentFile host.Span access.PushSubscription "
    "plans.Branch plans.Merge plans.Inclusion host.Whereabouts agents.Bridge agent.Briefing "
    "plans.TaskResult plans.CommandRun plans.PullRequest",
    "the only record of what was spent, once an agent drops its transcripts": "host.ModelReply host.Spending "
    "host.Bookmark",
    "never written": "axes.AccessFailureLog axes.AccessAttemptExpiration axes.AccessLog",
}


def prune():
    for rows in retention.expired(timezone.now()):
        while retention.delete_some(rows):
            pass


def test_every_table_has_a_rule_or_a_reason_to_have_none():
    ruled = {rows.model for rows in retention.expired(timezone.now())}
    others = {model._meta.label for model in apps.get_models() if model not in ruled}
    assert others == set(" ".join(WITHOUT_A_RULE.values()).split())


@pytest.mark.parametrize(
    ("persona", "is_gone_kept"),
    [({}, False), ({"problem": "away"}, True), ({"verified_at": None}, True), ({"unreadable": 1}, True)],
)
def test_a_receipt_stays_while_it_could_prevent_a_send(persona, is_gone_kept):
    source = freshness.read().source
    fill(["Finished long ago"], source=source, role="completed")
    whole = {"listed": True, "verified_at": OLD, "wants_scan": False}
    Persona.objects.update_or_create(source=source, role_id="Mika", defaults=whole | persona)
    cases = {
        "accepted": {},
        "uncertain": {"ending": "", "is_open": True},
        "dry": {"ending": "", "is_dry": True},
        "inherited": {"ending": "", "kind": "inherited"},
        "refused": {"ending": ""},
        "recently refused": {"ending": "", "counted_at": timezone.now()},
        "gone": {"plan_id": "gone"},
        "gone but open": {"plan_id": "gone", "is_open": True},
        "another Manager's": {"plan_id": "gone", "source": "other"},
    }
    for name, fields in cases.items():
        usual = {"source": source, "role_id": "Mika", "plan_id": "plan-0", "ending": "completed", "is_open": False}
        Receipt.objects.create(
            receipt_id=name,
            fingerprint=name,
            session_id=name,
            **usual | {"created_at": OLD, "counted_at": OLD} | fields,
        )
    prune()
    dropped = set(cases) - set(Receipt.objects.values_list("receipt_id", flat=True))
    assert dropped == {"refused"} | (set() if is_gone_kept else {"gone"})


def test_so_does_a_prompt_or_a_send_whose_fate_is_unknown():
    Session.objects.create(host=new_host(), session_id="here", updated_at=OLD)
    for session, state in ((each, state) for each in ("here", "gone") for state in ("done", "uncertain", "refused")):
        its = "received" if state == "done" else state
        Message.objects.create(
            message_id=f"{session} {state}", session_id=session, state=its, started_at=OLD, deadline=OLD
        )
        Submission.objects.create(key=f"{session} {state}", state=state, started_at=OLD, deadline=OLD)
    prune()
    kept = set(Message.objects.values_list("message_id", flat=True))
    assert kept == {"here done", "here uncertain", "gone uncertain"}
    assert set(Submission.objects.values_list("state", flat=True)) == {"uncertain"}


def test_a_receipt_keeps_its_outcome_when_its_message_goes():
    for name, fields in {"ended": {"ending": "completed"}, "open": {"is_open": True}}.items():
        message = Message.objects.create(
            message_id=name, state="received", was_handed=True, started_at=OLD, deadline=OLD
        )
        Receipt.objects.create(receipt_id=name, message=message, created_at=OLD, counted_at=OLD, **fields)
    prune()
    assert not Message.objects.exists()
    assert [each.state for each in Receipt.objects.all()] == ["accepted", "accepted"]


def test_old_records_go_in_batches_and_each_plan_keeps_its_last_state():
    sample.load()
    Act.objects.bulk_create([Act(), *(Act(at=OLD) for _ in range(1200))])
    HistoryRecord.objects.update(recorded_at=OLD)
    before = HistoryRecord.objects.count()
    prune()
    assert Act.objects.count() == 1
    assert before > HistoryRecord.objects.count() == Plan.objects.count() == 9
