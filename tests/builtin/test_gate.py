"""No sequence of edits gets a plan past a request that the user has not approved."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from rabisite.builtin import documents, gate, rules
from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Persona, StatusRole
from rabisite.manager.decisions import Verdict

CATALOGUE = Catalogue.of(Persona())
NOW = datetime(2026, 1, 1, tzinfo=UTC)
STEPS = [{"id": "a", "title": "A", "approvalRequest": {"request": "first"}}, {"id": "b", "title": "B"}]

STEP_EDITS = st.fixed_dictionaries(
    {},
    optional={
        "completedAt": st.sampled_from(["now", None]),
        "title": st.sampled_from(["A", "Another"]),
        "detail": st.sampled_from(["", "Carefully."]),
        "approvalRequest": st.none()
        | st.fixed_dictionaries(
            {"request": st.sampled_from(["first", "second"])},
            optional={"responseStatus": st.sampled_from(["approved", "pending", "cancelled"])},
        ),
    },
)


def new_plan():
    return rules.apply(None, {"title": "T", "status": "execution", "steps": STEPS}, CATALOGUE, NOW)


def text_of(step):
    return step.title, step.detail, step.approval_request.request


def decided(verdict):
    return gate.decide(new_plan(), verdict, CATALOGUE)


def edited(plan, status=None, **first):
    """The plan after a write that changes these fields of its first step."""
    steps = documents.as_json(plan)["steps"]
    changes = {"steps": [steps[0] | first, *steps[1:]]} | ({"status": status} if status else {})
    return rules.apply(plan, changes, CATALOGUE, NOW + timedelta(seconds=1))


def asks(plan):
    return gate.is_asking(plan, CATALOGUE.named(plan.status).role)


class Gate(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.plan, self.now, self.approved, self.lifted = new_plan(), NOW, {}, False

    @property
    def role(self):
        return CATALOGUE.named(self.plan.status).role

    def write(self, changes):
        self.now += timedelta(seconds=1)
        finished = {step.id for step in self.plan.steps if step.completed_at}
        try:
            self.plan = rules.apply(self.plan, changes, CATALOGUE, self.now)
        except Refusal as refusal:
            assert str(refusal)
        for step in self.plan.steps:
            if step.id in finished and not step.completed_at:  # Reopening a step uses its approval up.
                self.approved.pop(step.id, None)

    @rule(
        order=st.lists(st.sampled_from("abc"), unique=True),
        edits=st.dictionaries(st.sampled_from("abc"), STEP_EDITS, max_size=2),
        current=st.sampled_from([None, *"abc"]),
    )
    def edit_steps(self, order, edits, current):
        stored = {step["id"]: step for step in documents.as_json(self.plan).get("steps", [])}
        steps = [stored.get(each, {"id": each, "title": each}) | edits.get(each, {}) for each in order]
        self.write({"steps": steps} | ({"currentStepId": current} if current else {}))

    @rule(role=st.sampled_from(StatusRole.values))
    def set_status(self, role):
        self.write({"status": role})

    @precondition(lambda self: gate.takes_decision(self.plan, self.role))
    @rule(verdict=st.sampled_from(Verdict))
    def decide(self, verdict):
        step = self.plan.step(self.plan.current_step_id)
        self.lifted |= verdict is Verdict.APPROVED
        self.approved[step.id] = text_of(step) if verdict is Verdict.APPROVED else None
        self.plan = gate.decide(self.plan, verdict, CATALOGUE)

    @invariant()
    def the_first_gate_holds_until_it_is_approved(self):
        if not self.lifted:
            assert self.plan.current_step_id == "a"
            assert not any(step.completed_at for step in self.plan.steps)
            assert self.role not in (
                StatusRole.EXECUTION,
                StatusRole.APPROVED,
                StatusRole.PACKAGE,
                StatusRole.QA,
                StatusRole.COMPLETED,
            )

    @invariant()
    def only_what_the_user_saw_is_approved(self):
        for step in self.plan.steps:
            if step.approval_request and (step.approval_request.response_status == "approved" or step.completed_at):
                assert self.approved.get(step.id) == text_of(step)

    @invariant()
    def the_status_says_approved_only_at_an_approved_step(self):
        if self.role == StatusRole.APPROVED:
            assert gate.is_approved(self.plan.step(self.plan.current_step_id))

    @invariant()
    def a_gate_that_holds_can_be_decided_on(self):
        if gate.holding(self.plan) and self.role != StatusRole.CLOSED:
            assert gate.takes_decision(self.plan, self.role)


TestGate = Gate.TestCase


@pytest.mark.parametrize("verdict", list(Verdict))
@pytest.mark.parametrize(
    "rewrite",
    [
        {"approvalRequest": {"request": "second"}},
        {"title": "Drop the table"},
        {"detail": "And the backups."},
    ],
    ids=str,
)
def test_a_rewritten_step_is_asked_again(verdict, rewrite):
    assert asks(edited(decided(verdict), **rewrite))


def test_leaving_the_request_out_does_not_hide_a_rewrite():
    assert asks(edited(decided(Verdict.APPROVED), title="Drop the table", approvalRequest=None))
    assert asks(edited(edited(decided(Verdict.APPROVED), approvalRequest=None), title="Drop the table"))


def test_a_step_cannot_be_rewritten_as_it_is_finished():
    with pytest.raises(Refusal, match="another title, detail or request"):
        edited(decided(Verdict.APPROVED), detail="And the backups.", completedAt="now")


@pytest.mark.parametrize("request_", [None, {"request": "first"}, {"request": "first", "responseStatus": "pending"}])
def test_an_approved_step_can_be_finished_from_memory(request_):
    moved = edited(decided(Verdict.APPROVED), approvalRequest=request_, completedAt="now")
    assert moved.current_step_id == "b"
    assert CATALOGUE.named(moved.status).role == StatusRole.EXECUTION


def test_a_reopened_step_needs_its_approval_again():
    reopened = edited(edited(decided(Verdict.APPROVED), completedAt="now"), completedAt=None)
    assert reopened.current_step_id == "a"
    assert asks(reopened)


@pytest.mark.parametrize("verdict", list(Verdict))
@pytest.mark.parametrize(
    ("status", "more"), [("approval", {}), (None, {"responseStatus": "pending"})], ids=["by status", "by request"]
)
def test_the_same_request_can_be_asked_again(verdict, status, more):
    assert asks(edited(decided(verdict), status, approvalRequest={"request": "first"} | more))


@pytest.mark.parametrize("verdict", [Verdict.CHANGES_REQUESTED, Verdict.REJECTED])
def test_a_refused_request_that_is_sent_anew_is_asked_again_and_an_echo_is_not(verdict):
    assert asks(edited(decided(verdict), approvalRequest={"request": "first"}))
    assert not asks(edited(decided(verdict)))


def test_no_write_sets_the_status_approved():
    ungated = rules.apply(None, {"title": "T", "steps": STEPS[1:]}, CATALOGUE, NOW)
    for before in (None, ungated, new_plan()):
        with pytest.raises(Refusal):
            rules.apply(before, {"title": "T", "status": "approved"}, CATALOGUE, NOW)


def test_a_decision_does_not_resume_a_paused_plan():
    paused = rules.apply(new_plan(), {"status": "paused"}, CATALOGUE, NOW)
    assert gate.decide(paused, Verdict.APPROVED, CATALOGUE).status == "暂停"


def test_pausing_and_resuming_comes_back_to_the_gate():
    paused = rules.apply(new_plan(), {"status": "paused"}, CATALOGUE, NOW)
    assert (paused.status, rules.apply(paused, {"status": "execution"}, CATALOGUE, NOW).status) == ("暂停", "待审批")
