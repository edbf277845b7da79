import pytest

from tests.support.agent import Agent
from tests.support.feedback import Plan


@pytest.fixture
def plan(bridged):
    with Agent(bridged.origin) as agent:
        yield Plan(bridged, agent)
