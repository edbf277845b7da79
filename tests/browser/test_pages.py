"""A newcomer's first minutes, and every page in every look."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.commands import call_command
from tests.support.screen import open_home, row
from tests.support.served import ServedSite
from tests.support.waiting import until

pytestmark = pytest.mark.browser

SESSIONS = ("orders", "checkout", "mail", "desk", "new", "unknown")
DIALOG = "path=/home/you/orchard-shop"
LISTS = [
    "/?q=e",
    f"/workspace/?{DIALOG}&tag=bug",
    f"/workspace/?{DIALOG}&layout=board",
]
PAGES = [
    "/usage/",
    *LISTS,
    "/settings/",
    "/sign-in/",
    "/nowhere",
    *(f"/panel/?sessionId=sample-{each}" for each in SESSIONS),
]
PAGES += [
    "/?ended=20",
    "/?sessionId=sample-orders",
    "/session/?sessionId=sample-returns",
    f"/advance/settings/?{DIALOG}",
    f"/advance/check/?{DIALOG}",
]


def test_a_newcomer_loads_the_sample_approves_and_removes_it(start_site, new_page):
    site = start_site()
    page = new_page(site.link, 1100)
    page.get_by_role("button", name="Load the sample workspace").click()
    pane = page.locator("#pane")
    expect(pane.locator("mark.changed").first).to_have_text("<=")
    pane.get_by_role("button", name="Allow", exact=True).click()
    expect(pane.get_by_role("heading", name="Keep stock for each warehouse")).to_be_visible()
    expect(row(page, "sample-rounding")).to_contain_text("A real agent would go on now")
    row(page, "sample-mail").click()
    pane.get_by_label("A hosted service").check()
    pane.get_by_role("button", name="Send answer").click()
    expect(row(page, "sample-mail").locator(".presence")).to_have_text("Your turn")
    row(page, "sample-orders").click()
    pane.get_by_role("link", name="Plan 2/4").click()
    plan = pane.frame_locator("iframe")
    plan.get_by_role("button", name="Approve").click()
    expect(plan.locator(".badge")).to_have_text("Approval recorded")
    expect(plan.locator("#answered")).to_contain_text("Sent, waiting for the agent.")
    expect(pane.locator(".presence")).to_have_text("Your turn")
    page.get_by_role("link", name="rabisite").click()
    page.wait_for_url(site.origin + "/")
    page.locator("[data-confirm]").click()
    page.locator("[data-confirm]").click()
    expect(page.get_by_role("heading", name="Agents on this machine")).to_be_visible()


def test_the_owner_tests_and_saves_a_connection(start_site, rabi, new_page):
    rabi.put("p", "s")
    page = new_page(start_site().link)
    page.get_by_role("link", name="Settings", exact=True).click()
    page.get_by_label("Search the settings").fill("ＲＡＢＩ fixed address")
    expect(page.get_by_label("Theme")).to_be_hidden()
    page.get_by_label("Rabi, at a fixed address").check()
    page.get_by_label("Manager address").fill(rabi.origin[7:])
    page.get_by_role("button", name="Test the connection").click()
    expect(page.locator("#findings")).to_contain_text("Plans: 1.")
    page.locator("#save-connection").click()
    expect(page.get_by_text("Saved")).to_be_visible()
    page.get_by_label("Search the settings").fill("")
    page.get_by_label("Language", exact=True).select_option("zh-hans")
    page.get_by_label("Theme").select_option("dark")
    page.get_by_role("button", name="Apply").click()
    page.get_by_role("link", name="rabisite").click()
    expect(row(page, "s").locator(".badge")).to_have_text("执行中")
    expect(page.locator("html")).to_have_css("background-color", "rgb(28, 30, 35)")


def test_admin_adds_steps_under_the_same_policy(start_site, new_page):
    site = start_site()
    site.http.post("/sample/")
    page = new_page(site.link)
    page.goto(f"{site.origin}/admin/builtin/plan/add/?task_session=s")
    page.locator("#id_persona").select_option(index=1)
    page.locator("#id_name").fill("By hand")
    page.locator("#id_steps-0-title").fill("One")
    page.get_by_role("button", name="Add a step").click()
    page.keyboard.type("Two")
    page.locator("[name=_save]").last.click()
    page.goto(f"{site.origin}/panel/?sessionId=s")
    expect(page.locator(".step-title")).to_have_text(["One", "Two"])


@pytest.fixture(scope="module")
def sample(migrated, tmp_path_factory):
    folder = shutil.copytree(migrated, tmp_path_factory.mktemp("sample") / "data")
    call_command(folder, "demo").check_returncode()
    site = ServedSite(folder)
    until(lambda: "Which way" in site.page("/").text())
    yield site
    site.stop()
    assert site.errors() == ""


@pytest.mark.parametrize(
    ("width", "scheme", "locale"), [(320, "light", "en"), (360, "dark", "zh-CN"), (1280, "dark", "en")]
)
@pytest.mark.parametrize("path", PAGES)
def test_it_fits_and_has_no_serious_accessibility_finding(sample, new_page, path, width, scheme, locale):
    page = new_page("about:blank", width, color_scheme=scheme, locale=locale)
    if path.startswith(("/?ended", "/?session", "/session/")):  # Only the owner sees their forms.
        sign_in(page, sample)
    page.goto(sample.origin + path)
    page.wait_for_load_state("networkidle")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == []


@pytest.mark.parametrize(("width", "height", "wanted"), [(1440, 900, 14), (390, 844, 10)])
def test_the_first_screen_shows_many_rows_and_the_first_request(sample, new_page, width, height, wanted):
    page = open_home(sample, new_page, width=width, height=height)
    expect(page.get_by_role("button", name="Allow", exact=True)).to_be_in_viewport(ratio=1)
    page.get_by_role("searchbox").click(position={"x": 10, "y": 10}, trial=True)  # Nothing covers it.
    bottoms = page.locator("li.session").evaluate_all("rows => rows.map((row) => row.getBoundingClientRect().bottom)")
    assert len([each for each in bottoms if each <= height]) >= wanted
