import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.builtin import spelling
from rabisite.builtin.errors import Refusal
from tests.support import shapes

REQUEST = {"request": "May I?", "outOfScope": ["Sharding"]}


def with_step(**fields):
    return {"steps": [{"title": "A", **fields}]}


@pytest.mark.parametrize("name", ["approval_request", "ApprovalRequest", "approval-request", " ａpproval request"])
def test_another_spelling_of_a_field_is_taken(name):
    written = with_step(**{name: {"Request": "May I?", "out_of_scope": ["Sharding"]}})
    assert spelling.corrected(written) == (with_step(approvalRequest=REQUEST), [])


@pytest.mark.parametrize(
    ("written", "named"),
    [
        (with_step(aprovalRequest=REQUEST), r"steps\[0\].aprovalRequest"),
        (with_step(approval=REQUEST), r"steps\[0\].approval"),
        (with_step(needsApproval=True), "needsApproval"),
        (with_step(question="Which?"), "question"),
        (with_step(approvalRequest=REQUEST | {"command": "rm"}), "Did you mean commands"),
        (with_step(approvalRequest=REQUEST, approval_request={"request": "Other"}), "same field"),
        ({"approvalRequest": REQUEST}, "give a step"),
        ({"approval": REQUEST}, "give a step"),
    ],
)
def test_what_was_meant_for_the_user_is_named_and_refused(written, named):
    with pytest.raises(Refusal, match=named):
        spelling.corrected(written)


def test_any_other_unknown_field_is_reported(agent):
    plan_id = agent.create(gated=True)
    steps = shapes.steps(approvalRequest=shapes.REQUEST | {"risk": "High"}, owner="Me")
    answer = agent.patch(plan_id, steps=steps).json()
    assert answer["ignoredFields"] == ["steps[1].approvalRequest.risk", "steps[1].owner"]


def test_a_plan_that_was_read_can_be_sent_back_whole(agent):
    plan_id = agent.create(steps=shapes.steps(approvalRequest=shapes.REQUEST, questions=[shapes.QUESTION]))
    answer = agent.patch(plan_id, **agent.read(plan_id)).json()
    assert answer.keys() == {"code", "data"}


NAMES = st.sampled_from(["steps", "title", "approval_request", "Questions", "options", "taskBinding", "x"])
JSON = st.recursive(
    st.none() | st.integers() | st.text(max_size=3), lambda its: st.lists(its) | st.dictionaries(NAMES, its)
)


@given(st.dictionaries(NAMES, JSON))
def test_any_json_is_refused_or_corrected_once_and_for_all(written):
    try:
        corrected, _ignored = spelling.corrected(written)
    except Refusal:
        return
    assert spelling.corrected(corrected)[0] == corrected
