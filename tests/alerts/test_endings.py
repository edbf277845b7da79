"""What the webhook and an open page are told of tasks and turns. Push takes the webhook's way."""

from datetime import timedelta

import psutil
import pytest
from django.utils import timezone

from rabisite.sessions import catalogue, events, writer
from rabisite.sessions.gauges import LIMITED, Limit
from tests.support.agent import Agent
from tests.support.attending import OpenPage, look
from tests.support.waiting import let_pass, until
from tests.support.wire_server import Response


@pytest.fixture
def hooked(builtin, hook):
    builtin.set("notifications", long_turn_seconds=3)
    builtin.set("webhook", webhook_url=hook.origin)
    let_pass(1)  # The background jobs begin at the first wait.
    return builtin


def work(*sessions, seconds=4):
    for each in sessions:
        each.hook("UserPromptSubmit", prompt="The password is")
    let_pass(seconds)
    for each in sessions:
        each.hook("Stop")


def named_in(message):
    return {each["url"].partition("sessionId=")[2] for each in message["items"]}


def test_long_turns_that_end_together_are_one_message_that_only_the_owner_gets_words_in(hooked, hook, terminal):
    first, second, short, resumed = (terminal(hooked) for _ in range(4))
    owners, anns = OpenPage(hooked.owner), OpenPage(hooked.signed_in("ann", "viewer").http)
    work(short, seconds=1)
    work(first, second, resumed)
    let_pass(2)
    resumed.hook("UserPromptSubmit", prompt="One more thing")
    [message] = until(lambda: hook.heard)
    assert (message["kind"], message["heading"]) == ("ended", "2 long turns have ended")
    assert named_in(message) == {first.id, second.id}
    assert message["title"] == f"orchard · {first.id[-6:]}, orchard · {second.id[-6:]}"
    assert [each["title"] for each in owners.shown()] == ["The password is, The password is"]
    assert [each["title"] for each in anns.shown()] == [message["title"]]
    assert owners.shown() == []
    assert len(hook.heard) == 1


def test_nobody_is_told_what_they_have_watched(hooked, hook, terminal):
    watched, left, asleep, walked_off, anns = sessions = [terminal(hooked) for _ in range(5)]
    ann = hooked.signed_in("ann", "viewer").http
    for each in (watched, left, asleep):
        look(hooked.owner, each)
    look(hooked.owner, left, "away")
    work(*sessions)
    look(hooked.owner, watched, "away")
    look(hooked.owner, walked_off, idle=600)
    look(ann, anns)
    let_pass(35)
    assert set().union(*map(named_in, hook.heard)) == {left.id, asleep.id, walked_off.id, anns.id}


def test_a_new_webhook_hears_no_old_news_and_a_restart_repeats_and_loses_none(start_site, hook, terminal):
    site = start_site(long_turn_seconds="3")
    old, told, owed = (terminal(site) for _ in range(3))
    work(old)
    site.set("webhook", webhook_url=hook.origin)
    work(told)
    until(lambda: hook.heard)
    work(owed)
    site.stop()
    start_site(long_turn_seconds="3")
    let_pass(30)
    assert list(map(named_in, hook.heard)) == [{told.id}, {owed.id}]


def test_a_failed_message_is_tried_again_under_its_key_without_what_is_no_longer_true(hooked, hook, terminal):
    first, second = terminal(hooked), terminal(hooked)
    hook.answer = lambda: Response(status=503)
    work(first, second)
    until(lambda: hook.heard)
    hook.answer = Response
    first.hook("UserPromptSubmit", prompt="One more thing")
    failed, again = until(lambda: hook.heard[1:] and hook.heard)
    assert again["id"] == failed["id"]
    assert named_in(again) == {second.id}


def test_a_task_is_told_as_a_task_and_not_also_as_a_long_turn(hooked, hook, desk, agent):
    hooked.set("notifications", long_turn_seconds=1)
    ready = desk.new("Export\ndo: run go", worktree="on")
    desk.new("Import\ndo: crash", worktree="on")
    watched = desk.new("Watched\ndo: crash")
    desk.wait_for_state(watched["sessionId"], "Turn failed")
    look(hooked.owner, roleId=watched["roleId"], planId=watched["planId"])
    call = {"name": "update_step", "arguments": {"step": 1, "status": "done"}, "sessionId": ready["sessionId"]}
    hooked.http.post("/agent/tool", json=call | {"callId": "1"}, headers=hooked.agent_headers()).raise_for_status()
    agent.release("go")
    desk.wait_for(ready, "finished")
    psutil.Process(agent.heard("Export")[0]["pid"]).kill()  # The clock skips nothing while it lives.
    let_pass(8)
    told = {each["title"]: each for message in hook.heard for each in message["items"]}
    assert {title: each["kind"] for title, each in told.items()} == {"Export": "ready", "Import": "failed"}
    assert sum(len(message["items"]) for message in hook.heard) == 2
    assert hooked.page(told["Export"]["url"], as_owner=True).text("h1") == "Export"


def test_a_limit_is_told_once_also_when_it_is_over(hooked, hook, terminal):
    sessions = [terminal(hooked) for _ in range(2)]
    for each in sessions:
        each.hook("UserPromptSubmit", prompt="Go")
    let_pass(4)
    limit = Limit(timezone.now() + timedelta(seconds=15))
    for each in sessions:
        hooked.call(writer.apply, hooked.call(catalogue.find, each.id), events.TurnEnded(LIMITED, limit=limit))
    let_pass(20)
    terminal(hooked)
    let_pass(8)
    assert [each["heading"] for each in hook.heard] == ["2 have reached a usage limit"]


def test_a_page_is_told_only_new_requests_and_one_again_when_its_snooze_ends(builtin):
    builtin.set("needs", snooze_minutes=1)
    builtin.wait_until_fresh()
    with Agent(builtin.origin) as agent:
        agent.create("earlier", gated=True)
        until(lambda: builtin.page("/").all("[data-need=approval]"))
        page = OpenPage(builtin.owner)
        plan_id = agent.create("s", gated=True, title="Pruning")
    assert [each["title"] for each in until(page.shown)] == ["Pruning"]
    builtin.submit(builtin.page("/", roleId=agent.persona, planId=plan_id), "#pane form[action*=snooze]")
    assert page.shown() == []
    let_pass(61)
    assert [each["title"] for each in page.shown()] == ["Pruning"]


def test_a_memory_that_cannot_be_read_is_refused(builtin):
    for body in (b"", b"{}", b'{"since": "2026-01-01T00:00:00"}', b'{"since": "\xff"}'):
        assert builtin.owner.post("/news/", content=body).status_code == 400
