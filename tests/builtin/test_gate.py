"""No sequence of edits gets a plan past a request that the user has not approved."""

from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from rabisite.builtin import documents, gate, rules
from rabisite.builtin.catalogue import Catalogue
from rabisite.builtin.errors import Refusal
from rabisite.builtin.models import Persona, Role
from rabisite.manager.decisions import Verdict

CATALOGUE = Catalogue.of(Persona())
NOW = datetime(2026, 1, 1, tzinfo=UTC)
STEPS = [{"id": "a", "title": "A", "approvalRequest": {"request": "first"}}, {"id": "b", "title": "B"}]

STEP_EDITS = st.fixed_dictionaries(
    {},
    optional={
        "completedAt": st.sampled_from(["now", None]),
        "approvalRequest": st.none()
        | st.fixed_dictionaries(
            {"request": st.sampled_from(["first", "second"])},
            optional={"responseStatus": st.sampled_from(["approved", "pending", "cancelled"])},
        ),
    },
)


def new_plan():
    return rules.apply(None, {"title": "T", "status": "execution", "steps": STEPS}, CATALOGUE, NOW)


class Gate(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.plan, self.now, self.approved, self.lifted = new_plan(), NOW, set(), False

    @property
    def role(self):
        return CATALOGUE.named(self.plan.status).role

    def write(self, changes):
        self.now += timedelta(seconds=1)
        try:
            self.plan = rules.apply(self.plan, changes, CATALOGUE, self.now)
        except Refusal as refusal:
            assert str(refusal)

    @rule(
        order=st.lists(st.sampled_from("abc"), unique=True),
        edits=st.dictionaries(st.sampled_from("abc"), STEP_EDITS, max_size=2),
        current=st.sampled_from([None, *"abc"]),
    )
    def edit_steps(self, order, edits, current):
        stored = {step["id"]: step for step in documents.as_json(self.plan).get("steps", [])}
        steps = [stored.get(each, {"id": each, "title": each}) | edits.get(each, {}) for each in order]
        self.write({"steps": steps} | ({"currentStepId": current} if current else {}))

    @rule(role=st.sampled_from(Role.values))
    def set_status(self, role):
        self.write({"status": role})

    @precondition(lambda self: gate.is_asking(self.plan, self.role))
    @rule(verdict=st.sampled_from(Verdict))
    def decide(self, verdict):
        if verdict is Verdict.APPROVED:
            self.lifted = True
            self.approved.add((self.plan.current_step_id, gate.holding(self.plan).approval_request.request))
        self.plan = gate.decide(self.plan, verdict, CATALOGUE)

    @invariant()
    def the_first_gate_holds_until_it_is_approved(self):
        if not self.lifted:
            assert self.plan.current_step_id == "a"
            assert not any(step.completed_at for step in self.plan.steps)
            assert self.role not in (Role.EXECUTION, Role.APPROVED, Role.PACKAGE, Role.QA, Role.COMPLETED)

    @invariant()
    def only_what_the_user_saw_is_approved(self):
        for step in self.plan.steps:
            if step.approval_request and (step.approval_request.response_status == "approved" or step.completed_at):
                assert (step.id, step.approval_request.request) in self.approved


TestGate = Gate.TestCase


@pytest.mark.parametrize("verdict", list(Verdict))
def test_a_revised_request_is_asked_again(verdict):
    decided = gate.decide(new_plan(), verdict, CATALOGUE)
    steps = documents.as_json(decided)["steps"]
    steps[0]["approvalRequest"]["request"] = "second"
    assert gate.is_asking(revised := rules.apply(decided, {"steps": steps}, CATALOGUE, NOW), Role.APPROVAL)
    assert revised.status == "待审批"


def test_pausing_and_resuming_comes_back_to_the_gate():
    paused = rules.apply(new_plan(), {"status": "paused"}, CATALOGUE, NOW)
    assert (paused.status, rules.apply(paused, {"status": "execution"}, CATALOGUE, NOW).status) == ("暂停", "待审批")
