"""The catalogue, transcripts and prompts on the real host."""

import json

import psutil
import pytest

from tests.support import databases
from tests.support.agent import unique
from tests.support.commands import run_command
from tests.support.dsh import Dsh
from tests.support.history import long_sessions
from tests.support.model import Call
from tests.support.waiting import until
from tests.support.wire_server import Response

pytestmark = pytest.mark.dsh

SOURCE = {"type": "system", "eventType": "test", "eventName": "A test", "eventId": "e1"}
QUESTION = Call("ask_user_question", {"questions": [{"id": "q", "question": "Which?", "options": [{"label": "A"}]}]})


def row(pair, its, *columns):
    found = databases.sql(pair.data, f"SELECT {', '.join(columns)} FROM host_session WHERE session_id = ?", its)
    return found[0] if found else None


def conversation(pair, its, **query):
    return pair.site.page("/session/", as_owner=True, fragment=True, sessionId=its, **query)


def test_the_catalogue_follows_a_session_through_its_states(pair):
    its = pair.dsh.session("Stock check")

    def becomes(*wanted):
        until(lambda: row(pair, its, "reported", "turns", "ending") == wanted)

    becomes("idle", 1, "completed")
    assert row(pair, its, "stored_title", "cwd") == ("Stock check", str(pair.dsh.workspace))
    pair.model.play(pair.model.hold, QUESTION)
    pair.dsh.prompt(its, "Take your time.")
    becomes("busy", 1, "completed")
    pair.model.released.set()
    becomes("idle", 2, "completed")
    pair.dsh.prompt(its, "Ask me.")
    becomes("waiting", 2, "completed")
    assert "Stock check" in pair.site.page("/").text("li.session[data-need=asking]")
    pair.dsh.call("session/cancel", sessionId=its)
    becomes("idle", 2, "aborted")
    pair.model.play(Response({"error": {"message": "No credit left"}}, 402))
    pair.dsh.turn(its, "Fail.")
    becomes("idle", 2, "error")
    assert "No credit left" in conversation(pair, its).text(".ending")
    pair.dsh.call("workspace/archiveSession", sessionId=its)
    becomes("archived", 2, "error")


def test_threads_creates_renames_and_queues_behind_a_busy_turn(pair):
    pair.model.play(pair.model.hold)
    made = pair.threads(
        action="create", title="新任务", cwd=str(pair.dsh.workspace), prompt="One", messageSource=SOURCE
    )
    its = made["threadId"]
    until(lambda: pair.model.heard("One"))
    assert pair.threads(action="send", threadId=its, prompt="Two", messageSource=SOURCE)["status"] == "delivered"
    assert pair.threads(action="rename", threadId=its, title="Renamed")["thread"]["title"] == "Renamed"
    assert not pair.model.heard("Two")
    pair.model.released.set()
    until(lambda: conversation(pair, its).texts(".plain, .prose") == ["One", "Released.", "Two", "Done."])


def test_it_catches_up_after_rabisite_was_away_and_the_host_works_meanwhile(own):
    its = own.start().dsh.session("Before")
    own.site.stop(kill=True)
    own.dsh.wait_for("down")
    assert own.dsh.turn(its, "While it is away.") == "completed"
    new = own.dsh.session("Meanwhile")
    own.start_site()
    until(lambda: (row(own, its, "turns"), row(own, new, "stored_title")) == ((2,), ("Meanwhile",)))


def test_a_queued_prompt_outlives_a_crash_of_the_host_and_its_cut_turn_needs_the_user(own):
    its = own.start().dsh.session("Crashes")
    own.model.play(own.model.hold)
    own.dsh.prompt(its, "A long one.")
    until(lambda: own.model.heard("A long one."))
    send = {"action": "send", "threadId": its, "prompt": "Queued.", "messageSource": SOURCE, "deliveryId": unique("d")}
    assert own.threads(**send)["status"] == "delivered"
    own.dsh.stop(kill=True)
    until(lambda: own.threads(action="read", threadId=its)["thread"]["status"]["type"] == "unknown")
    own.dsh.start().wait_for("connected")
    until(lambda: "Crashes" in own.site.page("/").text("li.session[data-need=failed]"))
    databases.sql(own.data, "UPDATE host_message SET state = 'uncertain'")  # As if the answer had been lost.
    assert own.threads(**send)["status"] == "delivered"
    own.dsh.prompt(its, "Wake up.")
    until(lambda: own.model.heard("Wake up."))
    assert len(own.model.heard("Queued.")) == 1


def test_a_session_of_10_000_events_is_read_a_page_at_a_time(own):
    own.start_site()
    own.install()
    [its] = long_sessions(own.dsh, 10_000)
    own.dsh.wait_for("connected")
    until(lambda: (row(own, its, "seq") or [0])[0] >= 10_000, 60)
    assert row(own, its, "turns") == (10,)
    latest = conversation(own, its)
    before = conversation(own, its, before=latest.attribute("[data-key=earlier] a", "href").rpartition("=")[2])
    assert before.texts(".plain") + latest.texts(".plain") == [f"Request {n}" for n in range(171, 201)]


def test_a_second_host_and_a_wrong_token_are_states_that_mend_themselves(own):
    own.start()
    second = Dsh(own.dsh.home, own.model)
    try:
        second.start().wait_for("second")
        own.dsh.stop()
        second.wait_for("connected")
        (own.dsh.home / "rabisite-bridge.json").write_text(json.dumps({"token": "错\n"}), encoding="utf-8")
        own.site.stop()
        own.start_site()
        second.wait_for("token")
        own.install()
        second.wait_for("connected")
    finally:
        second.stop()


def test_a_running_host_takes_the_bridge_in_and_lets_it_go(own):
    own.start_site()
    its = own.dsh.start().session("From before")
    own.install()
    until(lambda: row(own, its, "stored_title", "turns") == ("From before", 1), 40)
    report = run_command(own.data, "doctor").stdout
    assert f"Connected to DSH at {own.dsh.origin}" in report
    assert "PyPI build 0.2.1rc2" in report
    run_command(own.data, "install-bridge", "--dsh-home", own.dsh.home, "--remove").check_returncode()
    until(lambda: own.dsh.http.post("/api/rabisite/boards", json={}).status_code == 404, 40)
    own.dsh.stop()
    assert own.dsh.start().turn(its, "Still there?") == "completed"


def test_with_autostart_rabisite_comes_and_goes_with_the_host(own):
    own.start_site().stop()  # That records a free port.
    own.install("--autostart")
    own.dsh.start(RABISITE_DATABASE_URL=databases.url_of(own.data)).wait_for("connected")
    [started] = [each for each in psutil.Process(own.dsh.process.pid).children() if "rabisite" in each.cmdline()]
    own.dsh.stop()
    until(lambda: not started.is_running() or started.status() == psutil.STATUS_ZOMBIE)


def test_the_bridges_routes_are_only_for_the_hosts_signed_in_pages(pair):
    body = {"name": "workspace", "data": "/nowhere"}
    assert pair.dsh.http.post("/api/rabisite/call", json=body).json() == {"data": False}
    assert pair.dsh.http.post("/api/rabisite/call", json=body, headers={"Cookie": "none=1"}).status_code == 401
    assert (
        pair.dsh.http.post("/api/rabisite/call", json=body, headers={"Origin": "http://a.example"}).status_code == 403
    )
