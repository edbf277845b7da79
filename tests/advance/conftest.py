import pytest

from tests.support.advancing import World
from tests.support.agent import unique
from tests.support.bridge import report
from tests.support.waiting import until


@pytest.fixture
def world(wired, rabi, bridge):
    rabi.workspace = f"/srv/{unique('place')}"
    wired.connect(rabi, cache_age_ms=1000)
    its = World(wired, rabi, bridge(report("unused"), site=wired))
    until(lambda: its.rules.ask("settings").status_code == 200)
    wired.configure(cache_age_ms="")
    yield its
    for table in ("rule", "policy", "receipt", "stall", "brake"):
        its.sql(f"DELETE FROM plans_{table}")
