import pytest

from tests.support.model import Model
from tests.support.recaps import RECAP, Desk


@pytest.fixture
def desk(wired, host):
    return Desk(wired, host)


@pytest.fixture
def model(wired):
    """An endpoint that the site is set to use."""
    its = Model()
    its.aside = lambda asked: RECAP
    wired.set("recap-model", recap_endpoint=its.origin)
    yield its
    its.stop()
