import gc
import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.support import databases, extras
from tests.support.environment import path_without
from tests.support.paths import RECORDINGS

pytest_plugins = ["tests.support.browser", "tests.support.engines", "tests.support.site_fixtures"]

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
    parser.addoption("--without-extras", action="store_true", help="Let --no-skips pass a test that lacks an extra.")


def pytest_configure(config):
    for name in [name for name in os.environ if name.lower() in ("http_proxy", "https_proxy", "all_proxy")]:
        del os.environ[name]
    # The tests start the program hundreds of times, and each start would compile all of it again.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    # A site offers these wherever it finds them, and no test may start the developer's own.
    scratch = tempfile.TemporaryDirectory(prefix="rabisite-path-")
    config.add_cleanup(scratch.cleanup)
    os.environ["PATH"] = path_without(("copilot", "gemini", "kimi", "qwen"), Path(scratch.name))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Every test that starts no site is quick. So are a few with a site for each room, which mark themselves."""
    for item in items:
        if not {"migrated", "bridge", "chromium", "tmp_path_factory"} & set(item.fixturenames):
            item.add_marker("quick")
    # The slow folders start first, so that no worker is left alone with one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("agents", "browser", "dsh", "team"))


def pytest_collection_finish():
    """As the server does: what was imported stays for good, and collecting it again and again is slow."""
    gc.freeze()
    gc.set_threshold(10_000)


def pytest_xdist_auto_num_workers():
    return min(os.cpu_count() + 1, 8)  # One more than the cores, because a test often waits for its site.


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    if lacking := ",".join(extras.lacking(item)):
        pytest.skip(f'It needs an extra: pip install -e ".[{lacking}]"')


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report, options = (yield), item.config.option
    if report.skipped and options.no_skips and not (options.without_extras and extras.lacking(item)):
        report.outcome, report.longrepr = "failed", f"Skipped, which --no-skips forbids: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def django_db_keepdb():
    """PostgreSQL and Windows cannot drop it while the site's threads are connected. It is a new one in each run."""
    return databases.ON_POSTGRES or os.name == "nt"
