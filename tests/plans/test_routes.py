"""The reference plugin's JSON routes."""

import json
import time

import pytest

from tests.support import shapes
from tests.support.standin import VERSIONS
from tests.support.waiting import in_background, let_pass, result_of, until, wait_for

BLANK = {"available": False, "roleId": "", "routeId": "", "planId": "", "url": "", "managerBaseUrl": "", "stale": False}


@pytest.mark.parametrize(("version", "status"), [("newer", "执行中"), ("0.2.0", "进行中")])
def test_one_current_plan_is_bound(site, rabi, status):
    rabi.put("计划 1", "any id/at all")
    rabi.put("old", "any id/at all", role="completed")
    found = site.connect(rabi).resolve("  any id/at all\r\n")
    assert site.page(found["url"]).text("h1") == "Plan 计划 1"
    assert found.pop("url").startswith(f"{site.origin}/panel/?")
    assert found == {
        "available": True,
        "reason": "bound",
        "roleId": "Mika",
        "routeId": "shop",
        "planId": "计划 1",
        "planTitle": "Plan 计划 1",
        "planStatus": status,
        "managerBaseUrl": site.origin,
        "stale": False,
    }


@pytest.mark.parametrize("version", VERSIONS)
def test_several_current_plans_are_a_directory(site, rabi):
    rabi.put_gated("a", "s")
    rabi.put("b", secretaryBinding=shapes.binding("s"), title=" ", palette={"accent": "red;"})
    found = site.connect(rabi).resolve("s")
    assert (found["reason"], found["available"], found["planCount"], found["url"]) == ("multiple-plans", True, 2, "")
    a, b = found["plans"]
    assert (a["planId"], a["planStatus"], a["accent"], a["routeId"]) == ("a", "待审批", "#16a34a", "shop")
    assert (b["planTitle"], b["accent"]) == ("b", "")


def test_each_unavailable_reply_has_its_reason(site, rabi):
    rabi.personas["Loner"] = None
    rabi.sessions |= {"idle": "Mika", "lonely": "Loner"}
    rabi.put("paused", "idle", role="paused")
    rabi.put("elsewhere", "idle", persona="Loner")
    rabi.put("p", "lonely", persona="Loner")
    rabi.put("q", "unsearched", persona="Loner")
    site.connect(rabi)
    assert site.resolve(" ") == BLANK | {"reason": "no-session"}
    assert site.resolve("stranger") | {"stale": False} == BLANK | {"reason": "unbound"}
    assert site.resolve("unsearched")["reason"] == "unbound"
    assert site.resolve("idle") == BLANK | {"reason": "no-plan", "roleId": "Mika"}
    unrouted = {"reason": "unrouted", "roleId": "Loner", "planId": "p", "planTitle": "Plan p"}
    assert site.resolve("lonely") == BLANK | unrouted
    assert rabi.sessions.keys() == {"idle", "lonely"}


def test_a_first_question_waits_for_the_first_scan(site, rabi):
    rabi.put("p", "s")
    rabi.fault = lambda request: request.path.endswith("/plans") and not wait_for(rabi.released)
    site.connect(rabi, wait=False)
    assert site.statuses() | {"entries": {}} == site.statuses()
    assert (site.statuses()["pending"], site.statuses()["updatedAt"]) == (True, 0)
    first = in_background(site.resolve, "s")
    let_pass(1)
    rabi.released.set()
    assert result_of(first)["reason"] == "bound"


def test_a_first_question_sees_a_binding_made_just_now(site, rabi):
    site.connect(rabi, poll_interval_ms=600_000)
    rabi.sessions["new"] = "Mika"
    assert site.resolve("new")["reason"] == "no-plan"


def test_a_later_question_never_waits(site, rabi):
    rabi.put("p", "s")
    site.connect(rabi).resolve("stranger")
    rabi.fault = lambda request: rabi.freeze()
    assert [site.resolve(each)["reason"] for each in ("s", "stranger")] == ["bound", "unbound"]
    assert not site.statuses()["stale"]  # The frozen reads have not even timed out yet.


def test_an_unreachable_manager_is_reported_and_not_replaced(site, rabi):
    rabi.go_down()
    found = site.connect(rabi, wait=False).resolve("s")
    assert (found["reason"], found["stale"]) == ("unreachable", True)
    assert "Is it running?" in found["message"]
    assert site.http.get("/meta").status_code == 404


def test_badges_count_every_view_and_both_bindings(site, rabi):
    rabi.put("both", "one", secretaryBinding=shapes.binding("one"), role="completed", currentStep="Done.")
    rabi.put("task", "two")
    rabi.put("secretary", secretaryBinding=shapes.binding("two"), role="closed")
    rabi.put("ugly", "three", palette=shapes.PALETTE | {"background": "url(x)"})
    data = site.connect(rabi).statuses()
    one = {"planId": "both", "roleId": "Mika", "status": "完成", "label": "完成"}
    summary = one | {"title": "Plan both", "markerStatus": "完成", "activationStatus": "进行中", "currentStep": "Done."}
    summary |= {"stepCount": 3, "completedStepCount": 1, "updatedAt": rabi.plans["Mika", "both"]["updatedAt"]}
    assert data["entries"]["one"] == one | {"palette": shapes.PALETTE, "plans": [summary]}
    two = data["entries"]["two"]
    assert (two["status"], two["conflict"], [each["planId"] for each in two["plans"]]) == (
        "",
        True,
        ["task", "secretary"],
    )
    assert "palette" not in data["entries"]["three"]
    assert abs(data["updatedAt"] / 1000 - time.time()) < 60
    assert 1000 <= data["retryAfterMs"] <= 60_000


@pytest.mark.parametrize("route", ["plan-panel", "plan-statuses", "plan-events"])
def test_they_only_answer_get(builtin, route):
    response = builtin.http.post(f"/rabiroute/{route}")
    assert (response.status_code, response.headers["cache-control"]) == (405, "no-store")


@pytest.mark.parametrize("version", VERSIONS)
def test_events_follow_the_cache_and_end_with_the_manager(site, rabi):
    rabi.put("p", "s")
    with site.connect(rabi).http.stream("GET", "/rabiroute/plan-events") as stream:
        assert stream.headers["content-type"] == "text/event-stream"
        frames = (json.loads(line[6:]) for line in stream.iter_lines() if line.startswith("data: "))
        assert next(frames) == {"type": "ready"}
        rabi.change("p", title="New")
        assert {"type": "plan_changed", "roleId": "Mika", "planId": "p"} in frames
        assert site.resolve("s")["planTitle"] == "New"
        rabi.emit("plan_status_catalog_changed", roleId="Mika", statusKey="暂停", secret="no")
        assert next(frames) == {"type": "plan_status_catalog_changed", "roleId": "Mika", "statusKey": "暂停"}
        rabi.emit_raw(b"event: plan_changed\ndata: {broken\n\n")
        assert next(frames) == {"type": "ready"}
        rabi.go_down()
        assert list(frames) == []
    until(lambda: site.resolve("s")["stale"])


def test_a_json_body_is_not_taken_for_a_form_and_is_answered_in_english(builtin):
    # Read as a form, "%de" would be a byte that is not UTF-8.
    body, headers = {"threadId": "100%de"}, {"Accept-Language": "zh-CN"}
    answer = builtin.http.post("/rabiroute/locate-agent", json=body, headers=headers)
    assert answer.json()["data"]["message"] == "The message does not say which kind of agent sent it."
