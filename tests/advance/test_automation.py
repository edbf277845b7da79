"""What happens with nobody looking, and what keeps it from running away."""

import os
import signal
import time
from datetime import UTC, datetime, timedelta

import pytest

from rabisite.sessions import allowances
from rabisite.sessions.allowances import Allowance, Refusal
from rabisite.sessions.models import Host
from tests.support.advancing import World
from tests.support.bridge import SILENCE, install
from tests.support.rules import RULE
from tests.support.site import QUICK
from tests.support.standin import VERSIONS, failure, ok
from tests.support.waiting import let_pass, until


def home(world, selector):
    return world.site.page("/").text(selector)


def start(world, *plan_ids, rule=None, **policy):
    world.rules.save({world.running: rule or {}}, enabled=True, **policy)
    for plan_id in plan_ids:
        world.plan(plan_id)


@pytest.mark.parametrize("version", VERSIONS)
def test_it_follows_changes_and_finished_turns_and_queues_nothing_behind_a_busy_session(world):
    start(world, "p")
    until(world.sent)
    world.wait_out()
    world.rabi.change("p", currentStepId="check")
    assert world.settled() == 1
    world.finish("p")
    until(lambda: len(world.sent()) == 2)
    assert '"Check it"' in world.sent()[1]["text"]
    world.wait_out()
    world.finish("p", role="completed")
    assert world.settled() == 2
    history = world.site.drawn(world.sessions["p"], roleId="Mika", planId="p", history=1)
    assert [each.rpartition(" · ")[2] for each in history.texts("#receipts summary")] == ["Turn completed"] * 2


def test_no_rule_follows_a_turn_that_was_stopped(world):
    start(world, "p")
    until(world.sent)
    world.wait_out()
    world.finish("p", "aborted", currentStepId="check")
    assert world.settled() == 1
    world.host.change(world.sessions["p"], ending={"kind": "completed", "at": time.time() * 1000}, turns=2)
    until(lambda: len(world.sent()) == 2)


def test_a_rule_waits_for_the_reset_of_its_agents_usage_limit(world):
    start(world)
    now = datetime.now(UTC)
    limited = Allowance().with_refusal(Refusal("", now + timedelta(minutes=2), now))
    world.site.call(Host.objects.update, stored_allowance=allowances.dump(limited))
    world.plan("p")
    assert world.settled() == 0
    assert "Its agent is at a usage limit." in world.site.drawn(world.sessions["p"], roleId="Mika", planId="p").source
    until(world.sent, 150)


def test_a_cooldown_that_ends_is_a_cue_of_its_own(world):
    start(world, "p")
    until(world.sent)
    world.finish("p", currentStep="Further on, in the same step")
    let_pass(30)
    assert len(world.sent()) == 1
    until(lambda: len(world.sent()) == 2)


def test_only_feedback_of_the_user_that_has_not_been_delivered_triggers(world):
    start(world, "p", rule={"condition": "feedback"})
    world.rabi.say("p", {"id": "heard", "author": "user", "text": "A", "deliveryStatus": "delivered"})
    world.rabi.say("p", {"id": "own", "author": "agent", "text": "B", "deliveryStatus": "record_only"})
    assert world.settled() == 0
    world.rabi.say("p", {"id": "unheard", "author": "user", "text": "Mind the index.", "deliveryStatus": "failed"})
    assert "Mind the index." in until(world.sent)[0]["text"]
    world.wait_out()
    world.finish("p", currentStepId="check")
    assert world.settled() == 1


def test_stop_all_holds_for_every_trigger_until_it_is_resumed(world):
    start(world)
    world.site.submit(world.site.page("/"), ".brake", do="stop")
    world.plan("p")
    assert (world.settled(), world.rules.run(world.rules.check()["p"])) == (0, ["stopped"])
    assert "Everything automatic is stopped." in home(world, ".brake")
    world.site.submit(world.site.page("/"), ".brake", do="resume")
    until(world.sent)


