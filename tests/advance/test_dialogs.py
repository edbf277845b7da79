import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.support.waiting import until

pytestmark = pytest.mark.browser


def open_dialog(new_page, its, name, **options):
    page = new_page(f"{its.site.origin}/workspace/?path={its.rabi.workspace}", **options)
    page.get_by_role("link", name=name).click()
    return page, page.get_by_role("dialog", name="Rules", exact=True)


def is_accessible(page):
    return [
        each["id"] for each in Axe().run(page).response["violations"] if each["impact"] in ("serious", "critical")
    ] == []


def test_rules_are_written_checked_and_sent_from_the_workspace_page(world, new_page):
    for plan_id in ("one", "two", "three"):
        world.plan(plan_id)
    world.plan("sharing", world.sessions["two"])
    world.plan("gated", role="approval")
    page, dialog = open_dialog(new_page, world, "Check the rules", width=360)
    expect(dialog.get_by_text("No plan can be advanced now.")).to_be_visible()
    expect(dialog.locator("[data-actions] > :visible")).to_have_text(["Check again"])
    dialog.get_by_role("link", name="Edit the rules").click()
    dialog.get_by_role("button", name="Fill in starter rules").click()
    expect(dialog.locator("details[open] .chip")).to_have_text("Not saved")
    for leave in (lambda: page.keyboard.press("Escape"), dialog.get_by_role("link", name="Check the rules").click):
        leave()
        leave()
        expect(dialog.get_by_text("Your changes are not saved.")).to_be_visible()
    dialog.get_by_role("button", name="Save").click()
    expect(dialog.get_by_text("Saved", exact=True)).to_be_visible()
    expect(dialog.locator("details[open] .chip")).to_have_text("In use")
    assert is_accessible(page)
    assert dialog.locator("#advance-body").evaluate("body => body.scrollWidth <= body.clientWidth")
    dialog.get_by_role("link", name="Check the rules").click()
    expect(dialog.locator("[data-phase=checking] .figure")).to_have_text("5/5")
    expect(dialog.locator("[data-plan=gated] .why")).to_have_text("It waits for your approval.")
    assert is_accessible(page)
    dialog.locator("[data-plan=one]").get_by_role("checkbox").check()
    dialog.get_by_role("button", name="Send selected").click()
    expect(dialog.locator("[data-plan=one] .why")).to_have_text("Sent")
    dialog.get_by_role("button", name="Advance all idle sessions").click()
    expect(dialog.locator("[data-phase=sending] .figure")).to_have_text("2/2")
    assert sorted(each["sessionId"] for each in world.sent()) == sorted(
        set(world.sessions.values()) - {world.sessions["gated"]}
    )
    dialog.get_by_role("link", name="Edit the rules").click()
    dialog.get_by_label("Sends in 24 hours").fill("9")
    page.keyboard.press("Escape")
    dialog.get_by_role("button", name="Discard them").click()
    expect(page.get_by_role("dialog")).to_have_count(0)


def test_checking_and_sending_can_be_cancelled(world, new_page):
    world.rules.save({world.running: {}})
    for number in range(250):
        world.host.change(f"s{number}", cwd=world.rabi.workspace)
        world.rabi.put(f"p{number}", taskBinding={"sessionId": f"s{number}", "workspace": world.rabi.workspace})
    until(lambda: world.rules.check(planIds=["p249"]).get("p249", {}).get("eligible"))
    page, held = new_page(f"{world.site.origin}/workspace/?path={world.rabi.workspace}"), []
    page.route(
        "**/advance/rows/*", lambda route: route.continue_() if route.request.url.endswith("=0") else held.append(route)
    )
    page.get_by_role("link", name="Check the rules").click()
    expect(page.locator("[data-phase=checking] .figure")).to_have_text("200/250")
    page.get_by_role("button", name="Cancel").click()
    expect(page.get_by_role("link", name="Check again")).to_be_visible()
    page.unroute("**/advance/rows/*")
    take = world.host.answers["prompt"]
    world.host.answers["prompt"] = lambda asked: (len(world.sent()) < 2 or world.rabi.released.wait(20)) and take(asked)
    page.get_by_role("button", name="Advance all idle sessions").click()
    expect(page.locator("[data-phase=sending] .figure")).to_have_text("1/250")
    until(lambda: len(world.sent()) == 2)
    page.get_by_role("button", name="Cancel").click()
    world.rabi.released.set()
    expect(page.locator("[data-result=accepted]")).to_have_count(2)
    assert world.settled() == 2
