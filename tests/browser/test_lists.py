"""The home page and the workspace page."""

import re
import threading

import pytest
from playwright.sync_api import expect

from tests.support import shapes
from tests.support.page_scripts import RECORD_NOTIFICATIONS, SET_HIDDEN
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response, drip

pytestmark = pytest.mark.browser

KEEP_THE_POINTER_MOVING = """setInterval(
  () => document.body.dispatchEvent(new PointerEvent("pointermove", { bubbles: true, movementX: 1 })), 50)"""


@pytest.fixture
def plans(site, rabi):
    rabi.put("a", "one", title="修复登录", keywords=["bug"])
    rabi.put("b", "two", title="Export invoices", role="paused", secretaryBinding=shapes.binding("desk"))
    rabi.put("c", "three", title="Export orders")
    site.connect(rabi)


@pytest.fixture
def page(plans, site, new_page):
    return new_page(f"{site.origin}/workspace/?path={shapes.WORKSPACE}")


def names(page):
    return page.locator(".results .name")


def test_filters_live_in_the_address_so_back_and_reload_work(page):
    page.get_by_role("searchbox").press_sequentially("export", delay=80)
    expect(names(page)).to_have_text(["Export orders", "Export invoices"])
    page.locator(".facets").get_by_text("Paused").click()
    expect(names(page)).to_have_text(["Export invoices"])
    page.reload()
    expect(page.get_by_role("searchbox")).to_have_value("export")
    expect(names(page)).to_have_text(["Export invoices"])
    page.go_back()
    expect(names(page)).to_have_count(2)
    expect(page.locator("[name=status]:checked")).to_have_count(0)
    page.go_back()
    expect(names(page)).to_have_count(3)
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_clearing_the_filters_empties_the_fields(page):
    page.get_by_text("Archived 0", exact=True).click()
    page.get_by_role("searchbox").fill("nothing")
    expect(page).to_have_url(re.compile("q=nothing"))
    page.get_by_role("link", name="Clear the filters").click()
    expect(names(page)).to_have_count(3)
    expect(page.get_by_role("searchbox")).to_have_value("")


def test_it_works_by_keyboard_from_the_home_page_to_a_panel(plans, site, new_page):
    page = new_page(site.origin)
    page.get_by_role("link", name="Workspaces").press("Enter")
    page.wait_for_url("**/workspace/")
    page.get_by_role("link", name="orchard").press("Enter")
    expect(names(page)).to_have_count(3)
    page.keyboard.press("/")
    search = page.get_by_role("searchbox", name="Search this workspace")
    expect(search).to_be_focused()
    page.keyboard.type("zzz")
    expect(page.get_by_text("No plan matches.")).to_be_visible()
    page.keyboard.press("Escape")
    expect(names(page)).to_have_count(3)
    expect(search).to_be_focused()
    for key in ("ArrowDown", "/", "ArrowDown", "ArrowDown", "ArrowDown", "Enter", "ArrowDown", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page).to_have_url(re.compile("sessionId=desk&roleId=Mika&planId=b"))
    page.go_back()
    expect(names(page)).to_have_count(3)


def test_enter_in_the_home_search_opens_the_first_hit(plans, site, new_page):
    page = new_page(site.origin)
    page.keyboard.press("/")
    page.keyboard.type("orders")
    expect(names(page)).to_have_text(["Export orders"])
    expect(page.get_by_role("searchbox")).to_have_attribute("value", "orders")
    page.wait_for_load_state("networkidle")
    page.keyboard.press("Enter")
    expect(page.locator("h1")).to_have_text("Export orders")


def test_arrows_cross_the_board(page):
    page.get_by_text("Board").click()
    page.locator(".board [data-row]").first.focus()
    page.keyboard.press("ArrowRight")
    expect(page.locator(":focus")).to_contain_text("Export invoices")


