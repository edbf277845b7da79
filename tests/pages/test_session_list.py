"""The list's groups, its folds, and what tells the user of a request."""

import time
from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite.sessions import listing
from rabisite.sessions.models import Session, Whereabouts
from tests.support.bridge import report
from tests.support.hosts import new_host
from tests.support.html import Html
from tests.support.screen import with_conversations
from tests.support.waiting import until


def home(site, **query):
    return site.page("/", as_owner=True, **query)


def pane(site, session_id):
    return site.page("/session/", as_owner=True, fragment=True, sessionId=session_id, tab="plan")


def groups(page):
    return [(each["data-group"], each["data-key"].removeprefix("session:")) for each in page.all("li.session")]


@pytest.mark.django_db
@pytest.mark.parametrize(
    ("fields", "hours_ago", "group"),
    [
        ({"reported": "busy"}, {"updated_at": 1}, "working"),
        ({"reported": "busy"}, {"updated_at": 4}, "unknown"),
        ({"reported": "busy", "process": {"pid": 1}}, {"updated_at": 40}, "working"),  # Its laptop slept with the site.
        ({"reported": "busy"}, {"updated_at": 1, "listening_until": 0.5}, "unknown"),  # Its laptop sleeps elsewhere.
        ({"reported": "waiting"}, {"updated_at": 40, "listening_until": -0.01}, "blocked"),
        ({"reported": "idle"}, {"updated_at": 1, "listening_until": 2}, "your_turn"),
        ({"reported": "ended"}, {"ended_at": 1, "archived_at": 0.5}, "done"),
        ({"reported": "ended"}, {"ended_at": 1, "archived_at": 2}, "ended"),
        ({"reported": "idle"}, {"ended_at": 2, "archived_at": 1, "updated_at": 0.5}, "done"),  # It was only opened.
        ({"reported": "idle"}, {"ended_at": 0.5, "archived_at": 1}, "your_turn"),
        ({"reported": "busy"}, {"updated_at": 1, "archived_at": 0.5}, "working"),
        ({"reported": "waiting"}, {"updated_at": 1, "archived_at": 0.5}, "blocked"),
        ({"reported": "busy"}, {"updated_at": 4, "archived_at": 5}, "unknown"),
    ],
)
def test_the_list_and_the_session_agree_on_what_is_known(fields, hours_ago, group):
    now = timezone.now()
    values = fields | {name: now - timedelta(hours=hours) for name, hours in hours_ago.items()}
    where = {name: values.pop(name) for name in ("process", "listening_until") if name in values}
    session = Session.objects.create(host=new_host(agent_type="claude"), session_id="s", **values)
    Whereabouts.objects.create(session=session, **where)
    assert listing.grouped(now).get().group == group
    assert (session.state == "unknown") == (group == "unknown")


