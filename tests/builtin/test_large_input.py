"""Input that is large, or comes all at once, is refused quickly or kept in proportion."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest

from rabisite.builtin.api import protocol
from rabisite.runtime import db
from tests.support.agent import Agent, session_id, unique
from tests.support.waiting import together, until


def test_a_long_history_comes_in_pages_and_the_panel_shows_its_latest(builtin, agent):
    steps = [{"title": f"Step {number}", "detail": "x" * 7000} for number in range(60)]
    plan_id = agent.create(session := session_id(), steps=steps, currentStepId="")
    for number in range(24):
        agent.patch(plan_id, nextAction=f"Next {number}")
    pages = [agent.read(plan_id, "/history")]
    while cursor := pages[0].get("nextCursor"):
        pages.insert(0, agent.read(plan_id, f"/history?cursor={cursor}"))
    records = [each for page in pages for each in page["records"]]
    assert max(len(page["records"]) for page in pages) == 5
    assert {page["count"] for page in pages} == {25}
    assert [each["after"].get("nextAction") for each in records] == [None, *(f"Next {n}" for n in range(24))]
    assert [each.get("before") for each in records] == [None, *(each["after"] for each in records[:-1])]
    shown = until(lambda: builtin.panel(session, history=1).texts("#history li") and builtin.panel(session, history=1))
    assert "The latest 20 of 25 changes." in shown.text("#history")


@pytest.mark.served
def test_wide_json_is_refused_without_the_write_lock(data, start_site):
    (data / "rabisite.sqlite3").touch()
    site = start_site()
    with Agent(site.origin) as agent, closing(sqlite3.connect(data / "rabisite.sqlite3", timeout=60)) as holder:
        holder.execute("BEGIN IMMEDIATE")
        for width in (100_001, 3_000_000):
            refused = agent.send("POST", agent.plans, {"title": "Wide", "keywords": [0] * width})
            assert refused.status_code == 413
            assert refused.json()["commitState"] == "not_started"


def test_thirty_writers_all_get_their_turn(builtin):
    def write(number):
        with Agent(builtin.origin, persona) as agent:
            return [agent.send("POST", agent.plans, agent.body()).status_code for _ in range(3)]

    persona = unique("persona")
    assert together(write, range(30)) == [[201] * 3] * 30


@pytest.mark.django_db
def test_a_write_that_gets_no_turn_is_a_503_and_never_happens(rf, monkeypatch):
    monkeypatch.setattr(db, "_QUEUE_SECONDS", 0.1)
    released, done = threading.Event(), []
    holder = db._writers.submit(released.wait)
    handlers = {"POST": lambda request: protocol.writing(request, lambda: done.append(True))}
    answer = protocol.answer(handlers, rf.post("/api/any"))
    released.set()
    holder.result()
    assert answer.status_code == 503
    assert json.loads(answer.content).items() >= {"reason": "busy", "commitState": "not_started"}.items()
    assert db._writers.submit(lambda: done).result() == []
