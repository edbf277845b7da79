"""Where a prompt is in the real DSH, counted at the model's own input."""

import json
import os
import shutil
import threading
import uuid

import pytest
from playwright.sync_api import expect

from tests.support.bare_site import BareSite
from tests.support.bridge import Refuse
from tests.support.dsh import Dsh
from tests.support.model import Call, Model
from tests.support.waiting import quiet, until
from tests.support.wire_server import Response

pytestmark = pytest.mark.dsh

HEADLINE = {"en": "Approved: Rebuild the index", "zh": "已批准：重建索引"}
REFUSAL = Response({"error": {"message": "No."}}, 400)


class Host:
    def __init__(self, folder):
        self.model = Model()
        self.dsh = Dsh(folder / "home", self.model)
        self.site = BareSite(folder / "data", self.dsh.home)

    def start(self):
        self.dsh.start().wait_for("connected")

    def busy_session(self, session_id=None):
        """A session whose turn stays open until the model is released."""
        session_id = session_id or self.dsh.session()
        self.model.script = self.model.hold
        task = f"Task {uuid.uuid4()}"
        self.dsh.prompt(session_id, task)
        until(lambda: self.model.heard(task))
        return session_id

    def stop_turn(self, session_id):
        """What the Stop button does."""
        self.dsh.call("session/cancel", sessionId=session_id)
        self.wait_until_idle(session_id)

    def wait_until_idle(self, session_id):
        until(lambda: self.site.call("session", sessionId=session_id) and not self.site.reports[session_id]["running"])


class Prompt:
    def __init__(self, host, session_id, **more):
        self.host, self.session_id = host, session_id
        self.id = str(uuid.uuid4())
        self.text = f"[消息源]\n类型：系统\n\n[消息内容]\nGo ahead with {self.id}."
        self.send(**more)

    def call(self, name, **more):
        return self.host.site.call(name, sessionId=self.session_id, promptId=self.id, **more)

    def send(self, **more):
        self.call("prompt", text=self.text, **more)

    @property
    def place(self):
        return self.call("trace")["place"]

    def wait_for(self, place):
        until(lambda: self.place == place)

    def change_in_queue(self, kind, **more):
        """What the buttons of DSH's queue do."""
        inbox = self.host.dsh.call("session/projections", sessionId=self.session_id)["values"]["inbox"]
        [item] = [each for each in inbox["next-turn"] if each["source"]["rpcId"] == self.id]
        action = {"kind": kind, **more}
        self.host.dsh.call("session/updateQueue", sessionId=self.session_id, itemId=item["id"], action=action)

    def edit(self, text):
        self.change_in_queue("edit", content=[{"type": "text", "text": text}])

    @property
    def copies(self):
        """The most times that any one request to the model held the text."""
        inputs = ["\n".join(each.texts("user")) for each in self.host.model.requests]
        return max((each.count(self.text) for each in inputs), default=0)

    def assert_runs_once(self):
        assert self.call("run") is True
        self.wait_for("model")
        self.host.wait_until_idle(self.session_id)
        assert self.copies == 1
        assert not self.host.model.heard("Continue.")


