"""The real DSH's questions, approvals, to-dos and turns, from the home page."""

import pytest
from playwright.sync_api import expect

from tests.support.dsh_calls import QUESTION
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = pytest.mark.dsh


def escalated(command):
    wider = {"sandbox_permissions": "danger-full-access", "justification": "It writes outside."}
    return Call("bash", {"command": command, "description": "Make a file"} | wider)


def row_with(pair, its, selector, text=""):
    """The session's row and its pane, once they have that."""

    def probe():
        page = pair.site.page("/", as_owner=True, sessionId=its).only(f"[data-key='session:{its}'], #pane")
        return page.all(selector) and text in page.text(selector) and page

    return until(probe)


def submit(pair, row, selector, **values):
    return pair.site.submit(row, selector, as_owner=True, **values)


@pytest.mark.browser
def test_either_side_answers_and_the_other_clears(pair, open_host):
    its = pair.dsh.session("Asks twice")
    host = open_host(pair.dsh, "Asks twice")
    pair.model.play(QUESTION, escalated("touch first"), QUESTION)
    pair.dsh.prompt(its, "Ask me.")
    row = row_with(pair, its, ".question")
    expect(host.locator("[data-question-scroll]")).to_be_visible()
    assert submit(pair, row, ".agent-request", **{"choice:0": "1"}).status == 200
    expect(host.locator("[data-question-scroll]")).to_have_count(0)
    assert "Plums" in until(lambda: pair.model.requests[-1].result)

    row = row_with(pair, its, ".shell-command", "touch first")
    expect(host.get_by_role("button", name="Allow once")).to_be_visible()
    submit(pair, row, ".agent-request", do="allow")
    expect(host.get_by_role("button", name="Allow once")).to_have_count(0)
    until((pair.dsh.workspace / "first").exists)

    row = row_with(pair, its, ".question")
    host.locator("[data-question-scroll] textarea").fill("Apples")
    host.keyboard.press("Enter")
    row_with(pair, its, ".last-words", "Done.")
    assert submit(pair, row, ".agent-request", **{"choice:0": "0"}).status == 409
    assert "Apples" in pair.model.requests[-1].result


def test_a_denial_gives_its_reason_with_no_page_of_the_host_open(pair):
    its = pair.dsh.session("Denied")
    pair.model.play(escalated("touch denied"))
    pair.dsh.prompt(its, "Try it.")
    submit(pair, row_with(pair, its, ".shell-command"), ".agent-request", do="deny", text="Not outside.")
    assert "rejected" in until(lambda: pair.model.heard("Not outside."))[0].result
    assert not (pair.dsh.workspace / "denied").exists()


def test_a_reply_waits_for_the_turn_which_can_be_stopped_and_todos_outlast_it(pair):
    its = pair.dsh.session("Long turn")
    todos = [{"content": "Dig", "status": "completed"}, {"content": "Plant", "status": "in_progress"}]
    pair.model.play(Call("todo_write", {"todos": todos}), pair.model.hold)
    pair.dsh.prompt(its, "Begin.")
    row = row_with(pair, its, ".head .gist", "1/2")
    assert "Plant" in row.text(".side [aria-current=step]")
    submit(pair, row, ".reply", text="Withdrawn words.")
    assert submit(pair, row_with(pair, its, ".outgoing"), ".outgoing", do="withdraw").status == 200
    submit(pair, row, ".reply", text="Do this instead.")
    assert submit(pair, row, ".row-actions", do="stop").status == 200
    kept = row_with(pair, its, ".outgoing", "kept back")
    assert pair.model.heard("Do this instead.") == []
    submit(pair, kept, ".outgoing:has([value=again])", do="again")
    row_with(pair, its, ".last-words", "Done.")
    assert len(pair.model.heard("Do this instead.")) == 1
    assert pair.model.heard("Withdrawn words.") == []
    assert pair.site.panel(its).texts("#todos .step-title") == ["Dig", "Plant"]
    assert pair.dsh.board("badges")[its]["plans"][0]["progress"] == "1/2"


def test_its_plan_is_sent_back_with_a_note_and_then_accepted(pair):
    its = pair.dsh.session("Plans first")
    pair.dsh.rpc("commands/execute", agentId=its, line="/plan", submittedAttachments=[])
    pair.model.play(*(Call("exit_plan_mode", {"plan": f"# Plan\n- {each}"}) for each in ("Dig", "Water")))
    pair.dsh.prompt(its, "Plan it.")
    submit(pair, row_with(pair, its, ".plan-lines", "- Dig"), ".agent-request", do="deny", **{"line:2": "Too deep."})
    row = row_with(pair, its, ".plan-lines", "- Water")
    assert "> - Dig\nToo deep." in pair.model.requests[-1].result
    submit(pair, row, ".agent-request", do="allow")
    row_with(pair, its, ".last-words", "Done.")
    assert "approved" in pair.model.requests[-1].result.lower()
