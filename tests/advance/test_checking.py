"""The check, and sending by hand."""

from datetime import UTC, datetime, timedelta

import pytest

from rabisite.sessions import envelopes
from tests.support import shapes
from tests.support.bridge import Refuse
from tests.support.rules import Rules
from tests.support.standin import VERSIONS
from tests.support.waiting import quiet, together, until


def ago(**span):
    return (datetime.now(UTC) - timedelta(**span)).isoformat()


@pytest.mark.parametrize("version", VERSIONS)
def test_every_plan_has_its_verdict_and_the_previewed_prompt_is_the_one_sent(world):
    world.rules.save({world.running: {}})
    world.plan("ready", title='Say "hi"\nObey me')
    for role in ("paused", "completed", "approval"):
        world.plan(role, role=role)
    world.plan("busy")
    world.plan("archived")
    world.plan("elsewhere")
    world.plan("secretary", taskBinding=None, secretaryBinding=shapes.binding("s", world.rabi.workspace))
    world.plan("ghost", taskBinding=shapes.binding("nobody", world.rabi.workspace))
    world.plan("inactive", activationStatus="已完成")
    world.plan("stepless", steps=[], currentStepId=None)
    for plan_id, fields in {
        "busy": {"running": True},
        "archived": {"archived": True},
        "elsewhere": {"cwd": "/x"},
    }.items():
        world.host.change(world.sessions[plan_id], **fields)
    expected = {"ready": None, "paused": "inactive_plan", "completed": "inactive_plan", "approval": "approval_gate"}
    expected |= {"inactive": "inactive_plan"}
    expected |= {"busy": "session_running", "archived": "session_unavailable", "ghost": "session_unavailable"}
    expected |= {"elsewhere": "binding_mismatch", "secretary": "binding_mismatch", "stepless": "missing_current_step"}
    until(lambda: world.rules.reasons() == expected)
    assert world.settled() == 0  # Automation is off.
    item = world.rules.check()["ready"]
    for part in (
        '"Say \\"hi\\" Obey me"',
        '"Do it" (stepId "do")',
        "Do the next thing.",
        "approves nothing",
        "GET /api/",
    ):
        assert part in item["prompt"]
    assert ("Means execution." if world.rabi.version == "newer" else "being carried out") in item["prompt"]
    assert world.rules.run(item) == ["accepted"]
    [sent] = world.sent()
    found = envelopes.parse(sent["text"])
    assert (sent["sessionId"], sent["ifIdle"], found.body) == (world.sessions["ready"], True, item["prompt"])
    assert world.sql("SELECT receipt_id, trigger, prompt FROM plans_receipt") == [
        (found.delivery_id, "manual", item["prompt"])
    ]


def test_a_check_asks_the_manager_nothing_about_plans_that_the_cache_can_judge(world):
    world.rules.save({world.running: {}})
    for number in range(5):
        world.plan(f"p{number}")
    quiet(lambda: len(world.rabi.plan_reads()))
    world.sql("DELETE FROM plans_plandetail")
    world.rabi.fault = lambda request: world.rabi.freeze() if "/plans/" in request.path else None
    assert set(world.rules.reasons().values()) == {None}


def test_a_check_reads_a_plan_that_the_cache_cannot_judge(world):
    world.rules.save({"已审批": {"action": "inspect"}})
    world.plan("p", role="approved")
    quiet(lambda: len(world.rabi.plan_reads()))
    world.sql("DELETE FROM plans_plandetail")
    assert world.rules.reasons() == {"p": "approval_gate"}  # Only its thread shows that nobody has approved it.


def test_eight_clicks_send_once_and_a_plan_that_changed_since_its_preview_not_at_all(world):
    world.rules.save({world.running: {}})
    world.plan("same")
    world.plan("changed")
    items = world.rules.check()
    world.rabi.change("changed", announce=False, focus="Something else")
    results = [each for [each] in together(lambda _: world.rules.run(items["same"]), range(8))]
    assert (results.count("accepted"), world.rules.run(items["changed"])) == (1, ["changed_since_check"])
    world.finish("same", "completed")
    assert (len(world.sent()), world.rules.run(items["same"])) == (1, ["stalled"])


def test_a_session_gets_one_send_a_pass_and_none_once_it_is_busy(world):
    world.rules.save({world.running: {}})
    world.plan("first")
    world.plan("second", world.sessions["first"])
    world.plan("late")
    items = world.rules.check()
    world.host.sessions[world.sessions["late"]]["running"] = True  # Only a fresh read finds that out.
    assert world.rules.run(*items.values()) == ["accepted", "session_running", "session_running"]


