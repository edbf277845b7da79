"""A newcomer's first minutes, and every page in every look."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.browser import sign_in
from tests.support.commands import call_command
from tests.support.served import ServedSite
from tests.support.waiting import until

pytestmark = pytest.mark.browser

SESSIONS = ("orders", "checkout", "mail", "desk", "new", "unknown")
DIALOG = "path=/home/you/orchard-shop"
LISTS = [
    "/?q=e",
    "/?workspace=/home/you/orchard-shop",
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
    "/session/?sessionId=sample-returns",
    f"/advance/settings/?{DIALOG}",
    f"/advance/check/?{DIALOG}",
]


def test_a_newcomer_loads_the_sample_approves_and_removes_it(start_site, new_page):
    site = start_site()
    page = new_page(site.link)
    page.get_by_role("button", name="Load the sample workspace").click()
    migrating = page.locator("[data-key='session:sample-migrate']")
    migrating.get_by_role("button", name="Allow", exact=True).click()
    expect(migrating).to_contain_text("This is the sample, so nothing ran.")
    asking = page.locator("[data-key='session:sample-mail']")
    asking.get_by_label("A hosted service").check()
    asking.get_by_role("button", name="Send answer").click()
    expect(asking.locator(".presence")).to_have_text("Your turn")
    page.locator("[data-session=sample-orders]").click()
    page.wait_for_url("**/session/*")
    page.get_by_role("button", name="Approve").click()
    expect(page.locator(".badge")).to_have_text("Approval recorded")
    expect(page.locator("#answered")).to_contain_text("Sent, waiting for the agent.")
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
    expect(page.locator("[data-session=s] .badge")).to_have_text("执行中")
    expect(page.locator("html")).to_have_css("background-color", "rgb(20, 22, 26)")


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
    if "ended" in path or "/session/" in path:  # Only the owner sees their forms.
        sign_in(page, sample)
    page.goto(sample.origin + path)
    page.wait_for_load_state("networkidle")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    violations = Axe().run(page).response["violations"]
    serious = [each for each in violations if each["impact"] in ("serious", "critical")]
    assert [(each["id"], [node["html"] for node in each["nodes"]]) for each in serious] == []
