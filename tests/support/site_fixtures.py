"""Fixtures that give a test a site.

It is a new one in the test's own process, unless the test needs `rabisite serve`. Either fails the test if it logs.
"""

import contextlib
import shutil

import pytest

from rabisite.agents.dsh import hosts
from rabisite.runtime import options
from tests.support.bridge import Bridge, install, report
from tests.support.commands import run_command
from tests.support.extras import EXTRAS
from tests.support.in_process import folder as in_process_folder
from tests.support.in_process.site import InProcessSite
from tests.support.served import ServedSite
from tests.support.site import QUICK
from tests.support.standin import StandIn


def is_served(test):
    """Another program needs a port to reach the site at."""
    return "chromium" in test.fixturenames or any(map(test.get_closest_marker, ("served", *EXTRAS)))


@pytest.fixture(scope="session", autouse=True)
def _let_folders_reach_their_databases(django_db_blocker):
    in_process_folder.blocker = django_db_blocker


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
def start_site(request, data):
    """Starts sites of the test's own, all on that folder."""
    kind, sites = ServedSite if is_served(request.node) else InProcessSite, []

    def start(*flags, **variables):
        sites.append(kind(data, *flags, **variables))
        return sites[-1]

    yield start
    for each in sites:
        each.stop()
    assert [each.errors() for each in sites] == [""] * len(sites)


def _served_on_demand(migrated, tmp_path_factory):
    sites = {}

    def get(purpose):
        if purpose not in sites:
            sites[purpose] = ServedSite(shutil.copytree(migrated, tmp_path_factory.mktemp(purpose) / "data"))
        return sites[purpose]

    yield get
    for each in sites.values():
        each.stop()


@pytest.fixture(scope="session")
def _sites_of_the_run(migrated, tmp_path_factory):
    """For a site that keeps nothing of a test: all that it showed came from that test's stand-in Manager."""
    yield from _served_on_demand(migrated, tmp_path_factory)


@pytest.fixture(scope="module")
def _sites_of_the_file(migrated, tmp_path_factory):
    """For a site that keeps plans or sessions, so that no file depends on which others have run."""
    yield from _served_on_demand(migrated, tmp_path_factory)


def _put_settings_back(site):
    if "connection" in site.changed_sections:
        site.configure(manager="builtin")
    for section in options.sections():
        if section.key in site.changed_sections - {"connection"}:
            site.set(section.key, **{option.name: option.default for option in section.options})
    site.changed_sections.clear()


@pytest.fixture
def site_for(request, migrated, tmp_path_factory, _sites_of_the_run, _sites_of_the_file):
    """Gives the site for a purpose. In process, one site serves every purpose of a test."""
    sites = {}

    def get(purpose):
        key = purpose if is_served(request.node) else "all"
        if key not in sites and key == "all":
            sites[key] = InProcessSite(shutil.copytree(migrated, tmp_path_factory.mktemp("site") / "data"))
            stack.callback(sites[key].stop)
        elif key not in sites:
            sites[key] = (_sites_of_the_run if purpose == "external" else _sites_of_the_file)(purpose)
            stack.callback(_put_settings_back, sites[key])
        return sites[key]

    with contextlib.ExitStack() as stack:
        yield get
    assert [each.errors() for each in sites.values()] == [""] * len(sites)


@pytest.fixture
def builtin(site_for):
    """A site on its built-in Manager."""
    return site_for("builtin")


@pytest.fixture
def version():
    return "newer"


@pytest.fixture
def rabi(version):
    with StandIn(version) as manager:
        yield manager


@pytest.fixture
def site(rabi, site_for):
    """A site with default settings. `site.connect(rabi)` points it at the stand-in."""
    return site_for("external")


def _with_bridge(site):
    if not hasattr(site, "token"):
        home, is_real = site.folder.parent / "dsh", isinstance(site, ServedSite)
        site.token = install(site.folder, home) if is_real else site.call(hosts.enrol, str(home), "")
    site.configure(**QUICK)
    return site


@pytest.fixture
def bridged(site_for):
    """A site on its built-in Manager, with a bridge installed. `bridge` connects to it."""
    return _with_bridge(site_for("bridged"))


@pytest.fixture
def wired(rabi, site_for):
    """The same, on the stand-in Manager."""
    return _with_bridge(site_for("wired")).connect(rabi)


@pytest.fixture
def host(wired, bridge):
    """A stand-in bridge on that site, with the one session "s"."""
    return bridge(report("s"), site=wired)


@pytest.fixture
def bridge(request, site_for):
    """Connects stand-in bridges, each with the sessions that are given."""
    opened = []

    def connect(*reports, site=None, token=None, **hello):
        site = site or request.getfixturevalue("bridged")
        opened.append(Bridge(site, token or site.token, *reports, **hello))
        return opened[-1]

    yield connect
    for each in opened:
        each.close()
