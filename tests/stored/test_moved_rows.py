"""Requests, receipts and hosts in every state that the former tables could hold, which no stored release has."""

import subprocess
import sys
from datetime import UTC, datetime

import pytest

from rabisite.cli import startup
from tests.support import databases
from tests.support.environment import environment

THEN = datetime(2026, 12, 30, tzinfo=UTC)
LOST, BUSY = "The prompt did not reach the session.", "The session has become busy. (why)"
CUT_OFF = "rabisite stopped before the agent answered."

# By id: the receipt's fields, its message's state, and then how it reads and whether it is open.
RECEIPTS = {
    "sent": ({"state": "accepted", "ending": "completed"}, "received", ["accepted", "", False]),
    "sent-and-pruned": ({"state": "accepted", "ending": "error"}, None, ["accepted", "", False]),
    "running": ({"state": "accepted", "is_open": True}, "handed", ["accepted", "", True]),
    "running-and-pruned": ({"state": "accepted", "is_open": True}, None, ["accepted", "", True]),
    "taken-and-dropped": ({"state": "accepted", "is_open": True}, "refused", ["accepted", "", True]),
    "refused": ({"state": "refused", "fault": "busy", "detail": "why"}, "refused", ["refused", BUSY, False]),
    "refused-and-pruned": ({"state": "refused", "fault": "busy", "detail": "why"}, None, ["refused", BUSY, False]),
    "doubted": ({"state": "uncertain", "is_open": True}, "sending", ["uncertain", CUT_OFF, True]),
    "doubted-alone": ({"state": "uncertain", "is_open": True}, None, ["uncertain", CUT_OFF, True]),
    "behind-a-send": ({"state": "sending", "is_open": True}, "handed", ["accepted", "", True]),
    "behind-a-refusal": ({"state": "sending", "is_open": True}, "refused", ["refused", CUT_OFF, False]),
    "dry": ({"state": "recorded", "is_dry": True}, None, ["recorded", "", False]),
    "inherited": ({"state": "inherited"}, None, ["inherited", "", False]),
    "start-cut-off": ({"state": "sending", "is_open": True}, None, ["refused", CUT_OFF, False]),
    "start-lost": ({"state": "refused", "fault": "lost", "ending": "aborted"}, "refused", ["refused", LOST, False]),
}

CLAUDE = {"agent_type": "claude", "home": "/home/you/.claude"}
# By id: the host's fields, the session's, and then its kind, its machine, and whether the site runs it.
SESSIONS = {
    "terminal": (CLAUDE, {"transcript": "/t.jsonl", "context_key": "told"}, ["claude", "This machine", False]),
    "remote": (CLAUDE, {"transcript": "(on another machine)"}, ["claude", "Another machine", False]),
    "run": ({"agent_type": "run", "home": "claude"}, {}, ["claude", "This machine", True]),
    "acp": ({"agent_type": "run", "home": "goose"}, {"agent_session_id": "7"}, ["goose", "This machine", True]),
    "bridged": ({"home": "/home/you/.dsh", "token_digest": "here"}, {}, ["dsh", "This machine", False]),
    "far": ({"home": "laptop (token)", "token_digest": "there"}, {}, ["dsh", "laptop", False]),
    "relayed": ({"target": "url:rabi"}, {}, ["dsh", "This machine", False]),
    "sample": ({"agent_type": "sample", "home": "Codex"}, {}, ["sample", "This machine", False]),
}


def upgrade():
    """Runs in a process of its own, on an empty database."""
    from django.core.management import call_command
    from django.db import connection
    from django.db.migrations.executor import MigrationExecutor

    former = [("plans", "0023_chosen_session"), ("host", "0013_ordered_inbox")]
    write_former_rows(MigrationExecutor(connection).migrate(former).apps)
    call_command("migrate", verbosity=0)
    check_requests()
    check_receipts()
    check_hosts()


def write_former_rows(apps):
    requests = apps.get_model("host", "Request").objects
    gate = {"kind": "approval", "content": "{}", "state": "withdrawn", "needs_notice": True, "changed_at": THEN}
    for plan_id in ("a", "b"):
        requests.create(source="builtin", role_id="me", plan_id=plan_id, fingerprint="same", **gate)
    requests.create(session_id="s", fingerprint="same", kind="permission", state="open")
    times = {"created_at": THEN, "counted_at": THEN, "deadline": THEN}
    for name, (fields, state, _reading) in RECEIPTS.items():
        names = {"receipt_id": name, "session_id": name, "fingerprint": name, "condition": "changed"}
        apps.get_model("plans", "Receipt").objects.create(**names, **times, **fields)
        if state:
            apps.get_model("host", "Message").objects.create(
                message_id=name, state=state, started_at=THEN, deadline=THEN
            )
    apps.get_model("plans", "Task").objects.create(state="starting", receipt_id="start-cut-off")
    for name, (host, session, _reading) in SESSIONS.items():
        host = apps.get_model("host", "Host").objects.get_or_create(**host)[0]
        apps.get_model("host", "Session").objects.create(host=host, session_id=name, **session)


def check_requests():
    from plans.models import PlanRequest
    from rabisite.sessions.models import Request

    assert [each.session_id for each in Request.objects.all()] == ["s"]
    moved = PlanRequest.objects.filter(source="builtin", state="withdrawn", needs_notice=True, changed_at=THEN)
    assert [each.plan_id for each in moved.order_by("pk")] == ["a", "b"]


def check_receipts():
    from plans.models import Receipt, Task

    for name, (_fields, _state, reading) in RECEIPTS.items():
        receipt = Receipt.objects.get(receipt_id=name)
        assert [receipt.state, receipt.reason, receipt.is_open] == reading, name
    for state in ("accepted", "uncertain", "refused"):
        found = {each.receipt_id for each in getattr(Receipt.objects, state)()}
        assert found == {name for name, each in RECEIPTS.items() if each[2][0] == state}, state
    starts = Receipt.objects.filter(kind="start", condition="", fingerprint=None)
    assert {each.receipt_id for each in starts} == {"start-cut-off", "start-lost"}
    assert Task.objects.get().receipt_id == ""


def check_hosts():
    from rabisite.agents.models import Bridge
    from rabisite.sessions import hosts
    from rabisite.sessions.models import Session

    found = Session.objects.in_bulk(field_name="session_id")
    for name, (_host, _session, reading) in SESSIONS.items():
        assert [found[name].host.kind, str(found[name].host.machine), found[name].is_run_by_site] == reading, name
    assert found["terminal"].local.transcript == "/t.jsonl"
    assert found["terminal"].briefing.context_key == "told"
    assert found["remote"].local.transcript == ""
    assert found["acp"].local.agent_session_id == "7"
    assert found["sample"].host.agent_name == "Codex (sample)"
    assert [each.home for each in hosts.installed()] == ["/home/you/.claude", "/home/you/.dsh"]
    assert [each.token_digest for each in Bridge.objects.all()] == ["here", "there"]


@pytest.mark.served
def test_moved_rows_read_as_before(tmp_path):
    if databases.ON_POSTGRES:
        databases.put_on(databases.postgres(), tmp_path, is_migrated=False)
    command = [sys.executable, "-m", __name__]
    done = subprocess.run(command, env=environment(tmp_path), capture_output=True, encoding="utf-8", check=False)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    startup.set_up(migrate=False)
    upgrade()
