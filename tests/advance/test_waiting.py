"""What a rule waits for, and what it does not."""

from datetime import UTC, datetime, timedelta

from tests.support import shapes
from tests.support.waiting import until


def waiting(world):
    return world.site.drawn(world.sessions["p"]).text("#waiting")


def test_the_next_step_is_sent_at_once_and_the_same_step_cools_down(world):
    world.rules.save({world.running: {"cooldownMinutes": 10}}, enabled=True)
    world.plan("p")
    until(world.sent)
    steps = shapes.steps()
    steps[1]["completedAt"] = datetime.now(UTC).isoformat()
    world.finish("p", steps=steps, currentStepId="check")
    until(lambda: len(world.sent()) == 2)
    world.finish("p", currentStep="Still at it")
    assert "It is cooling down. Until" in until(lambda: waiting(world))
    assert 500 < int(world.site.panel(world.sessions["p"]).attribute("#watch", "data-recheck")) <= 601
    assert world.settled() == 2


def test_the_panel_names_quiet_hours_and_stop_all(world):
    now = datetime.now(UTC)
    quiet = {"quietFrom": f"{now - timedelta(hours=1):%H:%M}", "quietUntil": f"{now + timedelta(hours=1):%H:%M}"}
    world.rules.save({world.running: {}}, enabled=True, **quiet)
    world.plan("p")
    assert "These are quiet hours. Until" in until(lambda: waiting(world))
    world.site.http.post("/advance/brake/")
    assert waiting(world) == "Its rule is waiting. Everything automatic is stopped."


def test_a_plan_whose_binding_names_no_workspace_is_checked_in_that_of_its_session(world):
    world.rules.save({world.running: {}})
    world.rabi.put("p", taskBinding={"agentType": "dsh", "sessionId": "later"})
    world.site.drawn("later")
    world.host.change("later", cwd=world.rabi.workspace)
    for title in ("First", "Second"):
        world.rabi.change("p", title=title)
        until(lambda title=title: world.rules.check().get("p", {}).get("title") == title)
        assert world.rules.check()["p"]["eligible"]
        assert world.site.page("/workspace/", path=world.rabi.workspace).texts(".results .name") == [title]


def test_the_settings_do_not_wait_for_the_first_scan(world):
    world.site.configure(manager="builtin")
    world.sql("UPDATE plans_persona SET verified_at = NULL, wants_scan = ?", True)
    world.rabi.fault = lambda request: request.path.endswith("/plans") and world.rabi.freeze()
    world.site.connect(world.rabi, wait=False, read_timeout_ms=120_000, request_timeout_ms=120_000)
    assert world.rules.ask("settings").status_code == 200
