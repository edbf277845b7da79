import pytest

from tests.support.checkout import Checkout
from tests.support.hooked import Hooked
from tests.support.tasks import StandInAgent, TaskDesk
from tests.support.wire_server import Response, WireServer


@pytest.fixture
def hook():
    server = WireServer(lambda request: server.heard.append(request.body) or server.answer())
    server.heard, server.answer = [], Response
    yield server
    server.stop()


@pytest.fixture
def terminal(tmp_path):
    def open_on(site):
        session = Hooked(site, tmp_path, tmp_path / "orchard")
        session.hook("SessionStart")
        return session

    return open_on


@pytest.fixture
def agent(tmp_path):
    return StandInAgent(tmp_path)


@pytest.fixture
def desk(builtin, agent, tmp_path):
    builtin.set("tasks", acp_agents=f"Stand-in: {agent.command()}")
    return TaskDesk(builtin, Checkout(tmp_path / "shop").path)
