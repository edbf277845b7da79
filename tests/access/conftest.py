import pytest

from tests.support.commands import call_command
from tests.support.waiting import until


@pytest.fixture
def locked(data, start_site):
    """A site with the sample that needs sign-in. `people` has it as a user of each role sees it."""
    call_command(data, "demo").check_returncode()
    site = start_site(require_sign_in=True)
    site.people = {role: site.signed_in(f"{role}-person", role) for role in ("viewer", "operator", "admin")}
    until(lambda: "Which way" in site.people["viewer"].page("/").text())
    return site
