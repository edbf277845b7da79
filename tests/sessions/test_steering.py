"""The reply box and Stop, counted at a stand-in host and at a stand-in terminal."""

import os
import threading
import time
from pathlib import Path

import pytest

from rabisite.clients import site_access
from rabisite.sessions import agents
from tests.support import pictures
from tests.support.bridge import SILENCE, Refuse, report
from tests.support.hooked import Hooked
from tests.support.waiting import in_background, let_pass, quiet, result_of, until, wait_for

LATE = "This was written before messages that you already have."


class Row:
    """One session's controls, as the owner uses them."""

    def __init__(self, site, session_id):
        self.site, self.id = site, session_id

    def page(self):
        return self.site.page("/session/", as_owner=True, fragment=True, sessionId=self.id)

    def reply(self, text, files=None, page=None, **values):
        return self.site.submit(page or self.page(), "form.reply", files, as_owner=True, text=text, **values)

    def press(self, action, form=".outgoing"):
        return self.site.submit(self.page(), f"form{form}:has([value={action}])", as_owner=True, do=action)

    def stop(self):
        return self.press("stop", ".row-actions")

    def outbox_says(self, words):
        return until(lambda: words in (page := self.page()).text(".outgoing") and page)


@pytest.fixture
def row(bridged):
    return Row(bridged, "s")


@pytest.fixture
def busy(bridge):
    """A host whose one session is in a turn."""
    host = bridge(report("s", running=True))
    host.answers |= dict.fromkeys(["steer", "command", "answer"], lambda data: True)
    host.answers["commands"] = lambda data: [{"name": "compact", "description": "Shorten"}]
    host.answers["transcript"] = lambda data: {"entries": []}
    host.answers["stop"] = lambda data: end_turn(host, "aborted") or "s"
    return host


def end_turn(host, ending="completed"):
    host.change("s", running=False, ending={"kind": ending, "at": time.time() * 1000})


def heard(host):
    """Once no more is coming."""
    ways = ("prompt", "steer", "command")
    return quiet(lambda: [(name, data["text"]) for name, data in host.calls if name in ways], 3)


def test_an_urgent_reply_overtakes_those_that_wait_and_the_model_is_told(row, busy):
    assert row.page().texts(".reply .buttons > button") == ["After this turn", "Send now"]
    row.reply("One.")
    row.reply("Two.")
    row.reply("Three.", when="now")
    assert heard(busy) == [("steer", "Three.")]
    end_turn(busy)
    _, *later = heard(busy)
    assert [(way, text[:4], LATE in text) for way, text in later] == [
        ("prompt", "One.", True),
        ("prompt", "Two.", True),
    ]
    assert row.page().texts(".reply .buttons > button") == ["Send"]


def test_a_reply_that_waits_can_be_sent_now(row, busy):
    row.reply("One.")
    assert row.press("now").status == 200
    assert heard(busy) == [("steer", "One.")]


def test_a_slow_agent_holds_up_no_other_session(row, busy, bridged):
    busy.answers["steer"] = lambda data: SILENCE
    busy.change("other")
    row.reply("Slow.", when="now")
    until(lambda: busy.asked("steer"))
    Row(bridged, "other").reply("Quick.")
    assert [each["text"] for each in until(lambda: busy.asked("prompt"))] == ["Quick."]
    assert row.page().attribute(".outgoing", "data-state") == "sending"


def test_a_command_waits_for_the_turn_runs_once_and_is_not_traced(row, busy):
    row.reply("／Compact keep 测试", when="now")
    assert row.page().texts(".outgoing button") == ["Withdraw"]
    assert heard(busy) == []
    end_turn(busy)
    assert heard(busy) == [("command", "/compact keep 测试")]
    assert row.page().text(".outgoing") == "/compact keep 测试 Command run"
    assert busy.asked("trace") == []


def test_a_command_in_doubt_is_left_to_the_user(row, busy):
    busy.answers |= {"command": lambda data: SILENCE, "trace": lambda data: {"place": "absent"}}
    end_turn(busy)
    row.reply("/compact")
    row.outbox_says("Look in the session to see whether it has run.")
    let_pass(60)
    assert heard(busy) == [("command", "/compact")]


