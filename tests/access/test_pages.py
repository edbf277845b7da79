"""What each role is offered in a browser."""

import pytest
from playwright.sync_api import expect

from tests.support import databases
from tests.support.commands import call_command

pytestmark = pytest.mark.browser

PLACE = "path=/home/you/orchard-shop"
PAGES = ["/?sessionId=sample-orders", "/settings/", f"/advance/settings/?{PLACE}", f"/advance/check/?{PLACE}"]
PAGES += [f"/panel/?sessionId=sample-{each}" for each in ("orders", "checkout", "new", "unknown")]
# The buttons that would post, by the address that they post to.
OFFERED = """[...document.querySelectorAll("form[method=post] button, button[hx-post], [data-do=all]")]
  .filter((each) => each.checkVisibility())
  .map((each) => new URL(each.form?.getAttribute("action") ?? "/advance/send/", location).pathname)"""


def signed_in(site, new_page, name, role):
    return new_page(call_command(site.folder, "login", "--user", name, "--role", role).stdout.strip())


def offered(site, page):
    found = set()
    for path in PAGES:
        page.goto(site.origin + path, wait_until="networkidle")
        page.locator("details.menu").evaluate_all("menus => menus.forEach((each) => (each.open = true))")
        found.update(page.evaluate(OFFERED))
    return found


@pytest.mark.usefixtures("with_sample")
def test_a_viewer_is_offered_nothing_that_would_be_refused(locked, new_page):
    assert offered(locked, signed_in(locked, new_page, "vera", "viewer")) == {"/settings/appearance/", "/sign-out/"}


@pytest.mark.usefixtures("with_sample")
def test_an_operator_is_offered_no_control_of_an_admins(locked, new_page):
    found = offered(locked, signed_in(locked, new_page, "otto", "operator"))
    assert found >= {"/panel/answer/", "/snooze/", "/recap/read/"}
    assert [each for each in found if each.startswith(("/sample/", "/advance/settings/", "/settings/"))] == [
        "/settings/appearance/"
    ]


def test_a_removed_user_is_told_so(locked, new_page):
    page = signed_in(locked, new_page, "gone", "viewer")
    page.wait_for_load_state("networkidle")
    databases.sql(locked.folder, "UPDATE auth_user SET is_active = ? WHERE username = 'gone'", False)
    expect(page.get_by_text("You are no longer signed in")).to_be_visible()
    expect(page.get_by_text("Disconnected")).to_be_hidden()