@pytest.mark.parametrize(
    ("path", "field"),
    [("/", "[name=q]"), ("/settings/#section-needs", "[name=snooze_minutes]")],
)
def test_enter_that_ends_a_composition_submits_nothing(plans, site, new_page, path, field):
    page = new_page(site.origin + path)
    page.evaluate("addEventListener('submit', () => (window.submitted = true), true)")
    page.locator(field).focus()
    keyboard = page.context.new_cdp_session(page)
    keyboard.send("Input.imeSetComposition", {"text": "deng", "selectionStart": 4, "selectionEnd": 4})
    page.wait_for_timeout(300)
    assert page.url == site.origin + path  # Half a word is not searched for.
    keyboard.send("Input.insertText", {"text": "登"})
    # Safari's order: the key comes after the composition has ended.
    keyboard.send(
        "Input.dispatchKeyEvent", {"type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 229, "text": "\r"}
    )
    page.wait_for_timeout(300)
    assert (page.evaluate("window.submitted"), "/panel/" in page.url) == (None, False)
    if field == "[name=q]":
        expect(names(page)).to_have_text(["修复登录"])


def test_events_touch_only_what_changed_and_never_move_the_row_under_the_pointer(page, rabi):
    row = page.locator("[data-key='Mika/a']")
    row.hover()
    row.evaluate("row => (row.marked = true)")
    before = row.bounding_box()
    rabi.put_gated("new", "four")
    rabi.change("a", title="Renamed", keywords=[f"a rather long tag {n}" for n in range(7)])
    rabi.delete("c")
    expect(names(page)).to_have_text(["Export orders", "Renamed", "Export invoices", "Plan new"])
    expect(page.locator("[data-js-gone] .name")).to_have_text("Export orders")
    assert row.bounding_box() == before
    page.mouse.move(0, 0)
    expect(names(page)).to_have_text(["Plan new", "Renamed", "Export invoices"])
    assert row.evaluate("row => row.marked")


def test_a_search_replaces_the_rows_even_under_the_pointer(page):
    names(page).first.hover()
    page.get_by_role("searchbox").fill("登")
    expect(names(page)).to_have_text(["修复登录"])


def test_leaving_a_workspace_cancels_its_read(plans, site, rabi, new_page):
    hung_up = threading.Event()

    site.configure(read_timeout_ms=120_000, request_timeout_ms=120_000)
    rabi.fault = lambda request: request.param("query") and Response(drip(hung_up))
    page = new_page(f"{site.origin}/?workspace={shapes.WORKSPACE}&q=export")
    page.get_by_label("Search inside plans too").check()
    until(lambda: any(each.param("query") for each in rabi.requests))
    page.get_by_role("link", name="Sessions", exact=True).click()
    page.wait_for_timeout(100)
    assert hung_up.wait(20)


def test_a_hidden_tab_counts_in_its_title_without_polling_and_notifies_only_if_asked(plans, site, rabi, new_page):
    page = new_page("about:blank")
    page.add_init_script(RECORD_NOTIFICATIONS)
    page.goto(site.new_link())
    page.evaluate(SET_HIDDEN, True)
    quiet(lambda: len(rabi.requests))
    rabi.put_gated("first", "four")
    expect(page).to_have_title("(1) rabisite")
    page.evaluate(SET_HIDDEN, False)
    page.locator("#list-bar").get_by_label("More").click()
    page.get_by_role("button", name="Notify me").click()
    expect(page.get_by_role("button", name="Notify me")).to_have_attribute("aria-pressed", "true")
    rabi.put_gated("second", "five")
    expect(page).to_have_title("(2) rabisite")
    page.get_by_role("button", name="Snooze Plan first").click()
    expect(page).to_have_title("(1) rabisite")
    assert until(lambda: page.evaluate("shown")) == ["Your approval is needed: Plan second"]


@pytest.mark.parametrize("width", [360, 1000])
def test_something_that_waits_moves_no_row_until_the_pointer_rests(plans, site, rabi, new_page, width):
    page = new_page(site.origin, width)
    row = page.locator("[data-key='session:three']")
    row.hover()
    moving = page.evaluate(KEEP_THE_POINTER_MOVING)
    before = row.bounding_box()
    rabi.change("a", role="approval", steps=shapes.steps(approvalRequest=shapes.REQUEST))
    expect(page.locator("#sessions [data-need=approval]")).to_be_visible()
    assert page.locator("[data-js-chosen]").count() == 0  # Its pane would come a moment later, and move them.
    assert row.bounding_box() == before
    page.evaluate("timer => clearInterval(timer)", moving)
    # Other lists hold their rows for 20 s.
    expect(page.locator("#sessions > .session").first).to_have_attribute("data-need", "approval", timeout=15_000)
    expect(page.locator(".counts [data-key=needs]")).to_have_text("1 Needs you")


def test_enter_straight_after_typing_opens_the_first_match(plans, site, new_page):
    page = new_page(site.origin)
    page.get_by_role("searchbox").focus()
    page.keyboard.type("orders\n")
    expect(page.locator("article h1")).to_have_text("Export orders")


@pytest.fixture
def long_list(site, rabi):
    for number in range(40):
        rabi.put(f"p{number}", f"s{number}")
    site.connect(rabi)


def test_back_keeps_the_place_in_the_list_of_sessions(long_list, site, new_page):
    page = new_page(site.origin, 1000, 500)
    row = page.locator("#sessions [data-row]").nth(18)
    row.press("Enter")
    expect(page.locator("#pane:not([aria-busy]) > header")).to_be_attached()
    before = row.bounding_box()
    page.get_by_role("link", name="Usage").click()
    page.wait_for_url("**/usage/")
    page.go_back()
    expect(row).to_be_focused()
    assert row.bounding_box() == before


def test_back_keeps_the_scroll_position_and_the_focus(long_list, site, new_page):
    page = new_page(f"{site.origin}/workspace/?path={shapes.WORKSPACE}", height=500)
    row = page.locator("[data-row]").nth(18)
    row.focus()
    before = row.bounding_box()
    page.keyboard.press("Enter")
    expect(page.locator("article h1")).to_be_visible()
    page.go_back()
    expect(row).to_be_focused()
    assert row.bounding_box() == before
