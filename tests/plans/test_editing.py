"""An edit of a plan on which Rabi takes no comment."""

import pytest

from tests.support import shapes
from tests.support.agent import Agent
from tests.support.editor import Editor
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.parametrize("version", ["older"])


@pytest.fixture
def edit(wired, rabi):
    def at_a_gate(plan_id, session_id):
        rabi.put(plan_id, session_id, role="approval", steps=shapes.steps(approvalRequest=shapes.REQUEST))
        with Agent(rabi.origin, "Mika") as agent:
            editor = Editor(wired, agent, plan_id)
            editor.save(title="A better title")
            return editor.panel().text("#edited")

    return at_a_gate


def test_it_goes_straight_to_the_session(edit, host, rabi):
    assert "not been told" not in edit("p", "s")
    [prompt] = until(lambda: host.asked("prompt"))
    assert "The title is now “A better title”." in prompt["text"]
    assert quiet(lambda: len(host.asked("prompt"))) == 1
    assert rabi.seen("POST", "/feedback") == []


def test_the_thread_shows_it_until_the_model_has_it(edit, wired, host):
    host.answers["trace"] = lambda asked: {"place": "stopped"}
    edit("p", "s")
    page = until(lambda: "Run it now" in (page := wired.drawn("s")).text("#thread") and page)
    assert "A better title" in page.text("#thread .prose")
    host.answers |= {"run": lambda asked: True, "trace": lambda asked: {"place": "model"}}
    wired.submit(page, "#thread form.delivery", do="run")
    until(lambda: wired.drawn("s").all("#thread li") == [])


def test_the_panel_says_when_the_session_cannot_be_reached(edit):
    assert "The agent has not been told." in edit("q", "unknown")