def test_a_command_that_cannot_run_is_refused_and_prose_stays_prose(row, busy):
    end_turn(busy)
    refused = row.reply("/tmp is full")
    assert (refused.status, "cannot run /tmp" in refused.source) == (422, True)
    assert "takes no files" in row.reply("/compact", pictures.attached(pictures.png())).source
    row.reply("/etc/hosts is wrong")
    row.reply("\\/compact is slow")
    notes = {"sessionId": "s", "nonce": "n", "text": "/compact"}
    row.site.owner.post("/changes/notes/", data=notes)
    assert heard(busy) == [("prompt", each) for each in ("/etc/hosts is wrong", "/compact is slow", "/compact")]


def test_only_the_owner_reads_the_commands_replies_and_stops(row, busy, bridged):
    address = row.page().attribute("[data-commands]", "data-commands")
    assert bridged.owner.get(address).json() == [{"name": "compact", "description": "Shorten"}]
    fields = {"sessionId": "s", "text": "Go.", "nonce": "n", "when": "now", "do": "stop", "turn": "0"}
    for headers in (bridged.agent_headers(), {}):
        assert bridged.http.get(address, headers=headers).status_code == 403
        for route in ("/session/reply/", "/session/change/"):
            assert bridged.http.post(route, data=fields, headers=headers).status_code == 403
    assert heard(busy) == busy.asked("stop") == []


def test_stop_keeps_back_what_is_queued_until_it_is_sent_again(row, busy):
    row.reply("Later.")
    assert row.stop().status == 200
    assert heard(busy) == []
    row.outbox_says("You stopped the turn, so this was kept back.")
    row.press("again")
    assert heard(busy) == [("prompt", "Later.")]


def test_a_message_that_is_lost_after_stop_is_not_sent_again(row, busy):
    busy.answers["trace"] = lambda data: {"place": "queue" if busy.sessions["s"]["running"] else "absent"}
    row.reply("Now.", when="now")
    row.outbox_says("It enters the turn")
    row.stop()
    row.outbox_says("kept back")
    assert heard(busy) == [("steer", "Now.")]


def test_stop_comes_after_a_message_that_is_just_leaving(row, busy):
    taken, order = threading.Event(), []
    busy.answers["steer"] = lambda data: wait_for(taken) and not order.append("steer")
    busy.answers["stop"] = lambda data: order.append("stop") or "s"
    row.reply("Now.", when="now")
    until(lambda: busy.asked("steer"))
    stopping = in_background(row.stop)
    let_pass(0.5)
    taken.set()
    result_of(stopping)
    assert order == ["steer", "stop"]


def test_a_stop_that_is_refused_keeps_nothing_back(row, busy):
    def refuse(data):
        raise Refuse("no")

    busy.answers["stop"] = refuse
    row.reply("Later.")
    assert row.stop().status == 409
    end_turn(busy)
    assert heard(busy) == [("prompt", "Later.")]


def test_a_question_can_be_declined(row, busy):
    busy.change("s", askedAt=1, requests=[{"id": "r", "questions": [{"id": "q", "question": "Which?"}]}])
    page = until(lambda: (page := row.page()).all(".agent-request") and page)
    assert page.texts(".agent-request .buttons button") == ["Send answer", "Decline"]
    assert row.site.submit(page, ".agent-request", as_owner=True, do="deny").status == 200
    assert len(busy.asked("answer")) == 1


def test_what_is_not_shown_whole_can_be_denied_but_not_allowed(row, busy):
    busy.change("s", askedAt=1, requests=[{"id": "r", "tool": "bash"}])
    page = until(lambda: (page := row.page()).all(".agent-request") and page)
    assert page.texts(".agent-request .buttons button") == ["Deny"]
    assert row.site.submit(page, ".agent-request", as_owner=True, do="allow").status == 409
    assert row.site.submit(page, ".agent-request", as_owner=True, do="deny", text="No.").status == 200
    assert busy.asked("answer") == [{"sessionId": "s", "id": "r", "value": "rejected", "reason": "No."}]


