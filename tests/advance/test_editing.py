"""Rules in the dialog, in admin and in files."""

import json

import pytest

from tests.support.html import Html
from tests.support.rules import RULE
from tests.support.standin import VERSIONS


def field(page, status, name):
    return page.attribute(f"[data-status='{status}'] [name$='-{name}']", "name")


def saved(world):
    return world.rules.settings()["policy"]


def upload(world, content, page=None, do="import"):
    return world.site.submit(page or world.rules.dialog(), "#rules", {"file": ("rules.json", content)}, do=do)


def sides(page, where=".conflicts"):
    return page.texts(f"{where} .sides > *")


def admin_page(world):
    [(pk,)] = world.sql("SELECT id FROM plans_policy")
    address = f"/admin/plans/policy/{pk}/change/"
    return address, world.site.page(address, as_owner=True)


def admin_post(world, address, page, **changes):
    return Html(world.site.owner.post(address, data=page.form("#content form")[1] | changes))


@pytest.mark.parametrize("version", VERSIONS)
def test_starters_are_filled_in_previewed_on_a_plan_and_saved_only_when_asked(world):
    world.plan("p", title="A real plan")
    page = world.rules.dialog()
    assert ([each["data-status"] for each in page.all("details[data-status][open]")], saved(world)["enabled"]) == (
        [world.running],
        False,
    )
    assert not page.all("[data-status='待审批'], [data-status='暂停']")
    assert page.text(f"[data-status='{world.running}'] .meaning").count(".") == 1
    page = world.site.submit(page, "#rules", do="starters")
    page = world.site.submit(page, "#rules", do=page.attribute("details[open] [value^=preview]", "value"))
    assert ("A real plan" in page.text("#preview pre"), saved(world)["rules"]) == (True, {})
    assert page.text(f"[data-status='{world.running}'] .chip") == "Not saved"
    preview = page.all("#preview pre")[0].get_text()
    assert world.site.submit(page, "#rules", do="save").text(".saved") == "Saved"
    defaults = {"condition": "changed", "cooldownMinutes": 10, "maxRunsPerStep": 3, "enabled": True}
    assert saved(world)["rules"][world.running].items() >= defaults.items()
    assert world.rules.check()["p"]["prompt"] == preview


@pytest.mark.parametrize("version", ["0.2.0"])
def test_the_starter_that_waits_for_a_due_time_has_due_plans_looked_for(world):
    page = world.site.submit(world.rules.dialog(), "#rules", do="starters")
    assert "Nothing looks for plans that are due" in world.site.submit(page, "#rules", due="").text("#rules")
    world.site.submit(page, "#rules")
    assert saved(world)["rules"]["等待 QA"]["condition"] == "due"
    assert saved(world)["due"]


def test_a_mistake_marks_its_field_and_keeps_what_was_typed(world):
    page = world.rules.dialog()
    typed = {field(page, "执行中", "prompt"): "继续\r\n下一步", field(page, "执行中", "cooldown_minutes"): "0"}
    refused = world.site.submit(page, "#rules", quiet_from="22:00", **typed)
    assert (refused.status, saved(world)["rules"]) == (422, {})
    assert {each["name"].rpartition("-")[2] for each in refused.all("[aria-invalid]")} == {
        "cooldown_minutes",
        "quiet_until",
    }
    mended = {
        field(page, "执行中", "cooldown_minutes"): " １５ ",
        "quiet_until": "７：３０",
        "time_zone": " asia/shanghai",
    }
    assert world.site.submit(refused, "#rules", **mended).status == 200
    policy = saved(world)
    assert (policy["quietUntil"], policy["timeZone"]) == ("07:30", "Asia/Shanghai")
    assert (policy["rules"]["执行中"]["prompt"], policy["rules"]["执行中"]["cooldownMinutes"]) == ("继续\n下一步", 15)


def test_a_save_changes_only_what_its_user_changed(world):
    world.rules.save({"执行中": {}})
    first, second = world.rules.dialog(), world.rules.dialog()
    world.site.submit(first, "#rules", dry_run="on", **{field(first, "执行中", "prompt"): "First"})
    assert world.site.submit(second, "#rules", **{field(first, "执行中", "cooldown_minutes"): "7"}).status == 200
    assert saved(world)["dryRun"]
    assert saved(world)["rules"]["执行中"].items() >= {"prompt": "First", "cooldownMinutes": 7}.items()