@pytest.fixture(scope="module")
def _started(migrated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("queue")
    shutil.copytree(migrated, folder / "data")
    host = Host(folder)
    try:
        host.start()
        yield host
    finally:
        host.model.stop()
        host.dsh.stop()
        host.site.stop()


@pytest.fixture
def host(_started):
    yield _started
    _started.model.reset()
    _started.site.answers.clear()
    assert "rabisite-bridge" not in _started.dsh.log()


@pytest.fixture
def held_hook(host):
    """Keeps a turn between taking its prompt from the inbox and logging it, until the event is set."""
    released = threading.Event()

    def hold(event):
        if "[消息源]" in event["details"]["prompt"]:
            released.wait(60)
        return {}

    host.site.answers["hook"] = hold
    yield released
    released.set()


def wait_for_hook(prompt):
    until(lambda: [each for each in prompt.host.site.asked("hook") if each["details"]["prompt"] == prompt.text])


def test_a_prompt_passes_through_the_queue_and_the_conversation_to_the_model(host, held_hook):
    its = host.busy_session()
    absent = host.site.call("trace", sessionId=its, promptId="unknown")
    assert absent == {"ending": "", "place": "absent"}
    prompt = Prompt(host, its)
    assert prompt.call("trace") == {"ending": "", "place": "queue"}
    prompt.call("run")

    answer = threading.Event()
    host.model.script = lambda asked: answer.wait(60) and "Done."
    host.model.released.set()
    wait_for_hook(prompt)
    assert prompt.place == "queue"
    held_hook.set()
    until(lambda: prompt.copies)
    assert prompt.place == "conversation"
    prompt.call("run")

    answer.set()
    host.wait_until_idle(its)
    assert prompt.call("trace") == {"ending": "completed", "place": "model"}
    prompt.call("run")
    host.wait_until_idle(its)
    assert len(host.model.requests) == 2


def test_a_removed_prompt_is_reported_and_its_id_can_be_used_again(host):
    its = host.busy_session()
    prompt = Prompt(host, its)
    seq = host.site.reports[its]["seq"]
    prompt.change_in_queue("remove")
    until(lambda: host.site.reports[its]["seq"] > seq)
    assert prompt.call("trace") == {"ending": "", "place": "removed"}
    prompt.call("run")
    host.model.released.set()
    host.wait_until_idle(its)
    assert prompt.copies == 0
    prompt.send()
    prompt.wait_for("model")
    assert prompt.copies == 1


def test_an_edit_counts_as_removal_unless_the_whole_text_stays(host):
    its = host.busy_session()
    rewritten = Prompt(host, its)
    extended = Prompt(host, its, headline=HEADLINE)
    rewritten.edit("Do something else.")
    extended.edit(f"{extended.text}\nAnd be quick.")
    assert rewritten.place == "removed"
    assert extended.place == "queue"
    host.model.released.set()
    extended.wait_for("model")
    assert host.model.heard("Do something else.")
    assert rewritten.place == "removed"


def test_a_steered_prompt_is_not_answered_by_the_request_before_it(host):
    prompt = Prompt(host, host.busy_session())
    prompt.change_in_queue("steer")
    assert prompt.place == "queue"
    host.model.script = lambda asked: REFUSAL
    host.model.released.set()
    prompt.wait_for("unanswered")
    assert prompt.call("trace")["ending"] == "error"
    host.model.play()
    prompt.assert_runs_once()


def test_output_before_a_broken_stream_proves_that_the_model_has_it(host):
    chunk = {"id": "c", "choices": [{"index": 0, "delta": {"role": "assistant", "content": "I will"}}]}
    broken = Response(f"data: {json.dumps(chunk)}\n\n".encode(), headers={"Content-Type": "text/event-stream"})
    host.model.play(broken, REFUSAL)
    prompt = Prompt(host, host.dsh.session())
    host.wait_until_idle(prompt.session_id)
    assert prompt.call("trace") == {"ending": "error", "place": "model"}


def test_prompts_left_by_stop_run_in_their_order(host):
    its = host.busy_session()
    first, second = Prompt(host, its), Prompt(host, its)
    host.stop_turn(its)
    assert first.call("trace") == {"ending": "", "place": "stopped"}
    host.model.play()
    first.assert_runs_once()
    assert second.place == "model"
    assert first.text in host.model.requests[-2].said
    assert second.text in host.model.requests[-1].said


def test_stop_ends_a_subagent_and_neither_its_news_nor_a_steered_prompt_runs(host):
    its, delegate = host.dsh.session(), Call("subagent", {"description": "Help", "prompt": "Dig."})
    host.model.play(delegate, host.model.hold, host.model.hold)
    host.dsh.prompt(its, "Delegate it.")
    until(lambda: len(host.model.requests) == 3)
    host.site.call("steer", sessionId=its, promptId="urgent", text="Turn left.")
    host.site.call("stop", sessionId=its)
    assert quiet(lambda: len(host.model.requests)) == 3
    assert host.site.call("trace", sessionId=its, promptId="urgent")["place"] == "stopped"
    host.dsh.prompt(its, "Go on.")
    [asked] = until(lambda: host.model.heard("Go on."))
    assert "Turn left." in asked.said
    assert "was stopped" in asked.said


def test_commands_and_skills_run_as_at_its_keyboard(host):
    its = host.dsh.session("Commands")

    def run(text):
        name = text.split()[0].removeprefix("/")
        host.site.call("command", sessionId=its, promptId=name, name=name, text=text)

    listed = {each["name"] for each in host.site.call("commands", sessionId=its)}
    assert listed & {"compact", "export", "rabisite-tools"} == {"compact", "rabisite-tools"}
    with pytest.raises(Refuse, match="no-command"):
        run("/export")
    with pytest.raises(Refuse, match="Usage"):
        run("/compact now")
    run("/compact")
    until(lambda: host.dsh.events(its, "compaction/summary"))
    run("/rabisite-tools please")
    [asked] = until(lambda: host.model.heard("/rabisite-tools please"))
    assert "<skill_content" in asked.said
    assert not host.model.heard("/compact")


def test_a_prompt_stopped_before_the_model_answers_can_be_run(host):
    host.model.script = host.model.hold
    prompt = Prompt(host, host.dsh.session())
    until(lambda: prompt.copies)
    host.stop_turn(prompt.session_id)
    assert prompt.call("trace") == {"ending": "aborted", "place": "unanswered"}
    host.model.play()
    prompt.assert_runs_once()
    assert host.model.requests[-1].body["messages"] == host.model.requests[0].body["messages"]


def test_a_prompt_stopped_on_its_way_out_of_the_inbox_can_be_run(host, held_hook):
    prompt = Prompt(host, host.dsh.session())
    wait_for_hook(prompt)
    host.stop_turn(prompt.session_id)
    assert prompt.place == "stopped"
    assert prompt.copies == 0
    held_hook.set()
    prompt.assert_runs_once()


def test_a_prompt_in_an_archived_session_is_not_run(host):
    prompt = Prompt(host, host.busy_session())
    host.stop_turn(prompt.session_id)
    host.dsh.call("workspace/archiveSession", sessionId=prompt.session_id)
    with pytest.raises(Refuse, match="archived"):
        prompt.call("run")
    assert prompt.place == "stopped"


@pytest.mark.skipif(os.name == "nt", reason="Windows has neither signal.")
@pytest.mark.parametrize("shut_down", [Dsh.interrupt, Dsh.stop])
def test_a_shutdown_cancels_what_waits_but_not_what_the_user_removed(host, held_hook, shut_down):
    queued = Prompt(host, host.busy_session())
    stopped = Prompt(host, host.busy_session())
    host.stop_turn(stopped.session_id)
    claimed = Prompt(host, host.dsh.session())
    wait_for_hook(claimed)
    removed = Prompt(host, host.busy_session())
    removed.change_in_queue("remove")
    shut_down(host.dsh)
    held_hook.set()
    host.model.play()
    host.start()

    assert queued.call("trace") == {"ending": "", "place": "cancelled"}
    assert stopped.place == "cancelled"
    assert removed.place == "removed"
    # The shutdown also ends the hook, so the turn may get as far as logging its prompt.
    assert claimed.place == "unanswered" or (claimed.place == "cancelled" and claimed.copies == 0)
    assert queued.copies == 0
    host.dsh.turn(queued.session_id, "Back again.")
    assert queued.place == "cancelled"
    queued.send()
    queued.wait_for("model")
    assert queued.copies == 1


def test_after_a_crash_what_was_waiting_or_unanswered_can_be_run(host):
    host.model.play(REFUSAL)
    answered = Prompt(host, host.dsh.session())
    answered.wait_for("unanswered")
    answered.assert_runs_once()
    queued = Prompt(host, host.busy_session())
    unanswered = Prompt(host, host.dsh.session())
    until(lambda: unanswered.copies)
    host.dsh.stop(kill=True)
    host.model.reset()
    host.start()

    assert queued.place == "stopped"
    assert unanswered.call("trace") == {"ending": "interrupted", "place": "unanswered"}
    assert answered.place == "model"
    queued.assert_runs_once()
    unanswered.assert_runs_once()
    assert len(host.model.requests) == 2


def test_a_headline_is_left_out_of_what_the_site_reads(host):
    its = host.dsh.session()
    prompt = Prompt(host, its, headline={"en": "Two\nlines", "zh": "两\n行"})
    prompt.wait_for("model")
    wait_for_hook(prompt)
    assert host.model.heard(f"Two lines\n\n{prompt.text}")
    host.wait_until_idle(its)
    typed = f"Look at this\n\n{prompt.text}"
    host.dsh.turn(its, typed)

    page = host.site.call("transcript", sessionId=its, size=10, textLimit=1000)
    assert [each["text"] for each in page["entries"] if each["role"] == "user"] == [prompt.text, typed]
    assert host.site.call("excerpt", sessionId=its, size=10, room=5000)["typed"] == [typed]


@pytest.mark.browser
def test_the_queue_shows_the_headline_in_the_users_language(host, open_host):
    card = {"kind": "system", "label": "System", "name": "Rabi", "body": "The body", "isFolded": False}
    host.site.answers["page.envelope"] = lambda asked: card
    its = host.dsh.session("Headlines")
    delivered = Prompt(host, its, headline=HEADLINE)
    host.wait_until_idle(its)
    page = open_host(host.dsh, "Headlines", locale="zh-CN")
    expect(page.locator(".rabisite-envelope")).to_contain_text("The body")
    assert {each["text"] for each in host.site.asked("page.envelope")} == {delivered.text}

    host.busy_session(its)
    dock = page.locator("[data-queue-dock]")
    chinese = Prompt(host, its, headline=HEADLINE)
    expect(dock).to_have_text(f"{HEADLINE['zh']} …")
    chinese.change_in_queue("remove")
    host.dsh.set_language("en")
    Prompt(host, its, headline=HEADLINE)
    expect(dock).to_have_text(f"{HEADLINE['en']} …")
