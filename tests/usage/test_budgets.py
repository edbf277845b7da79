"""A rule stops when its turns have spent its budget."""

import pytest
from django.core.exceptions import ValidationError

from plans.advance.forms import RuleForm
from tests.support.agent import Agent
from tests.support.hooked import Hooked
from tests.support.rules import Rules
from tests.support.waiting import until

STATUS, PROMPT = "执行中", "Do the step."


class Ruled:
    """A session that takes its rule's prompt at each stop."""

    def __init__(self, site, folder, agent):
        self.its, self.agent, self.rounds = Hooked(site, folder, folder), agent, 0
        self.its.hook("SessionStart")
        self.plan_id = agent.create(taskBinding={"sessionId": self.its.id})
        site.drawn(self.its.id)
        self.rules = Rules(site, self.its.cwd, "default")
        until(lambda: self.rules.ask("settings").status_code == 200)

    def save(self, **budget):
        self.rules.save({STATUS: {"action": "continue", "prompt": PROMPT} | budget}, enabled=True)

    def is_prompted_again(self, *spent, **options):
        """The agent ends a turn in which it has moved to a new step."""
        self.rounds += 1
        step = {"id": f"step{self.rounds}", "title": "Next"}
        self.agent.patch(self.plan_id, steps=[step], currentStepId=step["id"])
        until(lambda: self.its.site.drawn(self.its.id).all(f"#steps [data-key={step['id']}]"))
        for tokens in spent:
            self.its.spend(tokens, **options)
        return PROMPT in self.its.hook("Stop")

    @property
    def waiting(self):
        return self.its.site.drawn(self.its.id).text("#waiting")


@pytest.fixture
def ruled(bridged, tmp_path):
    with Agent(bridged.origin, "default") as agent:
        yield Ruled(bridged, tmp_path, agent)


def test_it_stops_at_its_budget_says_so_and_goes_on_when_that_is_raised(ruled):
    ruled.save(budgetUsd=1)
    ruled.its.hook("UserPromptSubmit", prompt="The user's own turn")
    assert ruled.is_prompted_again(1_000_000)
    assert ruled.is_prompted_again(40_000)
    assert not ruled.is_prompted_again(40_000)
    assert "The rule has spent its budget." in ruled.waiting
    assert ruled.rules.dialog().text("[data-spent]").endswith("80.0k tokens · $1.20")
    assert ruled.its.site.page("/usage/", sessionId=ruled.its.id).texts("#rules td")[1:] == ["80.0k", "$1.20"]
    assert ruled.its.row().text(".about .total") == "1.1M tokens · $16.20"
    ruled.save()  # As a program would that knows nothing of budgets.
    assert ruled.rules.reasons()[ruled.plan_id] == "budget_spent"
    ruled.save(budgetUsd=2)
    assert PROMPT in ruled.its.hook("Stop")


def test_a_budget_of_tokens_stops_the_rule_at_its_last_token(ruled):
    ruled.save(budgetTokens=1000)
    assert ruled.is_prompted_again()
    assert ruled.is_prompted_again(999)
    assert not ruled.is_prompted_again(1)
    assert "The rule has spent its budget." in ruled.waiting


def test_a_turn_that_the_agent_begins_itself_counts_with_the_one_before(ruled):
    ruled.save(budgetTokens=1000)
    assert ruled.is_prompted_again()
    ruled.its.spend(600)
    assert PROMPT not in ruled.its.hook("Stop")
    ruled.its.hook("UserPromptSubmit", prompt="<task-notification>The build has ended.</task-notification>")
    assert not ruled.is_prompted_again(400)
    assert "The rule has spent its budget." in ruled.waiting


def test_a_budget_that_cannot_be_counted_stops_the_rule_too(ruled):
    ruled.save(budgetUsd=1)
    assert ruled.is_prompted_again()
    assert not ruled.is_prompted_again(500, model="home-made")
    assert "no known price" in ruled.waiting
    assert ruled.its.row().text(".about .total") == "500 tokens · no known price"
    ruled.save(budgetUsd=None, budgetTokens=1000)
    assert ruled.is_prompted_again()
    assert not ruled.is_prompted_again()
    assert "tokens of its last turn are not known" in ruled.waiting


@pytest.mark.parametrize(("typed", "stored"), [(" ＄２．５ ", 2.5), ("", None)])
def test_a_budget_is_read_as_people_type_it(typed, stored):
    assert RuleForm.base_fields["budget_usd"].clean(typed) == stored


@pytest.mark.parametrize("typed", ["1,50", "nan", "lots"])
def test_a_budget_that_is_no_plain_number_is_refused(typed):
    with pytest.raises(ValidationError, match="Enter a number"):
        RuleForm.base_fields["budget_usd"].clean(typed)
