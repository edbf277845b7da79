import re
from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite.runtime import retention
from rabisite.tools import hooks, records
from rabisite.tools.models import HookRecord
from tests.support import databases
from tests.support.agent import unique
from tests.support.standin import failure
from tests.support.waiting import until

BLOCK = {"followup": {"decision": "block", "reason": "Update the plan."}}
DENY = {"toolDecision": {"permissionDecision": "deny", "reason": "Not here."}}


def hook(host, its, stage="PreToolUse", **details):
    return host.call("hook", {"eventName": stage, "sessionId": its, "turn": 3, "cwd": "/srv/x", "details": details})


def recorded(site, its, count, columns="outcome"):
    def rows():
        return databases.sql(site.folder, f"SELECT {columns} FROM agent_hookrecord WHERE session_id = ?", its)

    return until(lambda: len(found := rows()) >= count and found)


@pytest.mark.parametrize(
    ("stage", "details", "data", "effect", "outcome"),
    [
        ("SessionStart", {}, {"additionalContext": "Hi"}, {"context": "Hi"}, "passed"),
        ("UserPromptSubmit", {}, {"additionalContext": " \n", **DENY, **BLOCK}, {}, "passed"),
        ("PreToolUse", {}, DENY | {"additionalContext": "Hi"}, {"denial": "Not here."}, "blocked"),
        ("PostToolUse", {}, {"additionalContext": 7, "toolDecision": []}, {}, "passed"),
        ("Stop", {}, BLOCK, {"continuation": "Update the plan."}, "continued"),
        ("Stop", {}, {"additionalContext": "Hi"}, {"continuation": "Hi"}, "continued"),
        ("Stop", {"stopHookActive": True}, BLOCK | {"additionalContext": "Hi"}, {}, "passed"),
        ("Stop", {}, {"completionDeliveries": [{"status": "failed"}]}, {}, "failed"),
        ("Stop", {}, {"planTaskCompletion": {"status": "failed"}}, {}, "failed"),
        ("Stop", {}, None, {}, "passed"),
    ],
)
def test_an_answer_has_its_effect(stage, details, data, effect, outcome):
    assert hooks.interpret(hooks.HookEvent(stage, "s", details=details), data) == (hooks.Effect(**effect), outcome)


def test_a_hook_is_sent_in_the_managers_shape_and_recorded_without_content(wired, host, rabi):
    rabi.hook, its = lambda event: DENY, unique("s")
    details = {"toolName": "bash", "toolInput": {"command": "a private command"}, "toolUseId": "call_1"}
    assert hook(host, its, **details) == {"denial": "Not here."}
    [request] = rabi.seen("POST", "/context")
    assert request.body == details | {
        "agentType": "dsh",
        "sessionId": its,
        "eventName": "PreToolUse",
        "cwd": "/srv/x",
        "turnId": "3",
    }
    assert recorded(wired, its, 1, "stage, turn, call_id, status_code, outcome") == [
        ("PreToolUse", 3, "call_1", 200, "blocked")
    ]
    assert not re.search("private|Not here", str(recorded(wired, its, 1, "*")))
    assert its in wired.page("/admin/agent/hookrecord/", as_owner=True).text()


def test_a_failed_hook_changes_nothing_and_keeps_its_outcome(wired, host, rabi):
    its = unique("s")
    for answer in (failure(500), failure(503, commitState="not_started")):
        rabi.fault = lambda request, answer=answer: answer if request.method == "POST" else None
        assert hook(host, its) == {}
    rabi.go_down()
    assert hook(host, its, "SessionStart") == {"isUnheard": True}
    found = recorded(wired, its, 3, "outcome, status_code, is_uncertain")
    assert found == [("failed", 500, 1), ("failed", 503, 0), ("failed", 0, 0)]


def test_after_one_timeout_hooks_are_skipped_until_the_manager_answers_again(wired, host, rabi):
    wired.set("hooks", hook_timeout_ms=2000)
    its, rabi.hook = unique("s"), lambda event: {"additionalContext": "Back"}
    rabi.fault = lambda request: rabi.freeze() if rabi.seen("POST") else None
    assert [hook(host, its) for _ in range(4)] == [{}, *[{"isUnheard": True}] * 3]
    assert len(rabi.seen("POST", "/context")) == 1
    assert recorded(wired, its, 4) == [("failed",), *[("skipped",)] * 3]
    rabi.fault = lambda request: None
    rabi.released.set()
    until(lambda: hook(host, its) == {"context": "Back"})


def test_one_sessions_timeout_leaves_the_others_their_hooks(wired, host, rabi):
    wired.set("hooks", hook_timeout_ms=2000)
    slow, other = unique("s"), unique("s")
    rabi.hook = lambda event: rabi.freeze() and {} if event["sessionId"] == slow else {"additionalContext": "Here"}
    assert hook(host, slow) == {}
    assert hook(host, other) == {"context": "Here"}


def test_the_switches_reach_the_bridge(wired, host):
    def policy():
        return host.boards["agent"].get("policy", {})

    until(lambda: len(policy().get("hooks", ())) == 5 and policy()["shellRule"])
    page = wired.page("/settings/", as_owner=True)
    assert page.form("#form-hooks")[1]["agent_hooks_enabled"] == ["off", "on"]
    wired.set("hooks", agent_hooks_enabled="off")
    assert wired.http.post("/settings/tools/", data={"enforce_agent_communication": "off"}).status_code == 403
    wired.set("tools", enforce_agent_communication=" ＯＦＦ ")
    until(lambda: (policy()["hooks"], policy()["shellRule"]) == ([], None))
    assert wired.page("/settings/").form("#form-hooks")[1]["agent_hooks_enabled"] == ["off"]


@pytest.mark.django_db
def test_old_records_and_too_many_go(monkeypatch):
    monkeypatch.setattr(records, "KEPT_AT_MOST", 3)
    for days in (1, 2, 15, 3, 4):
        HookRecord.objects.create(at=timezone.now() - timedelta(days=days), turn=days, duration_ms=1)
    retention.delete_some(*records.expired(timezone.now()))
    assert sorted(HookRecord.objects.values_list("turn", flat=True)) == [3, 4]
