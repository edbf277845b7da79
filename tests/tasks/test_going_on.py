"""A session at its usage limit: what waits, what the pages say, and that it goes on once."""

import json
from datetime import timedelta

import pytest
import time_machine
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from plans.advance import cases, receipts, resume_holds, resuming
from plans.advance.reasons import Reason
from plans.cache import freshness
from plans.models import Brake, Policy, Receipt, Task
from plans.starting import holds, launching
from rabisite.agents.acp.client import RecordingClient
from rabisite.sessions import agents, catalogue, controls, events, going_on, listing, metering, writer
from rabisite.sessions.errors import Fault
from rabisite.sessions.gauges import Gauges, Limit, Window
from rabisite.sessions.models import Session
from rabisite.sessions.runs import handover, records, upkeep
from tests.support.commands import call_command
from tests.support.waiting import let_pass, quiet, until

HOUR = timedelta(hours=1)


@pytest.fixture
def clock(db):
    with time_machine.travel(timezone.now(), tick=False) as its:
        yield its


def at_work(name, agent="codex", *, is_a_task=True):
    session = records.new_session(agents.named(agent), agent, "/srv/shop", name)
    session.session_id = name
    writer.apply(session, events.TurnBegan())
    writer.locate(session, is_run_by_site=True)
    if is_a_task:
        place = {"folder": "/srv/shop", "repository_key": session.repository_key, "wants_worktree": True}
        Task.objects.create(plan_id=name, title=name, language="en", state="started", session_id=name, **place)
    return catalogue.find(name)


def end(session, ending, **more):
    session.reload()
    going_on.end_turn(session, events.TurnEnded(ending, **more), timezone.now())
    return session


def limited(name, **more):
    return end(at_work(name, **more), "limited", limit=Limit(timezone.now() + HOUR))


def test_a_limit_is_no_failure_and_holds_only_its_own_agent(clock):
    session, now = limited("dig"), timezone.now()
    assert session.limited_until == now + HOUR
    assert listing.needing_the_user() == []
    assert listing.grouped(now).get().group == "waiting"
    assert metering.limited_until("codex", "", now) == now + HOUR
    assert metering.limited_until("claude", "", now) is None
    assert metering.limited_until("codex", "", now + HOUR) is None


@pytest.mark.parametrize("is_a_task", [True, False])
def test_it_is_sent_for_once_and_only_after_the_reset(clock, is_a_task):
    session = limited("dig", is_a_task=is_a_task)
    assert resuming.claim("dig") is None
    clock.shift(2 * HOUR)
    assert resuming.claim("dig")
    assert resuming.claim("dig") is None
    assert not going_on.cancel("dig")
    assert list(Receipt.objects.values_list("trigger", flat=True)) == ["reset"] * is_a_task
    writer.apply(session, events.TurnBegan())
    assert not session.will_go_on


def test_a_message_that_certainly_never_left_is_tried_again_under_its_id(clock):
    limited("dig")
    clock.shift(2 * HOUR)
    first = resuming.claim("dig")
    first.move("refused", ["sending"], fault=Fault.ASLEEP)
    assert resuming.claim("dig") is None
    clock.shift(10)
    assert resuming.claim("dig").pk == first.pk
    assert Receipt.objects.get().is_open


@pytest.mark.parametrize(
    "act",
    [
        lambda session: controls.reply(session, "Leave it.", "nonce"),
        lambda session: controls.put_away_after("dig", controls.turn_of(session)),
        lambda session: handover.to_a_terminal(session, session.seq),
        lambda session: upkeep.end_session("dig"),
    ],
    ids=["reply", "done", "take-over", "merge or discard"],
)
def test_what_a_person_does_to_it_cancels_that(clock, act):
    act(limited("dig"))
    assert not catalogue.find("dig").will_go_on


def test_it_waits_for_stop_all_quiet_hours_and_room(clock):
    dig, _plant, water = map(limited, ("dig", "plant", "water"))
    clock.shift(2 * HOUR)
    Brake.switch(stop=True, now=timezone.now())
    assert resuming.claim("dig") is None
    Brake.switch(stop=False, now=timezone.now())
    hours = {"quiet_from": (timezone.now() - HOUR).time(), "quiet_until": (timezone.now() + HOUR).time()}
    Policy.objects.create(source=freshness.read().source, workspace=dig.workspace, **hours)
    assert resuming.claim("dig") is None
    clock.shift(2 * HOUR)
    assert [bool(resuming.claim(each)) for each in ("dig", "plant", "water")] == [True, True, False]
    assert resume_holds.of(water, timezone.now()) == Reason.NO_ROOM


def test_it_leaves_its_place_to_the_queue_only_until_the_reset(clock):
    session = limited("dig")
    limited("plant")
    queued = Task(agent="dsh", folder="/srv/shop", repository_key=session.repository_key, wants_worktree=True)
    assert holds.by_limits(queued, timezone.now()) is None
    clock.shift(HOUR)
    assert holds.by_limits(queued, timezone.now()).code == holds.HoldKind.FULL


def test_only_a_turn_that_the_model_answered_after_the_limit_ends_the_wait(clock):
    earlier, command = at_work("earlier"), at_work("command")
    clock.shift(1)
    session = limited("dig")
    clock.shift(1)
    end(earlier, "completed")
    writer.apply(command, events.TurnBegan("/model"))
    end(command, "completed", may_lack_a_model=True)
    end(at_work("other agent", "claude"), "completed")
    assert catalogue.find("dig").is_limited
    end(at_work("later"), "completed")
    assert metering.limited_until("codex", "", timezone.now()) is None
    clock.shift(10)
    assert resuming.claim(session.session_id)


