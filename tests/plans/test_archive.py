"""Attachments and changed files, from a session's log to its plan."""

import pytest

from tests.support import shapes
from tests.support.archiving import Log, bind
from tests.support.bridge import install, report
from tests.support.site import QUICK
from tests.support.standin import VERSIONS, failure
from tests.support.waiting import quiet, until
from tests.support.wire_server import HANG_UP


@pytest.fixture
def log(wired, host):
    wired.set("archive", plan_resources_retry_ms=150)
    return Log(host)


def names(rabi, plan_id="p"):
    return [each["name"] for each in rabi.plans["Mika", plan_id].get("attachments", [])]


def changed(site, log, step="do", **query):
    return site.drawn(log.id, **query).texts(f"[data-key={step}] .changed li")


@pytest.mark.parametrize("version", VERSIONS)
def test_a_users_files_go_to_the_one_bound_plan_once(wired, rabi, log):
    bind(wired, rabi, log, "p", attachments=[{"id": "old", "name": "old.md"}])
    log.attach(content=(large := bytes(range(256)) * 20_000))
    log.attach("second.png")
    until(lambda: names(rabi) == ["old.md", "shot.png", "second.png"])
    assert large in rabi.files.values()
    assert quiet(lambda: len(rabi.seen("PATCH"))) == 2


def test_a_picture_waits_for_a_plan_only_until_its_turn_is_over(wired, rabi, log):
    log.attach("too early.png")
    quiet(lambda: len(log.host.asked("resources")))
    log.host.change(log.id, running=True)
    log.attach("plan this.png")
    until(lambda: [each["name"] for each in log.tool(action="list")["pending"]] == ["plan this.png"])
    bind(wired, rabi, log, "p")
    until(lambda: names(rabi) == ["plan this.png"])


def test_with_several_plans_the_agent_or_the_user_assigns(wired, rabi, log):
    bind(wired, rabi, log, "p", "q")
    rabi.put("foreign", "someone-else")
    log.attach("one.png")
    log.attach("two.png")
    one, _two = (each["id"] for each in log.tool(action="list")["pending"])
    until(lambda: "await a plan: 2" in log.host.boards["context"][log.id].get("resources", ""))
    choice = {"action": "select", "roleId": "Mika", "planId": "q", "stepId": "check", "itemIds": [one]}
    for mistake, message in [
        ({"planId": "foreign"}, "not bound to this session"),
        ({"stepId": "nope"}, "Its steps: look, do, check"),
        ({"itemIds": [one, "nope"]}, "await no plan in this session: nope"),
        ({"itemIds": one}, "Expected `array | null`"),
    ]:
        assert message in log.tool(**choice | mistake)
    assert (rabi.seen("PATCH"), "selected" in log.tool(action="list")) == ([], False)
    assert log.tool(**choice)["selected"] == {"roleId": "Mika", "planId": "q", "stepId": "check"}
    log.write("a.py")
    until(lambda: names(rabi, "q") == ["one.png"] and changed(wired, log, "check", roleId="Mika", planId="q"))
    wired.submit(wired.drawn(log.id, roleId="Mika", planId="p"), "#unarchived form", do="assign")
    until(lambda: names(rabi, "p") == ["two.png"])


@pytest.mark.parametrize("version", VERSIONS)
def test_changed_files_show_on_the_step_at_once_and_are_written_after_the_turn(wired, rabi, log, version):
    bind(wired, rabi, log, "p")
    log.host.change(log.id, running=True)
    log.write(f"{shapes.WORKSPACE}/src/new.py", isNew=True, sha256="ab")
    log.write("src/new.py")
    log.write("/etc/outside.conf")
    report = {"path": "old.py", "change": "deleted", "summary": "Unused"}
    assert "not a file inside the workspace" in log.tool(action="record_changes", resources=[report | {"path": "../x"}])
    log.tool(action="record_changes", resources=[report])
    shown = ["Added src/new.py observed", "Deleted old.py reported"]
    until(lambda: changed(wired, log) == shown)
    rabi.change("p", currentStepId="check")
    assert quiet(lambda: len(rabi.seen("PATCH"))) == 0
    log.host.change(log.id, running=False)
    until(lambda: log.tool(action="list")["pending"] == [])
    records = [len(step.get("resourceRecords", [])) for step in rabi.plans["Mika", "p"]["steps"]]
    assert (records, len(rabi.seen("PATCH"))) == (([0, 3, 0], 1) if version == "newer" else ([0, 0, 0], 0))
    assert changed(wired, log) == shown


