"""Values that stored data was made from, and that must therefore never change."""

from plans.starting.terms import Terms
from rabisite.access import callers
from rabisite.access.roles import Caller, Role
from rabisite.manager import wire


def test_a_plan_has_the_key_that_format_2_stored_for_its_task():
    gated = wire.Step("b", "Fix", approval_request=wire.ApprovalRequest(request="May I?"))
    plan = wire.Plan("p", title="Export", focus="Faster", steps=(wire.Step("a", "Measure", "Twice."), gated))
    assert Terms.of(plan).key == "a366c1ddebe2376450874867bd90dbe6"


def test_the_agents_token_that_is_made_from_an_operators_stays_the_same(db):
    """Other machines hold it, and only its digest is stored."""
    made = callers.trade(Caller("laptop (token)", Role.OPERATOR), "given")
    assert made == "620acc45bd4b4e1007e2063ff25497592e75ea24d0a787c1e20c92d2b7359268"