def test_the_switch_is_read_when_the_send_is_claimed(world):
    def stop_meanwhile(asked):
        world.sql("INSERT INTO plans_brake VALUES (1, TRUE, FALSE, 0) ON CONFLICT (id) DO UPDATE SET is_stopped = TRUE")
        return answer(asked)

    world.rules.save({world.running: {}})
    world.plan("p")
    answer, world.host.answers["session"] = world.host.answers["session"], stop_meanwhile
    assert (world.rules.run(world.rules.check()["p"]), world.sent()) == (["stopped"], [])


def test_a_dry_run_records_once_and_uses_nothing_up(world):
    start(world, "p", dryRun=True)
    until(lambda: world.sql("SELECT is_dry, message_id FROM plans_receipt") == [(True, None)])
    world.wait_out()
    world.rabi.announce("p")
    assert (world.settled(), len(world.sql("SELECT * FROM plans_receipt"))) == (0, 1)
    start(world, dryRun=False)
    until(world.sent)


def test_quiet_hours_hold_back_automation_but_not_a_person(world):
    now = datetime.now(UTC)
    start(world, "p", quietFrom=f"{now - timedelta(hours=1):%H:%M}", quietUntil=f"{now + timedelta(hours=1):%H:%M}")
    assert (world.settled(), world.rules.run(world.rules.check()["p"])) == (0, ["accepted"])


def test_three_turns_run_at_once_and_the_rest_follow(world):
    start(world, *"abcde")
    assert world.settled() == 3
    world.finish("a", role="completed")
    until(lambda: len(world.sent()) == 4)
    assert world.settled() == 4


def test_failed_turns_pause_automation_and_resuming_goes_on_with_them(world):
    start(world, *"abc")
    until(lambda: len(world.sent()) == 3)
    for plan_id in "abc":
        world.finish(plan_id, "error")
    world.plan("d")
    assert (world.settled(), "paused after failed turns" in home(world, ".brake")) == (3, True)
    world.site.submit(world.site.page("/"), ".brake", do="resume")
    until(lambda: len(world.sent()) == 6)


def test_a_send_that_changes_nothing_stalls_until_the_user_resumes_or_the_plan_moves(world):
    start(world, "p")
    for count, release in enumerate(("resume", "move"), 1):
        until(lambda count=count: len(world.sent()) == count)
        world.wait_out()
        world.finish("p", title="Only the title")
        assert ("did not change" in home(world, "[data-need=stalled]"), world.settled()) == (True, count)
        if release == "resume":
            world.site.submit(world.site.drawn(world.sessions["p"]), "[data-key=stall]", do="resume")
        else:
            world.rabi.change("p", currentStepId="check")
    until(lambda: len(world.sent()) == 3 and not home(world, "[data-need=stalled]"))


def test_feedback_that_is_sent_in_vain_three_times_stalls_too(world):
    start(world, "p", rule={"condition": "feedback", "maxRunsPerStep": 20})
    for number in range(3):
        world.rabi.say("p", {"id": f"f{number}", "author": "user", "text": "Well?", "deliveryStatus": "record_only"})
        until(lambda number=number: len(world.sent()) > number)
        assert not home(world, "[data-need=stalled]")
        world.wait_out()
        world.finish("p")
    world.rabi.say("p", {"id": "last", "author": "user", "text": "Well?", "deliveryStatus": "record_only"})
    assert (world.settled(), world.rules.reasons()) == (3, {"p": "stalled"})


def test_a_manager_that_comes_back_empty_and_then_full_causes_no_second_send(world):
    start(world, "p", rule={"action": "inspect"}, startup=True)
    until(world.sent)
    world.finish("p")
    world.wait_out()
    kept = dict(world.rabi.plans)
    for plans in ({}, kept):
        world.rabi.go_down()
        world.rabi.plans = plans
        world.rabi.come_back()
        until(lambda plans=plans: len(world.rules.check()) == len(plans))
    assert (world.settled(), world.rules.reasons()) == (1, {"p": "already_consumed"})


