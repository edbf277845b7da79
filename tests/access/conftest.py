import pytest

from tests.support.commands import call_command
from tests.support.waiting import until


@pytest.fixture
def locked(data, start_site):
    """A site as a stranger sees it. `people` has it as a user of each role does."""
    site = start_site().as_stranger()
    site.people = {role: site.signed_in(f"{role}-person", role) for role in ("viewer", "operator", "admin")}
    return site


@pytest.fixture
def with_sample(data, locked):
    call_command(data, "demo").check_returncode()
    until(lambda: "Which way" in locked.people["viewer"].page("/").text())
