"""Messages and Stop for a terminal, with the real `rabisite listen` and a made-up agent."""

import json
import queue
import subprocess
import sys
import threading

import pytest

from tests.support.agent import Agent
from tests.support.environment import environment
from tests.support.hooked import Hooked
from tests.support.rules import Rules
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.served


class Plugin:
    def __init__(self, site, session_id):
        command = [sys.executable, "-m", "rabisite", "listen", "--session", session_id]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.listener = subprocess.Popen(command, env=environment(site.folder), encoding="utf-8", **pipes)
        self.orders = queue.Queue()
        self._reading = threading.Thread(target=self._read)
        self._reading.start()

    def _read(self):
        for line in self.listener.stdout:
            self.orders.put(json.loads(line))

    def say(self, **line):
        print(json.dumps(line), file=self.listener.stdin, flush=True)

    def take_prompt(self, **outcome):
        order = self.orders.get(timeout=30)
        self.say(**outcome)
        return order["prompt"]

    def close(self):
        self.listener.kill()
        self._reading.join()
        with self.listener:
            pass


@pytest.fixture
def its(bridged, tmp_path):
    session = Hooked(bridged, tmp_path, tmp_path / "orchard")
    session.hook("UserPromptSubmit", prompt="Prune the trees")
    return session


@pytest.fixture
def plugin(its):
    made = Plugin(its.site, its.id)
    until(lambda: its.row().all("[value=stop]"))
    yield made
    made.close()


def submit(its, row, selector=".reply", **values):
    return its.site.submit(row, selector, as_owner=True, **values)


def state(its):
    return its.row().text(".head .presence")


def test_a_reply_posted_twice_arrives_once_and_is_delivered_only_when_the_model_answers(its, plugin):
    its.hook("Stop", last_assistant_message="Shall I **go on**?")
    row = its.row()
    assert row.text(".last-words") == "Shall I go on?"
    assert row.text(".prose strong") == "go on"
    for _ in range(2):
        assert submit(its, row, text="Yes.\r\n继续").status == 200
    text = plugin.take_prompt()["text"]
    assert text.startswith("Yes.\n继续\n\n[rabisite reply ")
    its.write("queue-operation", text)
    its.write("assistant", "Words of an earlier turn.")
    assert "Delivered" not in quiet(lambda: its.row().text(".outgoing"), 3)
    assert "继续" not in its.hook("UserPromptSubmit", prompt=text)
    its.write("user", text)
    its.write("assistant", "Going on.")
    until(lambda: its.row().texts(".outgoing strong") == ["Delivered"])
    page = its.site.page("/session/", sessionId=its.id, as_owner=True, fragment=True)
    assert page.texts(".user .plain, .outgoing .words") == ["Yes. 继续"]
    assert plugin.orders.empty()


def test_a_prompt_that_the_terminal_cannot_take_yet_comes_again_and_one_that_it_drops_does_not(its, plugin):
    submit(its, its.row(), text="Not so deep.", when="now")
    first = plugin.take_prompt(fault="asleep")
    assert first["isUrgent"]
    assert plugin.take_prompt() == first
    until(lambda: "Handed over" in its.row().text(".outgoing"))
    plugin.say(outcome={"deliveryId": first["deliveryId"], "fault": "ended"})
    until(lambda: "The session ended before" in its.row().text(".outgoing"))
    assert plugin.orders.empty()


def test_only_a_command_that_the_terminal_has_listed_reaches_it(its, plugin):
    its.hook("Stop")
    assert submit(its, its.row(), text="/prune the pears").status != 200
    plugin.say(commands=[{"name": "prune"}])
    until(lambda: submit(its, its.row(), text="/prune the pears").status == 200)
    assert plugin.take_prompt()["command"] == {"name": "prune", "arguments": "the pears"}


def test_it_gets_stop_and_ends_with_its_plugin(its, plugin):
    assert submit(its, its.row(), ".row-actions", do="stop").status == 200
    assert plugin.orders.get(timeout=30) == {"stop": True}
    plugin.say()
    its.hook("Interrupt")
    assert state(its) == "Your turn"
    plugin.listener.stdin.close()
    assert plugin.listener.wait(30) == 0


@pytest.mark.parametrize(("language", "headline"), [("en", "Your comment on the plan"), ("zh", "用户就计划写道")])
def test_a_comment_wakes_it_in_its_writers_language_and_never_through_the_stop(its, plugin, language, headline):
    with Agent(its.site.origin, "default") as agent:
        agent.create(taskBinding={"sessionId": its.id})
    its.site.submit(its.site.drawn(its.id, lang=language), "#feedback .composer", text="Mind the cache.")
    until(lambda: "It follows the turn" in its.site.drawn(its.id).text("#thread .delivery"))
    assert its.hook("Stop") == ""
    text = plugin.take_prompt()["text"]
    assert headline in text
    assert "Mind the cache." in text
    assert "[消息源]" not in text


def test_a_reply_to_a_session_that_cannot_be_woken_goes_with_the_next_prompt(its):
    its.hook("Stop")
    submit(its, its.row(), text="Later, then.")
    assert "when it next stops or is prompted" in its.row().text(".outgoing")
    assert "Later, then." in its.hook("UserPromptSubmit", prompt="Go on.")


def test_a_rule_continues_open_todos_while_they_move_and_not_after_esc(its, plugin):
    def write_todos(*statuses):
        todos = [{"content": f"Task {place}", "status": each} for place, each in enumerate(statuses, 1)]
        its.hook("PostToolUse", tool_name="TodoWrite", tool_input={"todos": todos})

    rules = Rules(its.site, its.cwd, "default")
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({"@todos": {"prompt": "Keep going."}}, enabled=True)
    write_todos("in_progress", "pending")
    assert its.site.panel(its.id).texts("#todos .step-title") == ["Task 1", "Task 2"]
    found = its.site.page("/", q="ＴＡＳＫ prune", as_owner=True)
    assert found.all(f"#found-sessions [data-key='session:{its.id}']")
    its.hook("Notification", notification_type="idle_prompt")
    assert state(its) == "Your turn"
    assert quiet(plugin.orders.qsize, 2) == 0

    for statuses, listed in (
        (("in_progress", "pending"), '2\n- "Task 1"'),
        (("completed", "pending"), '1\n- "Task 2"'),
    ):
        its.hook("UserPromptSubmit", prompt="Go on.")
        write_todos(*statuses)
        its.hook("Stop")
        assert listed in plugin.take_prompt()["text"]
    its.hook("UserPromptSubmit", prompt="Go on.")
    its.hook("Stop")
    until(lambda: list(rules.reasons().values()) == ["stalled"])
    assert plugin.orders.empty()
    rules.save({}, enabled=False)
