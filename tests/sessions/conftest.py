import pytest

from tests.support.agent import Agent


@pytest.fixture
def agent(bridged):
    with Agent(bridged.origin) as its:
        yield its
