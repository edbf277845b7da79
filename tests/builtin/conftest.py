import pytest

from tests.support.agent import Agent


@pytest.fixture
def agent(builtin):
    with Agent(builtin.origin) as agent:
        yield agent
