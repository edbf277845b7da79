import re
import shutil

import pytest

from tests.support.pair import Pair


@pytest.fixture(scope="module")
def _running(migrated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("pair")
    shutil.copytree(migrated, folder / "data")
    with Pair(folder) as pair:
        yield pair.start()


@pytest.fixture
def pair(_running):
    """Both running and connected, shared by the tests of a module."""
    yield _running
    _running.model.reset()
    _running.assert_quiet()


@pytest.fixture
def own(data):
    """A pair of the test's own, with nothing installed or started yet."""
    with Pair(data.parent) as pair:
        yield pair
        pair.assert_quiet()


@pytest.fixture
def open_host(new_page):
    """Opens DSH's page, past its notice, on the session with that title."""

    def open_(dsh, title="", **options):
        page = new_page("about:blank", 1400, 800, **options)
        # With only loopback up, the page would think that it is offline.
        page.add_init_script("Object.defineProperty(navigator, 'onLine', { get: () => true })")
        page.add_locator_handler(
            page.get_by_role("dialog").get_by_role("button", name=re.compile("Continue|继续")),
            lambda button: button.click(),
        )
        page.goto(dsh.link)
        if title:
            page.get_by_role("treeitem").get_by_text(title).click()
        return page

    return open_