def test_the_newer_manager_takes_a_ninth_attachment(wired, rabi, log):
    eight = [{"id": f"a{number}", "name": "x", "size": 9_000_000} for number in range(8)]
    bind(wired, rabi, log, "p", attachments=eight)
    log.attach("ninth.png")
    until(lambda: names(rabi)[8:] == ["ninth.png"])


@pytest.mark.parametrize("version", ["0.2.0"])
def test_a_ninth_attachment_is_shown_as_stuck_until_there_is_room(wired, rabi, log):
    eight = [{"id": f"a{number}", "name": "x"} for number in range(8)]
    bind(wired, rabi, log, "p", attachments=eight)
    log.attach("ninth.png")
    until(lambda: "ninth.png: The plan already has 8" in wired.page("/").text("[data-need=stuck]"))
    assert rabi.seen("PATCH") == []
    rabi.change("p", attachments=eight[:7])
    wired.submit(wired.drawn(log.id), "#unarchived form", do="retry")
    until(lambda: names(rabi)[7:] == ["ninth.png"] and not wired.drawn(log.id).all("#unarchived"))


@pytest.mark.parametrize("arrives", [True, False])
def test_an_uncertain_upload_is_only_read_back(wired, rabi, log, arrives):
    bind(wired, rabi, log, "p")
    rabi.fault = lambda request: (arrives and rabi.route(request), HANG_UP)[1] if request.method == "PATCH" else None
    log.attach()
    until(lambda: rabi.seen("PATCH"))
    until(lambda: all("error" in each for each in log.tool(action="list")["pending"]))
    assert [each["uncertain"] for each in log.tool(action="list")["pending"]] == ([] if arrives else [True])
    assert (quiet(lambda: len(rabi.seen("PATCH"))), names(rabi)) == (1, ["shot.png"] * arrives)


def test_a_refused_upload_is_tried_three_times_and_then_left_to_the_user(wired, rabi, log):
    bind(wired, rabi, log, "p")
    rabi.fault = lambda request: failure(400, "Not this type.") if request.method == "PATCH" else None
    log.attach()
    page = until(lambda: (page := wired.drawn(log.id)).all("[data-state=stuck]") and page)
    assert ("Not this type." in page.text("#unarchived"), quiet(lambda: len(rabi.seen("PATCH")))) == (True, 3)
    assert not wired.submit(page, "#unarchived form", do="dismiss").all("#unarchived")


@pytest.mark.served
def test_the_queue_outlives_a_crash_in_the_middle_of_an_upload(start_site, bridge, rabi, tmp_path):
    site = start_site(manager_url=rabi.origin, **QUICK)
    token = install(site.folder, tmp_path / "dsh")
    log = Log(bridge(site=site, token=token))
    bind(site, rabi, log, "p")
    rabi.fault = lambda request: rabi.route(request) and rabi.freeze() if request.method == "PATCH" else None
    log.attach("during.png")
    until(lambda: names(rabi))
    site.stop(kill=True)
    rabi.fault = lambda request: None
    log.attach("while down.png")
    Log(bridge(report(log.id), site=start_site(manager_url=rabi.origin, **QUICK), token=token), log.id, log.found)
    until(lambda: names(rabi) == ["during.png", "while down.png"])
    assert quiet(lambda: len(rabi.seen("PATCH"))) == 2


def test_what_came_while_it_was_switched_off_is_never_archived(wired, rabi, log):
    bind(wired, rabi, log, "p")
    wired.set("archive", plan_resources_enabled="off")
    log.attach("private.png")
    assert "turned resource archiving off" in log.tool(action="list")
    quiet(lambda: len(log.host.calls))
    wired.set("archive", plan_resources_enabled="on")
    log.attach("later.png")
    until(lambda: names(rabi) == ["later.png"])


def test_tools_are_blocked_until_a_step_is_selected_only_when_that_is_set(wired, rabi, log):
    def blocked(*tools):
        return [bool(log.host.call("gate", {"sessionId": log.id, "toolName": each})) for each in tools]

    bind(wired, rabi, log, "p")
    assert blocked("write") == [False]
    wired.set("archive", plan_resources_require_step="on")
    assert blocked("write", "bash", "read") == [True, True, False]
    log.tool(action="select", roleId="Mika", planId="p", stepId="do")
    assert blocked("write") == [False]
    rabi.change("p", taskBinding=None)
    bind(wired, rabi, log, "stepless", steps=[])
    until(lambda: "stepless" in wired.statuses()["entries"].get(log.id, {}).values())
    assert blocked("write") == [False]
    bind(wired, rabi, log, "stepless", "second")
    assert blocked("read") == [True]
