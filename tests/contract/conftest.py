import pytest

from tests.support.agent import Agent


def pytest_generate_tests(metafunc):
    if "agent" in metafunc.fixturenames:
        metafunc.parametrize("agent", ["builtin", *["given"] * bool(metafunc.config.option.manager_url)], indirect=True)


@pytest.fixture
def agent(request, builtin):
    options = request.config.option
    place = (options.manager_url, options.manager_persona) if request.param == "given" else (builtin.origin,)
    with Agent(*place) as agent:
        yield agent


@pytest.fixture
def viewer(agent, builtin, site):
    """A site that shows the agent's Manager."""
    if agent.origin == builtin.origin:
        return builtin
    site.connect(agent, wait=False).wait_until_fresh(120)
    return site
