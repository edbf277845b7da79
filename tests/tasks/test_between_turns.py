"""An agent's process outlives its turn."""

import pytest

from rabisite.agents.acp import protocol
from rabisite.sessions.models import Message, Session, Turn
from rabisite.sessions.runs import records, runner
from tests.support.pictures import attached, png
from tests.support.tasks import TaskDesk, is_alive
from tests.support.waiting import until


@pytest.fixture
def own_desk(start_site, agent, checkout):
    """A site in this process, so that a test can shorten its times."""
    return TaskDesk(start_site(acp_agents=agent.command()), checkout.path)


def started(desk, text, **fields):
    task = desk.new(text, **fields)
    desk.wait_for_state(task["sessionId"], "Your turn")
    return task["sessionId"]


def answered(desk, agent, session_id, text, **fields):
    desk.reply(session_id, text, **fields)
    [heard] = until(lambda: agent.heard(text))
    desk.wait_for_state(session_id, "Your turn")
    return heard


@pytest.mark.parametrize("is_held_elsewhere", [False, True])
def test_the_same_process_takes_replies_pictures_and_commands(own_desk, agent, monkeypatch, is_held_elsewhere):
    if is_held_elsewhere:  # The prompts then pass through rows.
        monkeypatch.setattr(runner, "held_for", lambda session_id: None)
    session_id = started(own_desk, "Begin\ndo: serve")
    assert answered(own_desk, agent, session_id, "Look", files=attached(png()))["pictures"] == ["image/png"]
    assert answered(own_desk, agent, session_id, "/compact well")["prompt"] == "/compact well"
    assert len({each["pid"] for each in agent.notes("prompt")}) == 1
    assert is_alive(agent.notes("child")[0]["child"])
    assert Session.objects.get().last_words == "All done."
    assert Message.objects.exclude(showing="").get().showing == "shown"


def test_an_agent_that_takes_no_pictures_gets_none(start_site, agent, checkout):
    desk = TaskDesk(start_site(acp_agents=agent.command("blind")), checkout.path)
    assert answered(desk, agent, started(desk, "Begin"), "Look", files=attached(png()))["pictures"] == []
    assert not Message.objects.filter(showing="shown").exists()


def test_a_turn_that_the_agent_begins_itself_is_recorded(own_desk, agent, monkeypatch):
    monkeypatch.setattr(protocol, "_QUIET_SECONDS", 0.1)
    session_id = started(own_desk, "Begin\ndo: later job")
    agent.release("job")
    until(Turn.objects.filter(is_unprompted=True, ending="completed").exists)
    assert own_desk.conversation(session_id).texts(".prose")[-1] == "The job has ended."


def test_it_goes_after_a_while_and_the_next_has_its_mode_and_what_was_allowed(own_desk, agent, monkeypatch):
    monkeypatch.setattr(runner, "IDLE_SECONDS", 0.1)
    session_id = own_desk.new("Begin\ndo: serve\ndo: mode edits\ndo: ask make")["sessionId"]
    page = own_desk.wait_for_state(session_id, "Blocked on you")
    own_desk.site.submit(page, ".agent-request", as_owner=True, do="always:0")
    until(lambda: not is_alive(agent.notes("child")[0]["child"]))
    own_desk.reply(session_id, "Again\ndo: ask make\ndo: ask rm")
    assert own_desk.wait_for_state(session_id, "Blocked on you").text("[data-name=command]") == "rm"
    assert [each["answer"] for each in agent.notes("answer")] == ["allow_always", "allow_once"]
    assert [each["mode"] for each in agent.notes("mode")] == ["edits"]


def test_the_longest_unused_makes_room(own_desk, agent, monkeypatch):
    monkeypatch.setattr(records, "IDLE_LIMIT", 1)
    started(own_desk, "Older")
    started(own_desk, "Newer")
    until(lambda: not is_alive(agent.heard("Older")[0]["pid"]))
    assert is_alive(agent.heard("Newer")[0]["pid"])


def test_the_owner_reads_a_reply_while_it_is_written_and_then_only_once(own_desk, agent):
    session_id = own_desk.new("Speak\ndo: begin rest")["sessionId"]
    page = until(lambda: (now := own_desk.conversation(session_id)).all(".draft") and now)
    assert page.text(".draft strong") == "said"
    address, live = page.attribute(".draft", "hx-get"), {"HX-Request": "true"}
    assert "Half" in own_desk.site.owner.get(address, headers=live).text
    assert own_desk.site.http.get(address, headers=live).text == ""
    agent.release("rest")
    assert own_desk.wait_for_state(session_id, "Your turn").texts(".prose strong") == ["said"]
    page = until(lambda: not (now := own_desk.conversation(session_id)).all(".draft") and now)
    assert page.text(".prose").endswith("All done.")
