import shutil

import pytest

from tests.support.site import Site, run_command
from tests.support.waiting import until


@pytest.fixture(scope="module")
def _locked(migrated, tmp_path_factory):
    folder = shutil.copytree(migrated, tmp_path_factory.mktemp("locked") / "data")
    run_command(folder, "demo").check_returncode()
    site = Site(folder, "--require-sign-in")
    site.people = {role: site.signed_in(f"{role}-person", role) for role in ("viewer", "operator", "admin")}
    until(lambda: "Which way" in site.people["viewer"].page("/").text())
    yield site
    site.stop()


@pytest.fixture
def locked(_locked):
    """A site with the sample that needs sign-in. `people` has it as a user of each role sees it."""
    yield _locked
    assert _locked.errors() == ""