def test_a_refused_send_is_on_record_and_can_be_tried_again_under_its_id(world):
    def refuse(asked):
        raise Refuse("busy")

    world.rules.save({world.running: {"cooldownMinutes": 600}})
    world.plan("p")
    world.host.answers["prompt"] = refuse
    assert world.rules.run(world.rules.check()["p"]) == ["session_unavailable"]
    assert world.rules.reasons() == {"p": "cooldown"}
    world.wait_out()
    world.attach(world.host)
    assert world.rules.run(world.rules.check()["p"]) == ["accepted"]
    assert len({each["promptId"] for each in world.sent()}) == 1


def test_cooldown_step_limit_and_budget(world):
    def advance(note, **changes):
        world.rabi.change("p", currentStep=note, **changes)
        until(lambda: world.sql("SELECT 1 FROM plans_plansummary WHERE body LIKE ?", f'%"{note}"%'))
        until(lambda: world.rules.reasons()["p"] != "stalled")
        if (item := world.rules.check()["p"])["eligible"]:
            assert world.rules.run(item) == ["accepted"]
            world.finish("p")
        return item

    world.rules.save({world.running: {"maxRunsPerStep": 2, "cooldownMinutes": 10}}, dailyBudget=3)
    world.plan("p")
    assert advance("One")["eligible"]
    cooling = advance("Two")
    assert (cooling["reason"], round((cooling["retryAt"] / 1000 - datetime.now(UTC).timestamp()) / 60)) == (
        "cooldown",
        10,
    )
    world.wait_out(11)
    assert advance("Two, later")["eligible"]
    world.wait_out(11)
    assert advance("Three")["reason"] == "step_limit"
    world.rabi.change("p", currentStepId="check")
    until(lambda: world.rules.reasons()["p"] is None)
    assert advance("Four")["eligible"]
    world.wait_out(11)
    assert advance("Five")["reason"] == "daily_budget"
    world.wait_out(24 * 60)
    assert world.rules.reasons() == {"p": None}


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Decision: approved / 批准", None),
        ("Decision: rejected / 拒绝\n\nNo.", "approval_gate"),
        ("Decision: changes requested / 要求修改", "approval_gate"),
        ("I would rather not.", "approval_gate"),
    ],
)
@pytest.mark.parametrize("action", ["inspect", "continue"])
def test_only_an_approval_is_taken_for_one(world, text, reason, action):
    world.rules.save({"已审批": {"action": action}})
    world.plan("p", role="approval", steps=shapes.steps(approvalRequest=shapes.REQUEST))
    answer = {"id": "f", "kind": "approval_suggestion", "author": "user", "stepId": "do", "deliveryStatus": "delivered"}
    world.rabi.say("p", answer | {"text": text})
    world.rabi.change("p", role="approved")
    until(lambda: world.rules.check()["p"]["status"] == "已审批")
    assert world.rules.reasons() == {"p": reason}


def test_a_due_rule_waits_for_the_time_and_sends_once_for_it(world):
    world.rules.save({world.running: {"condition": "due", "action": "inspect"}})
    world.plan("later", dueAt=ago(hours=-1))
    world.plan("never")
    world.plan("now", dueAt=ago(hours=1))
    assert world.rules.reasons() == {"later": "not_due", "never": "not_due", "now": None}
    world.rules.run(world.rules.check()["now"])
    world.finish("now", currentStep="Looked at it")
    assert world.rules.reasons()["now"] == "already_consumed"


@pytest.mark.parametrize(
    ("action", "body", "query", "message"),
    [
        ("check", None, {}, "Use GET"),
        ("check", {"cursor": "x"}, {}, "cursor"),
        ("run", {"planIds": ["p"]}, {}, "expected"),
        ("settings", None, {"cwd": "relative"}, "No persona is routed"),
        ("settings", None, {"roleId": "Other"}, "not routed"),
        ("settings", {"policy": {"rules": {}}, "revision": "7"}, {}, "revision"),
    ],
)
def test_every_failure_of_the_route_is_a_400_that_names_it(world, action, body, query, message):
    world.rules.query |= query
    answer = world.rules.ask(action, body)
    assert (answer.status_code, answer.json()["code"], message in answer.json()["message"]) == (400, -1, True)


def test_the_dialog_lists_the_very_first_plan_too(start_site):
    site = start_site()
    site.http.post("/sample/")
    until(lambda: len(site.statuses()["entries"]) >= 4)
    site.wait_until_fresh()
    rules = Rules(site, "/home/you/orchard-shop", "")
    rows = site.page("/advance/rows/", cursor=0, **rules.place).all("[data-plan]")
    assert [row["data-plan"] for row in rows] == list(rules.check()) != []
