import pytest

from tests.support.commands import call_command
from tests.support.waiting import until


@pytest.fixture
def locked(data, start_site):
    """A site that needs sign-in. `people` has it as a user of each role sees it."""
    site = start_site(require_sign_in=True)
    site.people = {role: site.signed_in(f"{role}-person", role) for role in ("viewer", "operator", "admin")}
    return site


@pytest.fixture
def with_sample(data, locked):
    call_command(data, "demo").check_returncode()
    until(lambda: "Which way" in locked.people["viewer"].page("/").text())
