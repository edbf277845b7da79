import itertools
import json

import pytest

from rabisite import manager
from rabisite.manager import Budgets, Cause, ManagerError, ManagerEvent, Target, events
from tests.support.wire_server import Response

FILE = "persona_sync_manifest_changed"


@pytest.mark.parametrize(
    ("name", "data", "event"),
    [
        ("plan_changed", {"roleId": "r", "planId": "p", "new": 1}, ManagerEvent("plan", "r", "p")),
        ("plan_changed", {"roleId": 7}, ManagerEvent("unknown")),
        ("plan_feedback_changed", {"roleId": "r", "planId": "p"}, ManagerEvent("feedback", "r", "p")),
        ("plan_status_catalog_changed", {"roleId": "r", "statusKey": "k"}, ManagerEvent("catalogue", "r", "k")),
        (FILE, {"roleId": "r", "path": "plans/items/active/p.json"}, ManagerEvent("list", "r", "p")),
        (FILE, {"roleId": "r", "path": "plans\\archive\\p.json"}, ManagerEvent("list", "r", "p")),
        (FILE, {"roleId": "r", "path": "plans", "kind": "reconciled"}, ManagerEvent("list", "r")),
        (FILE, {"roleId": "r", "path": "plans/history/p.jsonl"}, None),
        (FILE, {"roleId": "r", "path": "persona.md"}, None),
        (FILE, {"kind": "watch_unavailable"}, ManagerEvent("unwatched")),
        ("something_new", {}, None),
    ],
)
def test_it_speaks_of_both_versions_in_one_vocabulary(name, data, event):
    assert events.interpret(name, json.dumps(data)) == event


async def follow(rabi):
    heard = []
    with pytest.raises(ManagerError) as raised:
        await manager.follow_events(await manager.connect(Target("address", rabi.origin), Budgets()), heard.append)
    return heard, raised.value.problem.cause


async def test_it_gives_up_on_a_silent_stream(rabi, monkeypatch):
    monkeypatch.setattr(events, "SILENCE_SECONDS", 0.3)
    assert await follow(rabi) == ([ManagerEvent("open")], Cause.TIMEOUT)


async def test_it_gives_up_on_a_frame_without_end(rabi):
    endless = Response(itertools.repeat(b"data: " + b"x" * 65536), headers={"Content-Type": "text/event-stream"})
    rabi.fault = lambda request: request.path == "/api/events" and endless
    assert await follow(rabi) == ([ManagerEvent("open")], Cause.TOO_LARGE)


async def test_it_takes_no_page_for_a_stream(rabi):
    rabi.fault = lambda request: request.path == "/api/events" and Response(b"<html>")
    assert await follow(rabi) == ([], Cause.NO_EVENTS)