def test_a_conflict_shows_both_sides_until_it_is_saved_again(world):
    world.rules.save({"执行中": {}})
    first, second = world.rules.dialog(), world.rules.dialog()
    name = field(first, "执行中", "prompt")
    world.site.submit(first, "#rules", **{name: "First"})
    warned = world.site.submit(second, "#rules", **{name: "Second"})
    assert warned.status == 409
    assert saved(world)["rules"]["执行中"]["prompt"] == "First"
    previewed = world.site.submit(warned, "#rules", do=warned.attribute("details[open] [value^=preview]", "value"))
    assert sides(warned) == sides(previewed) == ["Executing · Prompt", "Theirs First", "Yours Second"]
    world.site.submit(previewed, "#rules")
    assert saved(world)["rules"]["执行中"]["prompt"] == "Second"


@pytest.mark.parametrize("button", ["import", "save"])
def test_an_import_shows_what_it_changes_and_saves_nothing_yet(world, button):
    world.rules.save({"执行中": {}}, dryRun=True)
    page = upload(world, json.dumps({"dryRun": False, "rules": {"执行中": RULE}}).encode(), do=button)
    assert sides(page, "#imported") == ["Dry run: record, but send nothing", "Now On", "After saving Off"]
    assert saved(world)["dryRun"]
    world.site.submit(page, "#rules")
    assert not saved(world)["dryRun"]


def test_after_a_second_bad_file_the_page_still_says_what_saving_would_change(world):
    world.rules.save({"执行中": {}})
    first = upload(world, json.dumps({"rules": {}}).encode())
    second = upload(world, b"{broken", first)
    assert "Nothing was changed" not in second.text("#rules")
    assert "The earlier file is filled in" in second.text("#imported")
    assert sides(second, "#imported") == sides(first, "#imported") != []
    assert sides(world.site.submit(second, "#rules", do="preview:rule0"), "#imported") == sides(first, "#imported")


def test_an_import_that_meets_a_conflict_keeps_both_versions(world):
    world.rules.save({"执行中": {}})
    earlier = world.rules.dialog()
    world.rules.save({"执行中": {"prompt": "Theirs"}})
    page = upload(world, json.dumps({"rules": {"执行中": RULE | {"prompt": "Filed"}}}).encode(), earlier)
    assert sides(page, "[role=alert]") == ["Executing · Prompt", "Theirs Theirs", "Yours Filed"]
    assert page.all(".saved") == []
    assert saved(world)["rules"]["执行中"]["prompt"] == "Theirs"


def test_admin_has_the_same_validation_and_offers_the_statuses_that_take_a_rule(world):
    world.rules.save({"执行中": {}})
    address, page = admin_page(world)
    offered = page.texts("#id_rules-0-status option")
    assert "Executing" in offered
    assert "Awaiting approval" not in offered
    assert "needs a prompt" in admin_post(world, address, page, **{"rules-0-prompt": " "}).text()
    for status in ("暂停", "待审批", "Executing"):
        assert "Select a valid choice" in admin_post(world, address, page, **{"rules-0-status": status}).text()
    assert admin_post(world, address, page, **{"rules-0-cooldown_minutes": "２０"}).status == 302
    warned = admin_post(world, address, page, **{"rules-0-cooldown_minutes": "30"})
    assert sides(warned) == ["Executing · Cooldown (minutes)", "Theirs 20", "Yours 30"]
    assert admin_post(world, address, warned).status == 302
    assert saved(world)["rules"]["执行中"]["cooldownMinutes"] == 30


def test_an_admin_form_can_be_saved_after_the_rules_were_replaced_elsewhere(world):
    world.rules.save({"执行中": {}, "分析中": {}})
    address, page = admin_page(world)
    world.rules.save({"等待 QA": {}})
    assert admin_post(world, address, page, daily_budget="9").status == 302
    assert saved(world)["dailyBudget"] == 9
    assert list(saved(world)["rules"]) == ["等待 QA"]


