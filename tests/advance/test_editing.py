"""Rules in the dialog, in admin and in files."""

import json

import pytest

from tests.support.rules import RULE
from tests.support.standin import VERSIONS


def field(page, status, name):
    return page.attribute(f"[data-status='{status}'] [name$='-{name}']", "name")


def saved(world):
    return world.rules.settings()["policy"]


def upload(world, content):
    return world.site.submit(world.rules.dialog(), "#rules", {"file": ("rules.json", content)}, do="import")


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
    preview = page.all("#preview pre")[0].get_text()
    assert world.site.submit(page, "#rules", do="save").text(".saved") == "Saved"
    defaults = {"condition": "changed", "cooldownMinutes": 10, "maxRunsPerStep": 3, "enabled": True}
    assert saved(world)["rules"][world.running].items() >= defaults.items()
    assert world.rules.check()["p"]["prompt"] == preview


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


def test_two_editors_cannot_overwrite_each_other_unnoticed(world):
    first, second = world.rules.dialog(), world.rules.dialog()
    name = field(first, "执行中", "prompt")
    world.site.submit(first, "#rules", **{name: "First"})
    warned = world.site.submit(second, "#rules", **{name: "Second"})
    assert (warned.status, saved(world)["rules"]["执行中"]["prompt"]) == (409, "First")
    world.site.submit(warned, "#rules")
    assert saved(world)["rules"]["执行中"]["prompt"] == "Second"


def test_admin_has_the_same_validation_and_the_same_revision(world):
    def post(page, **changes):
        return world.site.owner.post(address, data=page.form("#policy_form")[1] | changes)

    world.rules.save({"执行中": {}})
    [(pk,)] = world.sql("SELECT id FROM plans_policy")
    address = f"/admin/plans/policy/{pk}/change/"
    page, dialog = world.site.page(address, as_owner=True), world.rules.dialog()
    assert "needs a prompt" in post(page, **{"rules-0-prompt": " "}).text
    assert "never advanced" in post(page, **{"rules-0-status": "暂停"}).text
    assert post(page, **{"rules-0-cooldown_minutes": "２０"}).status_code == 302
    assert "Someone else has saved" in post(page, **{"rules-0-cooldown_minutes": "30"}).text
    assert world.site.submit(dialog, "#rules").status == 409
    assert saved(world)["rules"]["执行中"]["cooldownMinutes"] == 20
    address = f"/admin/plans/policy/{pk}/delete/"
    assert (
        world.site.owner.post(
            address, data=world.site.page(address, as_owner=True).form("#content form")[1]
        ).status_code
        == 302
    )
    address, rule = (
        "/admin/plans/policy/add/",
        {"status": "执行中", "prompt": "P", "condition": "due", "action": "inspect"},
    )
    rule |= {"cooldown_minutes": "5", "max_runs_per_step": "2"}
    values = {"role_id": "Mika", "rules-TOTAL_FORMS": "1"} | {f"rules-0-{name}": value for name, value in rule.items()}
    page = world.site.page(address, as_owner=True)
    assert "No persona is routed" in post(page, path="/nowhere", **values).text
    assert post(page, path=f' "{world.rabi.workspace}/" ', **values).status_code == 302
    assert saved(world)["rules"]["执行中"]["condition"] == "due"


@pytest.mark.parametrize(
    "as_saved",
    [
        bytes,
        lambda content: b"\xef\xbb\xbf" + content.replace(b"\n", b"\r\n"),
        lambda content: content.decode().encode("utf-16"),
        lambda content: content.replace(b'n": 1', b'n": "1"').replace(b"continue", " Ｃontinue".encode()),
    ],
    ids=["plain", "BOM and CRLF", "UTF-16", "retyped"],
)
def test_an_export_imports_the_same_but_never_turns_automation_on(world, as_saved):
    world.rules.save({"执行中": {"prompt": "继续\n下一步"}}, enabled=True, quietFrom="22:00", quietUntil="06:00")
    before, content = saved(world), world.site.http.get("/advance/export/", params=world.rules.place).content
    world.rules.save({}, enabled=False, quietFrom="", quietUntil="")
    assert upload(world, as_saved(content)).status == 200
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
        ('{"rules": {"执行中": {}}}'.encode("gbk"), "not valid JSON"),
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
