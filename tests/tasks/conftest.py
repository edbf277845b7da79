import pytest

from tests.support.checkout import Checkout
from tests.support.tasks import StandInAgent, TaskDesk


@pytest.fixture
def agent(tmp_path):
    return StandInAgent(tmp_path)


@pytest.fixture
def checkout(tmp_path):
    return Checkout(tmp_path / "果园 shop")


@pytest.fixture
def desk(site_for, agent, checkout):
    """A shared site, whose only agent is this test's stand-in."""
    site = site_for("tasks")
    site.set("tasks", acp_agents=f"Stand-in: {agent.command()}", sessions_per_repository=2)
    return TaskDesk(site, checkout.path)