@pytest.mark.parametrize("settler", ["transcript", "arrived", "lost"])
def test_an_uncertain_send_stops_its_plan_until_it_is_settled(world, bridge, settler):
    world.host.answers["prompt"] = lambda asked: world.host.socket.close() or SILENCE
    start(world, "p")
    until(lambda: "may or may not" in home(world, "[data-need=uncertain]"))
    [first] = world.sent()
    world.wait_out()
    if settler == "transcript":
        world.endings[first["promptId"]] = "completed"
    else:
        page = world.site.drawn(world.sessions["p"])
        assert (first["promptId"] in page.text("#advancement"), world.rules.reasons()) == (
            True,
            {"p": "delivery_uncertain"},
        )
        world.site.submit(page, "#advancement form", do=settler)
    world.reconnect(bridge)
    until(lambda: not home(world, "[data-need=uncertain]"))
    assert [each["promptId"] for each in (until(world.sent) if settler == "lost" else [])] == [
        first["promptId"]
    ] * world.settled()


def test_rabis_own_advancement_is_respected_and_can_be_taken_over_without_resending(world):
    rules = {world.running: RULE | {"prompt": "Rabi's words.", "later": 1}, "待审批": RULE}
    world.rabi.advancement = {"enabled": True, "events": True, "startup": False, "due": False, "rules": rules}
    start(world, "sent by rabi", "not yet")
    assert (world.settled(), set(world.rules.reasons().values())) == (0, {"rabi_advances"})
    items = [{"planId": "sent by rabi", "reason": "already_consumed"}, {"planId": "not yet", "reason": "cooldown"}]
    world.rabi.fault = lambda request: failure(503) if request.method == "PUT" else None
    assert "still on" in world.site.submit(world.rules.dialog(), "#rules", do="take-over").text("footer")
    world.rabi.fault = lambda request: ok({"items": items}) if request.path.endswith("/check") else None
    assert not world.site.submit(world.rules.dialog(), "#rules", do="take-over").all("#rabi")
    assert (world.rabi.advancement["enabled"], world.rabi.advancement["rules"]) == (False, rules)
    assert "Rabi's words." in until(lambda: world.sent("not yet"))[0]["text"]
    assert world.settled() == 1
    world.rabi.change("sent by rabi", currentStepId="check")
    until(lambda: world.sent("sent by rabi"))


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot suspend a process by a signal.")
@pytest.mark.served
def test_a_night_asleep_brings_neither_a_burst_nor_a_send_from_an_old_read(world):
    start(world, "done meanwhile")
    until(world.sent)
    world.finish("done meanwhile")
    world.site.process.send_signal(signal.SIGSTOP)
    try:
        world.wait_out(8 * 60)
        world.rabi.change("done meanwhile", currentStepId="check")
        world.rabi.change("done meanwhile", announce=False, role="completed")
        for number in range(12):
            world.sessions[f"p{number}"] = its = f"asleep-{number}"
            world.host.change(its, cwd=world.rabi.workspace)
            world.rabi.put(f"p{number}", taskBinding={"sessionId": its, "workspace": world.rabi.workspace})
        time.sleep(1)
    finally:
        world.site.process.send_signal(signal.SIGCONT)
    until(lambda: len(world.sent()) >= 4)
    assert (world.settled(), len(world.sent("done meanwhile"))) == (4, 1)


@pytest.mark.parametrize("startup", [True, False])
@pytest.mark.served
def test_a_crash_in_mid_send_is_settled_from_the_transcript_and_start_up_checks_are_optional(
    start_site, bridge, rabi, tmp_path, startup
):
    site = start_site(manager_url=rabi.origin, **QUICK)
    token = install(site.folder, tmp_path / "dsh")
    world = World(site, rabi, bridge(site=site, token=token))
    world.host.answers["prompt"] = lambda asked: world.endings.update({asked["promptId"]: ""}) or SILENCE
    start(world, "cut", startup=startup)
    until(world.sent)
    world.plan("waiting")
    site.stop(kill=True)
    site = world.site = world.rules.site = start_site(manager_url=rabi.origin, **QUICK)
    until(lambda: home(world, "[data-need=uncertain]"))
    world.reconnect(bridge, token=token)
    until(
        lambda: world.sql("SELECT was_handed FROM host_message WHERE session_id = ?", world.sessions["cut"]) == [(1,)]
    )
    if startup:
        until(lambda: world.sent("waiting"))
    assert (world.settled(), world.sent("cut")) == (startup, [])
