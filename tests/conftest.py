import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from rabisite.runtime import options
from tests.support import databases
from tests.support.bridge import Bridge, install, report
from tests.support.paths import RECORDINGS
from tests.support.site import QUICK, Site, run_command
from tests.support.standin import StandIn

pytest_plugins = ["tests.support.browser", "tests.support.engines"]

settings.register_profile(
    "quick", derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")

# The recordings are another program's text, so they are not part of this repository.
collect_ignore = [] if RECORDINGS.is_dir() else ["manager/test_recordings.py"]


def pytest_addoption(parser):
    parser.addoption("--manager-url", help="Also run the contract tests on this Manager. They write plans to it.")
    parser.addoption("--manager-persona", default="Mika", help="An existing, routed persona of that Manager.")
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_configure(config):
    for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        del os.environ[name]
    # The tests start the program hundreds of times, and each start would compile all of it again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that starts no site is quick. So are a few with a site for each room, which mark themselves."""
    for item in items:
        if not {"migrated", "bridge", "chromium", "tmp_path_factory"} & set(item.fixturenames):
            item.add_marker("quick")
    # The slow folders start first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("agents", "browser", "dsh", "team"))


def pytest_xdist_auto_num_workers():
    return min(os.cpu_count() + 1, 8)  # One more than the cores, because a test often waits for its site.


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped, which --no-skips forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_keepdb():
    """PostgreSQL and Windows cannot drop it while the site's threads are connected. It is a new one in each run."""
    return databases.ON_POSTGRES or os.name == "nt"


@pytest.fixture(scope="session")
def migrated(tmp_path_factory):
    """A data folder after its first start. Copying it spares each site the migrations."""
    folder = tmp_path_factory.mktemp("migrated")
    run_command(folder, "login").check_returncode()
    return folder


@pytest.fixture
def data(migrated, tmp_path):
    """A data folder of the test's own."""
    return shutil.copytree(migrated, tmp_path / "data")


@pytest.fixture
def start_site(data):
    """Starts sites of the test's own, all on that folder."""
    sites = []

    def start(*flags, **variables):
        sites.append(Site(data, *flags, **variables))
        return sites[-1]

    yield start
    for each in sites:
        each.stop()
    assert [each.errors() for each in sites] == [""] * len(sites)


@pytest.fixture(scope="module")
def _shared_sites(migrated, tmp_path_factory):
    """Shared within a file only, so that no file depends on which others have run."""
    sites = {}

    def get(name):
        if name not in sites:
            sites[name] = Site(shutil.copytree(migrated, tmp_path_factory.mktemp(name) / "data"))
        return sites[name]

    yield get
    for each in sites.values():
        each.stop()


@pytest.fixture
def builtin(_shared_sites):
    """A running site on its built-in Manager, shared by tests that each use a persona of their own."""
    site = _shared_sites("builtin")
    yield site
    assert site.errors() == ""


@pytest.fixture
def version():
    return "newer"


@pytest.fixture
def rabi(version):
    with StandIn(version) as manager:
        yield manager


@pytest.fixture
def site(_shared_sites, rabi):
    """A running site with default settings and quick polls. `site.connect(rabi)` points it at the stand-in."""
    site = _shared_sites("external")
    yield site
    site.reset()
    assert site.errors() == ""


def _with_bridge(site):
    if not hasattr(site, "token"):
        site.token = install(site.folder, site.folder.parent / "dsh")
        site.configure(**QUICK)
    return site


@pytest.fixture
def bridged(_shared_sites):
    """A running site on its built-in Manager, with a bridge installed. `bridge` connects to it."""
    site = _with_bridge(_shared_sites("bridged"))
    yield site
    assert site.errors() == ""


@pytest.fixture
def wired(_shared_sites, rabi):
    """The same, on the stand-in Manager, with every setting at its default again afterwards."""
    site = _with_bridge(_shared_sites("wired")).connect(rabi)
    yield site
    for section in options.sections():
        if section.key in site.changed_sections - {"connection", "cache", "embedding"}:
            site.set(section.key, **{option.name: option.default for option in section.options})
    site.changed_sections.clear()
    site.configure(manager="builtin")
    assert site.errors() == ""


@pytest.fixture
def host(wired, bridge):
    """A stand-in bridge on that site, with the one session "s"."""
    return bridge(report("s"), site=wired)


@pytest.fixture
def bridge(request):
    """Connects stand-in bridges, each with the sessions that are given."""
    opened = []

    def connect(*reports, site=None, token=None, **hello):
        site = site or request.getfixturevalue("bridged")
        opened.append(Bridge(site, token or site.token, *reports, **hello))
        return opened[-1]

    yield connect
    for each in opened:
        each.close()
