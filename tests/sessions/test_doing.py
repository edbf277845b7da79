"""What a session is said to be doing, when that is stored, and who hears of it."""

from dataclasses import replace
from datetime import timedelta

import pytest
from django.contrib import admin
from django.utils import timezone

from rabisite.agents.dsh import activity as bridge_activity
from rabisite.cli import session_list
from rabisite.runtime import live
from rabisite.sessions import catalogue, doing, events, subjects, topics, writer
from rabisite.sessions.asks import AgentAsk
from rabisite.sessions.conversation import ToolCall
from rabisite.sessions.doing import Call, Doing, Effort
from rabisite.sessions.local import effort
from rabisite.sessions.models import Session
from tests.support.hosts import hear, new_host

NOW = timezone.now()
EARLIER = NOW - timedelta(minutes=11)
TAIL = Call("Bash", "tail -f server.log", is_command=True, since=EARLIER)
SERVER = Call("Bash", "npm run dev", is_command=True, since=EARLIER)
HANGING = Doing(is_known=True, calls=(TAIL,), background=(SERVER,), heard_at=EARLIER)


@pytest.fixture
def session(db):
    session = hear("claude", "s", events.TurnBegan("Watch it"))
    writer.note_doing(session, HANGING)
    return catalogue.find("s")


@pytest.fixture
def notices(monkeypatch):
    published = []
    monkeypatch.setattr(live, "publish_on_commit", published.extend)
    return published


def test_a_session_that_hangs_falls_silent(session):
    assert session.doing == HANGING
    assert session.falls_silent_at == EARLIER + doing.SILENCE
    assert session.silent_since(NOW) == EARLIER
    assert session.silent_since(EARLIER + timedelta(minutes=4)) is None
    assert session_list._activity_of(session) == "Bash: tail -f server.log"


def test_a_reply_that_cannot_be_seen_is_not_silence(session):
    writer.note_doing(session, replace(HANGING, calls=(), may_be_writing=True))
    session.reload()
    assert session.silent_since(NOW) is None
    assert session_list._activity_of(session) == "Thinking"


def test_a_session_that_only_hooks_report_is_neither_thinking_nor_silent(db):
    session = hear("claude", "far", events.TurnBegan("Go"))
    assert not session.doing.is_known
    assert session.silent_since(NOW + timedelta(hours=1)) is None
    assert session_list._activity_of(session) is None


def test_waiting_for_the_user_is_neither_running_time_nor_silence(session):
    request = writer.ask(session, events.Asked(AgentAsk("permission", "Bash")))
    assert session.silent_since(NOW) is None
    assert session.doing.calls[0].since is None
    request.delete()
    writer.apply(session, events.WentOn(), NOW)
    assert session.silent_since(NOW) is None
    # The transcript goes on giving the time at which the call was made.
    seen_again = doing.after(session.doing, HANGING, "/srv")
    assert seen_again.calls[0].since == NOW
    assert seen_again.background == (SERVER,)


@pytest.mark.parametrize("event", [events.TurnBegan("Never mind"), events.TurnEnded("aborted")])
def test_only_the_background_outlives_a_turn(session, event):
    writer.apply(session, event, NOW)
    assert session.doing.calls == ()
    assert session.doing.background == (SERVER,)
    assert session.silent_since(NOW) is None


def test_nothing_outlives_the_process(session):
    writer.apply(session, events.Closed())
    writer.apply(session, events.Opened())
    assert session.doing == Doing()


def test_what_was_seen_before_a_change_of_state_is_dropped(session):
    writer.apply(catalogue.find("s"), events.TurnBegan("Never mind"))
    writer.note_doing(session, HANGING)
    assert catalogue.find("s").doing.calls == ()


def test_a_change_is_announced_under_its_own_topic_alone(session, notices):
    writer.note_doing(session, replace(HANGING, calls=()))
    assert notices == [topics.activity("s")]