class Terminal(Hooked):
    """With a listener, which takes one order at a time."""

    def __init__(self, site, folder, headers):
        super().__init__(site, folder, folder)
        self.headers, self.row = headers, Row(site, self.id)
        self.tell("UserPromptSubmit", prompt="Go on.")
        self.write("user", "Go on.")

    def tell(self, event, **more):
        answer = self.site.http.post(site_access.HOOK, json=self.payload(event, **more), headers=self.headers)
        assert answer.status_code == 200

    def listen(self):
        """Its next prompt, once that has come."""
        waiting = in_background(self._call)
        let_pass(0.2)
        return lambda: self._take(result_of(waiting)["prompt"])

    def _take(self, prompt):
        self._call(outcome={"deliveryId": prompt["deliveryId"]}, seconds=0)
        return prompt

    def _call(self, **call):
        return self.site.http.post(site_access.LISTEN, json={"sessionId": self.id} | call, headers=self.headers).json()


@pytest.fixture
def shows_pictures(monkeypatch):
    monkeypatch.setattr(type(agents.named("claude")), "wakes_with_pictures", lambda self, session: True)


@pytest.fixture
def terminal(builtin, tmp_path):
    return Terminal(builtin, tmp_path, builtin.agent_headers())


def test_files_are_named_by_private_paths_and_a_picture_goes_as_a_picture(terminal, builtin, shows_pictures):
    next_prompt = terminal.listen()
    files = [("files", ("a b.txt", b"one")), ("files", ("a b.txt", b"two")), ("files", ("shot", pictures.png(2400)))]
    terminal.row.reply("", files, when="now")
    prompt = next_prompt()
    paths = [Path(line[2:]) for line in prompt["text"].splitlines() if line.startswith("- ")]
    assert [each.read_bytes() for each in paths] == [content for _field, (_name, content) in files]
    assert all(each.is_relative_to(builtin.folder) for each in paths)
    assert os.name == "nt" or {each.stat().st_mode & 0o077 for each in [*paths, paths[0].parent]} == {0}
    [picture] = prompt["pictures"]
    assert pictures.opened(picture["data"]).size == (2000, 2000)
    assert terminal.row.page().texts(".sent-files li") == ["a b.txt", "a b.txt", "shot"]


def test_a_form_that_is_posted_twice_is_one_message_unless_its_files_differ(terminal):
    page = terminal.row.page()
    for content in (b"one", b"one", b"two"):
        terminal.row.reply("Look.", {"files": ("a.txt", content)}, page)
    assert len(terminal.row.page().all(".outgoing")) == 2
    refused = terminal.row.reply("Look.", [("files", ("a.txt", b"a"))] * 9)
    assert (refused.status, "at most 8 files" in refused.source) == (422, True)


def test_a_session_on_another_machine_takes_only_pictures_and_no_path(builtin, tmp_path, shows_pictures):
    terminal = Terminal(builtin, tmp_path, {"Authorization": f"Bearer {builtin.new_token('laptop', 'agent')}"})
    next_prompt = terminal.listen()
    assert "a.png: This session is on another machine" in terminal.row.reply("", pictures.attached(b"", "a.png")).source
    terminal.row.reply("", pictures.attached(pictures.png()), when="now")
    prompt = next_prompt()
    assert len(prompt["pictures"]) == 1
    assert "attachments" not in str(prompt)


def test_a_hook_in_mid_turn_does_not_take_a_reply_that_waits(terminal):
    next_prompt = terminal.listen()
    terminal.row.reply("Later.")
    assert "Later." not in terminal.hook("UserPromptSubmit", prompt="Typed ahead.")
    assert "Later." not in terminal.hook("Stop")
    assert "Later." in next_prompt()["text"]


def test_a_queued_reply_is_refused_when_its_session_ends_and_is_not_heard_on_resume(terminal):
    before = terminal.row.page()
    terminal.row.reply("Later.")
    terminal.tell("SessionEnd", reason="clear")
    terminal.row.outbox_says("The session ended before it could take this.")
    terminal.transcript.unlink()  # Now the site cannot resume it.
    assert "has ended" in terminal.row.press("again").source
    assert "has ended" in terminal.row.reply("Another.", page=before).source
    terminal.tell("SessionStart", source="resume")
    assert "Later." not in terminal.hook("UserPromptSubmit", prompt="Hello.")
    terminal.row.press("again")
    assert "Later." in terminal.hook("Stop")