@pytest.mark.django_db
def test_a_sign_of_life_moves_no_row():
    now, host = timezone.now(), new_host(agent_type="claude")
    minutes_ago = {"reminded": (9, 0), "finished": (5, 5), "found at the start": (0, 30)}
    for name, ago in minutes_ago.items():
        state_at, updated_at = (now - timedelta(minutes=each) for each in ago)
        Session.objects.create(host=host, session_id=name, state_at=state_at, updated_at=updated_at)
    listed = list(listing.of_group(listing.grouped(now), listing.Group.YOUR_TURN))
    assert [each.session_id for each in listed] == ["finished", "reminded", "found at the start"]
    assert [(now - each.in_its_state_since).seconds // 60 for each in listed] == [5, 9, 30]


def test_dead_sessions_fold_away_can_be_put_away_and_return_with_their_next_turn(bridged, bridge):
    now = time.time() * 1000
    old = [report(f"old{number:03}", updatedAt=now - 4 * 86_400_000 - number) for number in range(200)]
    live = [
        report("idle", updatedAt=now - 2),
        report("newer"),
        report("busy", running=True),
        report("asks", askedAt=now),
    ]
    host = with_conversations(bridge(*old, *live))
    page = home(bridged)
    assert groups(page) == [("blocked", "asks"), ("your_turn", "newer"), ("your_turn", "idle"), ("working", "busy")]
    assert page.texts(".group h2")[-1] == "Ended 200"
    unfolded = home(bridged, ended=20)
    assert groups(unfolded)[4:] == [("ended", f"old{number:03}") for number in range(20)]

    bridged.submit(pane(bridged, "old000"), ".row-actions", as_owner=True, do="done")
    assert home(bridged).texts(".group h2")[-2:] == ["Done 1", "Ended 199"]
    bridged.submit(unfolded, ".group form", as_owner=True)
    assert home(bridged).texts(".group h2")[-2:] == ["Working 1", "Done 200"]
    bridged.submit(pane(bridged, "old001"), ".row-actions", as_owner=True, do="restore")
    host.change("old002", updatedAt=time.time() * 1000, running=True)
    until(lambda: home(bridged).texts(".group h2")[-3:] == ["Working 2", "Done 198", "Ended 1"])
    assert home(bridged, q="old150").text("#found-sessions .presence") == "Done"

    host.close()
    until(lambda: groups(home(bridged)) == [])


def test_done_covers_the_turn_that_was_shown_and_lasts_until_the_next_whatever_the_hosts_clock(bridged, bridge):
    behind = time.time() * 1000 - 3_600_000

    def ended(seq, kind):
        return {"ending": {"kind": kind, "seq": seq, "at": behind + seq}, "updatedAt": behind + seq}

    host = bridge(report("s", **ended(1, "completed")))
    shown = pane(bridged, "s")
    host.change("s", **ended(2, "error"))
    until(lambda: home(bridged).text("title") == "(1) rabisite")
    assert "gone on since" in bridged.submit(shown, ".row-actions", as_owner=True, do="done").source
    assert groups(home(bridged)) == [("your_turn", "s")]
    bridged.submit(pane(bridged, "s"), ".row-actions", as_owner=True, do="done")
    assert groups(home(bridged)) == []
    assert home(bridged).text("title") == "rabisite"
    assert pane(bridged, "s").text(".presence") == "Done"
    host.change("s", **ended(3, "completed"))
    until(lambda: groups(home(bridged)) == [("your_turn", "s")])


def test_only_the_rows_that_a_page_lacks_are_sent(bridged, bridge):
    host = bridge(*(report(name, lastWords="Before.") for name in "abc"))
    digests = " ".join(each["data-digest"] for each in home(bridged).all("li.session"))
    host.change("b", lastWords="After.")
    until(lambda: "After." in home(bridged).text())
    answer = Html(bridged.owner.get("/", headers={"HX-Request": "true", "Drawn-Rows": digests}))
    assert groups(answer) == [("your_turn", "b")]
    assert sorted(each["data-key"] for each in answer.all("[data-same]")) == ["session:a", "session:c"]


def test_a_stop_meant_for_one_turn_does_not_stop_the_next(bridged, bridge):
    host = bridge(report("s", running=True))
    host.answers["stop"] = lambda data: data["sessionId"]
    shown = pane(bridged, "s")
    host.change("s", ending={"kind": "completed", "seq": 12})
    assert "already ended" in bridged.submit(shown, ".row-actions", as_owner=True, do="stop").source
    assert host.asked("stop") == []
    assert bridged.submit(pane(bridged, "s"), ".row-actions", as_owner=True, do="stop").status == 200
    assert host.asked("stop") == [{"sessionId": "s"}]


def test_an_answer_that_may_have_arrived_is_not_called_sent_or_sent_again(bridged, bridge):
    asked = [{"id": "r", "tool": "bash", "arguments": '{"command": "ls"}'}]
    host = with_conversations(bridge(report("s", askedAt=1, requests=asked)))
    host.answers["answer"] = lambda data: host.socket.close()
    refused = bridged.submit(home(bridged), ".agent-request", as_owner=True, do="allow")
    assert "It is not known whether this arrived." in refused.source
    again = bridge(report("s", running=True))
    assert groups(home(bridged)) == [("working", "s")]
    assert again.asked("answer") == []


def test_a_row_counts_no_lines_where_only_the_file_could_tell(bridged, bridge):
    arguments = '{"file_path": "notes.md", "content": "One line"}'
    with_conversations(bridge(report("s", askedAt=1, requests=[{"id": "r", "tool": "write", "arguments": arguments}])))
    assert home(bridged).text(".head .gist") == "Write notes.md"