def test_rules_that_are_deleted_and_made_again_in_admin_never_reuse_a_revision(world):
    world.rules.save({"执行中": {}})
    revision, address = world.rules.settings()["revision"], admin_page(world)[0].replace("change", "delete")
    assert admin_post(world, address, world.site.page(address, as_owner=True)).status == 302
    address = "/admin/plans/policy/add/"
    page = world.site.page(address, as_owner=True)
    assert "No persona is routed" in admin_post(world, address, page, path="/nowhere", role_id="Mika").text()
    assert admin_post(world, address, page, path=f' "{world.rabi.workspace}/" ', role_id="Mika").status == 302
    assert world.rules.ask("settings", {"policy": {"rules": {}}, "revision": revision}).status_code == 400
    rule = {"rules-0-status": "执行中", "rules-0-prompt": "P", "rules-0-condition": "due"}
    assert admin_post(world, *admin_page(world), **rule).status == 302
    assert saved(world)["rules"]["执行中"]["condition"] == "due"


@pytest.mark.parametrize(
    "as_saved",
    [
        bytes,
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: content.replace(b'n": 1', b'n": "1"').replace(b"continue", " Ｃontinue".encode()),
    ],
    ids=["plain", "BOM and CRLF", "retyped"],
)
def test_an_export_imports_the_same_but_never_turns_automation_on(world, as_saved):
    world.rules.save({"执行中": {"prompt": "继续\n下一步"}}, enabled=True, quietFrom="22:00", quietUntil="06:00")
    before, content = saved(world), world.site.http.get("/advance/export/", params=world.rules.place).content
    world.rules.save({}, enabled=False, quietFrom="", quietUntil="")
    assert world.site.submit(upload(world, as_saved(content)), "#rules").status == 200
    assert saved(world) == before | {"enabled": False}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ({"rules": {"执行中": RULE | {"cooldownMinutes": 0}}}, "rules.执行中.cooldownMinutes"),
        ({"rules": {"执行中": RULE | {"maxRunsPerStep": "many"}}}, "maxRunsPerStep"),
        ({"rules": {"执行中": RULE | {"action": "explode"}}}, "rules.执行中.action"),
        ({"rules": {"执行中": RULE | {"prompt": "x" * 8001}}}, "rules.执行中.prompt"),
        ({"rules": {"执行中": RULE | {"prompt": "a\0b"}}}, "rules.执行中.prompt"),
        ({"rules": {"执行中": RULE | {"prompt": "half \ud83d"}}}, "not valid"),
        ({"rules": {"执行中": {"coolDown": 5}}}, "coolDown"),
        ({"rules": {"执行中": RULE, " 执行中 ": RULE}}, "two rules"),
        ({"rules": {"完成": RULE}}, "rules.完成.enabled"),
        ({"rules": {}, "timeZone": "Mars"}, "timeZone"),
        ({"version": 2, "policy": {}}, "version"),
        ({}, "rules"),
        (b'{"rules": {"a": {}, "a": {}}}', "a is given twice"),
        (b'{"rules": ', "not valid JSON"),
        ('{"rules": {"执行中": {}}}'.encode("gbk"), "not UTF-8"),
        ('{"rules": {}}'.encode("utf-16"), "not UTF-8"),
        (b" " * 1_000_001, "larger than 1 MB"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_an_invalid_import_names_the_field_and_changes_nothing(world, content, message):
    world.rules.save({"执行中": {}})
    before, page = (
        world.rules.settings(),
        upload(world, content if isinstance(content, bytes) else json.dumps(content).encode()),
    )
    assert (page.status, message in page.text("footer .note"), world.rules.settings()) == (422, True, before)


def test_the_rule_of_a_lost_status_stays_visible_and_inactive(world):
    world.rules.save({"Renamed away": {}})
    page = world.rules.dialog()
    assert page.text("[data-status='Renamed away'] summary") == "Renamed away Inactive"
    page = world.site.submit(page, "#rules")
    assert "Renamed away" in saved(world)["rules"]
    world.rabi.go_down()
    assert (
        "could not be read" in world.rules.dialog().text(),
        bool(world.rules.dialog().all("[data-status='执行中']")),
    ) == (True, True)
