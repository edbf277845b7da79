"""What was said, changed and spent, on the real host."""

import json

import pytest

from tests.support.checkout import Checkout
from tests.support.commands import run_command
from tests.support.model import Call
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.dsh

QUESTION = Call("ask_user_question", {"questions": [{"id": "q", "question": "Which?", "options": [{"label": "A"}]}]})


def write(name):
    return Call("write", {"file_path": name, "content": "x\n"})


def test_calls_questions_changes_and_tokens_also_those_spent_while_the_site_was_down(own):
    checkout = Checkout(own.dsh.workspace)
    own.start()
    its = own.dsh.session("Prices")
    checkout.write("mine.txt", "The user's.\n")
    reads = [Call("read", {"file_path": f"missing{number}"}) for number in range(31)]
    own.model.play(write("first.txt"), *reads, QUESTION, "Chosen.")
    own.dsh.prompt(its, "The request")

    def page(path, **query):
        return own.site.page(path, as_owner=True, sessionId=its, **query)

    asking = until(lambda: (found := page("/session/", fragment=True)).all(".agent-request") and found)
    own.site.submit(asking, ".agent-request", as_owner=True, **{"choice:0": "0"})
    said = until(lambda: "Chosen." in (found := page("/session/", fragment=True)).text(".scroll") and found)
    assert said.texts(".plain, .prose")[-4:] == ["The request", "Which? · A", "A", "Chosen."]
    assert said.texts(".calls > summary") == ["Tool calls: 32 write · read 31 failed"]
    assert said.texts(".call")[:2] == ["write first.txt Done", "read missing0 Failed"]
    until(lambda: not page("/changes/").all("#running"))
    assert page("/changes/").texts(".file-path") == ["first.txt"]
    assert page("/changes/").all("[data-doubt]") == []

    def is_all_counted():
        found = json.loads(run_command(own.data, "usage", "--json").stdout)
        return [(each["id"], each["outputTokens"]) for each in found] == [(its, 40 * len(own.model.requests))]

    until(is_all_counted)
    own.site.stop()
    own.model.play(Call("subagent", {"description": "Count", "prompt": "Count it."}))
    own.dsh.turn(its, "Delegate.")
    until(lambda: own.model.heard("Count it."))
    quiet(lambda: len(own.model.requests), 2)
    own.dsh.stop()
    own.start_site()
    own.dsh.start().wait_for("connected")
    until(is_all_counted, 20)