def test_a_task_goes_on_after_one_interruption_and_not_after_a_second_of_that_turn(clock):
    session = end(at_work("dig"), "interrupted")
    assert not session.has_failed
    resuming.claim("dig").move("handed", ["sending"])
    writer.apply(session, events.TurnBegan())
    assert end(session, "interrupted").has_failed
    writer.apply(session, events.TurnBegan("Try once more."))
    assert end(session, "interrupted").will_go_on


def test_neither_a_stopped_turn_nor_one_that_is_no_tasks_goes_on(clock):
    writer.locate(at_work("stopped"), is_stopping=True)
    assert not end(catalogue.find("stopped"), "interrupted").will_go_on
    assert not end(at_work("chat", is_a_task=False), "interrupted").will_go_on


@pytest.mark.parametrize("ending", ["limited", "interrupted"])
def test_such_ends_do_not_pull_the_brake(clock, ending):
    session = limited("dig")
    clock.shift(2 * HOUR)
    resuming.claim("dig").move("handed", ["sending"])
    writer.apply(session, events.TurnBegan())
    end(session, ending, limit=Limit(timezone.now() + HOUR))
    receipts.close(Receipt.objects.get(), ending, "", timezone.now())
    assert Receipt.objects.get().ending == ending
    assert cases.brake().failures == 0


def test_a_task_whose_text_the_agent_has_lost_is_started_again_and_not_told_to_go_on(clock):
    limited("dig")
    now = timezone.now()
    start = Receipt(receipt_id="start-1", kind="start", session_id="dig", prompt="Dig", created_at=now, counted_at=now)
    Task.objects.update(receipt_id=start.receipt_id)
    receipts.open_with_message(start, "Dig").move("refused", ["sending"], fault=Fault.LOST)
    clock.shift(2 * HOUR)
    assert resuming.claim("dig") is None
    launching.recover(timezone.now())
    assert Task.objects.get().state == "queued"


def test_figures_that_have_not_changed_are_not_written(clock):
    at_work("dig")

    def writes(window, context):
        clock.shift(1)
        with CaptureQueriesContext(connection) as queries:
            metering.record("dig", Gauges(timezone.now(), (Window(300, window, None),), context))
        return sum(each["sql"].startswith("UPDATE") for each in queries)

    assert [writes(40.1, 12.1), writes(40.7, 12.8), writes(41, None)] == [2, 0, 1]
    assert Session.objects.get().context_percent == 12


@pytest.fixture
def limit_ahead(monkeypatch):
    """The first turn of the stand-in meets a limit of a minute."""
    result, left = RecordingClient.result, [timedelta(minutes=1)]

    async def limited_result(client):
        ended = await result(client)
        if not left:
            return ended
        until = timezone.now() + left.pop()
        await client.listener.note_gauges(Gauges(timezone.now(), (Window(300, 100, until),), 41.5))
        return events.TurnEnded("limited", limit=Limit(until))

    monkeypatch.setattr(RecordingClient, "result", limited_result)


def wait_at_the_limit(desk):
    """A program that lives keeps the site's clock from skipping, so its process is closed."""
    session_id = desk.new("Dig")["sessionId"]
    page = until(lambda: (page := desk.conversation(session_id)).all(".going-on") and page)
    desk.site.call(upkeep.release, session_id)
    return session_id, page


def test_the_pages_tell_of_the_limit_and_the_agent_hears_once_of_the_reset(desk, agent, limit_ahead):
    session_id, page = wait_at_the_limit(desk)
    assert page.text(".presence").startswith("Limited until ")
    assert "context 41%" in page.text(".about")
    home = desk.site.page("/", as_owner=True)
    assert home.text("[data-group=waiting] .gist").startswith("Usage limit")
    assert "Stand-in 5 h until " in home.text("#meters")
    [listed] = json.loads(call_command(desk.site.folder, "sessions", "--json").stdout)
    assert listed["contextPercent"] == 41
    assert listed["limitedUntil"] > timezone.now().isoformat()
    assert listed["goesOnByItself"]
    assert call_command(desk.site.folder, "sessions").stdout.startswith("Limited until ")
    until(lambda: agent.heard("The usage limit is over."), 90)
    desk.wait_for_state(session_id, "Your turn")
    assert quiet(lambda: len(agent.notes("prompt"))) == 2
    assert desk.site.page("/usage/", part="header").all("a") == []
    assert "unknown" in desk.site.page("/usage/").text("#windows")


def test_its_button_cancels_that_and_another_asks_for_it_again(desk, agent, limit_ahead):
    session_id, page = wait_at_the_limit(desk)
    for action in ("stay", "go-on", "stop"):
        assert desk.site.submit(page, ".going-on", as_owner=True, do=action).status == 200
        offered = desk.conversation(session_id).attribute(".going-on button", "value")
        assert offered == ("stay" if action == "go-on" else "go-on")
    let_pass(75)
    assert desk.conversation(session_id).text(".presence") == "Limit is over"
    assert len(agent.notes("prompt")) == 1


def test_a_session_that_cannot_go_on_says_why(desk, limit_ahead):
    session_id, _page = wait_at_the_limit(desk)
    desk.site.set("tasks", acp_agents="")
    let_pass(70)
    page = desk.wait_for_state(session_id, "Turn failed")
    assert "The agent's program was not found." in page.text(".failure")