def test_ten_minutes_of_signs_take_few_writes_and_fewer_notices():
    stored, writes, notices = HANGING, 0, 0
    for second in range(1, 601):
        new = doing.after(stored, replace(HANGING, heard_at=EARLIER + timedelta(seconds=second)), "/srv")
        writes += new != stored
        notices += doing.is_news(stored, new)
        stored = new
    assert writes == 20
    assert notices == 5


@pytest.mark.parametrize(
    ("measured", "is_alive"),
    [(Effort(1, 100), False), (Effort(9, 100), False), (Effort(1, 101), True), (Effort(300, 100), True)],
    ids=["hangs", "polls", "prints", "computes"],
)
def test_a_command_that_prints_or_computes_gives_a_sign(monkeypatch, measured, is_alive):
    monkeypatch.setattr(effort, "_measure", lambda *given: replace(measured, since=EARLIER))
    old = replace(HANGING, effort=Effort(1, 100, EARLIER))
    assert (effort.with_effort(HANGING, old, {"pid": 1}, (), NOW).heard_at == NOW) == is_alive


def test_what_a_command_did_as_it_started_is_a_sign_only_if_the_site_was_away(monkeypatch):
    measured = Effort(0.1, 100, EARLIER)
    monkeypatch.setattr(effort, "_measure", lambda *given: measured)
    soon = effort.with_effort(HANGING, HANGING, {"pid": 1}, (), EARLIER + timedelta(minutes=1))
    assert doing.after(HANGING, soon, "/srv") == replace(HANGING, effort=measured)
    assert effort.with_effort(HANGING, HANGING, {"pid": 1}, (), NOW).heard_at == NOW


@pytest.mark.parametrize(
    ("command", "subject"),
    [
        (["/bin/bash", "-lc", "npm test"], "npm test"),
        ("""/bin/bash -lc 'echo '"'"'a b'"'"''""", "echo 'a b'"),
        ([r"C:\Windows\PowerShell.exe", "-NoProfile", "-Command", "dir"], "dir"),
        ("bash -c 'true';reboot", "bash -c 'true';reboot"),
        ("bash -c 'true' && reboot", "bash -c 'true' && reboot"),
        (["python", "-c", "print(1)"], "python -c 'print(1)'"),
    ],
)
def test_a_command_is_shown_without_its_shell_and_with_nothing_lost(command, subject):
    assert ToolCall("shell", arguments={"command": command}).subject == subject


@pytest.mark.parametrize(
    ("folder", "path", "subject"),
    [("/srv", "/srv/a/b.py", "a/b.py"), ("/srv", "/srvs/b.py", "/srvs/b.py"), (r"C:\w", r"c:\w\a", "a")],
)
def test_a_file_inside_the_folder_is_relative(folder, path, subject):
    assert subjects.relative_to(folder, path) == subject


def test_a_subject_is_one_short_line():
    seen = Doing(is_known=True, calls=(Call("Bash", "cat <<E\n\0" + "x" * 500, is_command=True),))
    [call] = doing.after(Doing(), seen, "/srv").calls
    assert call.subject == "cat <<E " + "x" * 191 + "…"


def test_a_bridge_speaks_for_its_own_sessions_until_it_restarts(session):
    host = new_host()
    writer.store(host, [events.Report("d", cwd="/srv", running=True)])
    call = bridge_activity.BridgeCall("read", {"file_path": "/srv/a.py"}, since=1000)
    reports = tuple(bridge_activity.Report(each, calls=(call,), heard_at=1000) for each in ("d", "s"))
    bridge_activity.store(host.pk, bridge_activity.Batch(reports))
    assert str(doing.load(catalogue.find("d").stored_doing).calls[0]) == "read: a.py"
    bridge_activity.store(host.pk, bridge_activity.Batch(whole=True))
    assert catalogue.find("d").stored_doing == {}
    assert catalogue.find("s").doing == HANGING


def test_admin_does_not_show_it(session, rf, admin_user):
    request = rf.get("/")
    request.user = admin_user
    assert "stored_doing" not in admin.site.get_model_admin(Session).get_fields(request, session)
