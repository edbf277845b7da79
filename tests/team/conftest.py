import pytest

from tests.support.team import Team, servers


@pytest.fixture(scope="module")
def _servers():
    with servers() as both:
        yield both


@pytest.fixture
def team(_servers, tmp_path):
    with Team(tmp_path / "shared", *_servers) as its:
        yield its
    assert its.logged() == set()
