from plans.starting.terms import Terms
from rabisite.manager import wire


def test_a_plan_has_the_key_that_format_2_stored_for_its_task():
    gated = wire.Step("b", "Fix", approval_request=wire.ApprovalRequest(request="May I?"))
    plan = wire.Plan("p", title="Export", focus="Faster", steps=(wire.Step("a", "Measure", "Twice."), gated))
    assert Terms.of(plan).key == "a366c1ddebe2376450874867bd90dbe6"
