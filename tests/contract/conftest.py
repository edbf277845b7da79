import json

import pytest

from rabisite.manager import wire
from tests.support import shapes
from tests.support.agent import Agent, session_id


def pytest_generate_tests(metafunc):
    if "agent" in metafunc.fixturenames:
        given = [pytest.param("given", marks=pytest.mark.served)] if metafunc.config.option.manager_url else []
        metafunc.parametrize("agent", ["builtin", *given], indirect=True)


@pytest.fixture
def agent(request, builtin):
    options = request.config.option
    place = (options.manager_url, options.manager_persona) if request.param == "given" else (builtin.origin,)
    with Agent(*place) as agent:
        yield agent


@pytest.fixture
def workspace(agent):
    """The workspace of the persona's route. The built-in Manager takes it from the first bound plan."""
    agent.create(taskBinding=shapes.binding(session_id(), f"/srv/{agent.persona}"))
    routes = (wire.load(json.dumps(each), wire.Route) for each in agent.http.get("/api/gateways").json())
    return next(route.workspaces[0] for route in routes if route.agent_role_id == agent.persona)


@pytest.fixture
def viewer(agent, builtin, site):
    """A site that shows the agent's Manager."""
    if agent.origin == builtin.origin:
        return builtin
    site.connect(agent, wait=False).wait_until_fresh(120)
    return site
