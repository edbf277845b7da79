"""What the built-in Manager does beyond the contract that it shares with 0.2.0."""

import json

import pytest

from rabisite.builtin.api.operations import OPERATIONS
from rabisite.manager.decisions import HEADLINES, Verdict
from tests.support.agent import Agent, session_id
from tests.support.waiting import together, until


def refusal(response):
    body = response.json()
    assert (body["code"], body["commitState"]) == (-1, "not_started")
    return response.status_code, body["reason"]


@pytest.mark.quick
def test_a_key_is_answered_once_and_then_replayed(agent):
    replies = together(lambda _: agent.send("POST", agent.plans, {"title": "Once"}, key="k"), range(6))
    assert (
        len({(each.status_code, each.text, each.headers["etag"], each.headers["idempotency-key"]) for each in replies})
        == 1
    )
    assert agent.page()["total"] == 1
    assert refusal(agent.send("POST", agent.plans, {"title": "Other"}, key="k")) == (409, "idempotency_conflict")


def test_a_write_needs_a_key_and_the_current_etag(agent):
    plan_id = agent.create()
    path, etag = f"{agent.plans}/{plan_id}", agent.etag(plan_id)
    assert refusal(agent.http.patch(path, json={}, headers={"If-Match": etag})) == (400, "invalid_request")
    assert {refusal(agent.send("PATCH", path, {}, etag=each)) for each in (None, "*", f"W/{etag}")} == {
        (400, "invalid_request")
    }
    agent.say(plan_id, kind="guidance", text="The ETag covers feedback.")
    assert refusal(agent.send("PATCH", path, {"title": "Lost"}, etag=etag)) == (412, "revision_conflict")


def test_only_one_of_racing_writers_wins(agent):
    plan_id = agent.create()
    path, etag = f"{agent.plans}/{plan_id}", agent.etag(plan_id)
    statuses = together(lambda n: agent.send("PATCH", path, {"title": f"T{n}"}, etag=etag).status_code, range(6))
    assert sorted(statuses) == [200, 412, 412, 412, 412, 412]


def test_it_refuses_another_managers_identity_and_an_id_in_use(agent):
    headers = {"Idempotency-Key": "k", "x-rabiroute-expected-manager-instance-id": "other"}
    assert refusal(agent.http.post(agent.plans, json={"title": "T"}, headers=headers)) == (409, "generation_mismatch")
    assert refusal(agent.send("POST", agent.plans, agent.body(id=agent.create()))) == (409, "already_exists")


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "title"),
        ({"title": "x" * 301}, "$.title"),
        ({"title": "T", "id": "../x"}, "$.id"),
        ({"title": "T", "status": "flying"}, "Use one of"),
        ({"title": "T", "steps": [{"title": 1}]}, "$.steps[0].title"),
        ({"title": "T", "steps": [{"id": "a", "title": "A"}] * 2}, "used twice"),
        ({"title": "T", "currentStepId": "nowhere"}, "not one of the steps"),
        ({"title": "T", "dueAt": "Friday"}, "ISO 8601"),
        ({"title": "T", "attachments": [{"name": "a", "contentBase64": "!"}]}, "not base64"),
        ({"title": "T", "attachments": [{"id": "absent"}]}, "no attachment"),
        ({"title": "T", "steps": [{"title": "S", "detail": "x" * 8000}] * 100}, "512 KiB"),
        ({"title": "T", "x": json.loads("[" * 40 + "]" * 40)}, "nested"),
        ([], "one JSON object"),
    ],
)
def test_a_bad_plan_is_refused_with_the_cause_and_leaves_nothing(agent, body, cause):
    response = agent.send("POST", agent.plans, body)
    assert (refusal(response), cause in response.json()["message"]) == ((400, "invalid_request"), True), response.text
    assert agent.persona not in agent.http.get("/api/personas").text


def test_it_takes_a_body_as_windows_saves_it_and_mends_half_an_emoji(agent):
    body = b'\xef\xbb\xbf{\r\n"title": " Cut \\ud83d ", "status": " EXECUTING ", "steps": [{"title": "A"}]}'
    plan = agent.http.post(agent.plans, content=body, headers={"Idempotency-Key": "k"}).json()["data"]
    assert (plan["title"], plan["status"], plan["currentStepId"]) == ("Cut �", "执行中", "step-1")


def test_it_takes_numbers_as_text_and_refuses_nan(agent):
    plan = agent.send("POST", agent.plans, {"title": "Two\r\nlines", "importance": "1", "urgency": 2.0}).json()["data"]
    assert (plan["title"], plan["importance"], plan["urgency"]) == ("Two lines", 1, 2)
    nan = agent.http.post(agent.plans, content=b'{"title": "T", "urgency": NaN}', headers={"Idempotency-Key": "k"})
    assert (nan.status_code, "NaN" in nan.json()["message"]) == (400, True)


def test_a_plan_that_was_read_can_be_sent_back_whole(agent):
    plan_id = agent.create(session_id(), gated=True)
    before = agent.read(plan_id)
    after = agent.patch(plan_id, **before).json()["data"]
    assert after | {"updatedAt": ""} == before | {"updatedAt": ""}


def test_finishing_a_step_moves_on_and_archiving_hides_the_plan(agent):
    plan_id = agent.create()
    steps = agent.read(plan_id)["steps"]
    steps[1]["status"] = "Done"
    agent.patch(plan_id, steps=steps)
    [row] = agent.page()["items"]
    assert (row["completedStepCount"], row["currentStepPreview"]["id"], row["currentStepPosition"]) == (2, "check", 3)
    agent.patch(plan_id, activationStatus="已归档")
    assert agent.page()["counts"] == {"total": 1, "current": 0, "plans": 0, "archived": 1}
    assert agent.read(plan_id, "/history")["records"][-1]["kind"] == "archived"


@pytest.mark.parametrize(
    ("feedback", "status", "response_status"),
    [
        ({"text": HEADLINES[Verdict.APPROVED]}, "已审批", "approved"),
        ({"text": "OK", "formData": {"answers": {"approval-decision": {"optionId": "execute"}}}}, "已审批", "approved"),
        ({"text": HEADLINES[Verdict.REJECTED] + "\n" + HEADLINES[Verdict.APPROVED]}, "分析中", "rejected"),
        ({"text": HEADLINES[Verdict.CHANGES_REQUESTED]}, "分析中", "changes_requested"),
        ({"text": "I approve, I think."}, "待审批", "pending"),
        ({"text": HEADLINES[Verdict.APPROVED], "author": "agent"}, "待审批", "pending"),
        ({"text": HEADLINES[Verdict.APPROVED], "kind": "approval_response"}, "待审批", "pending"),
    ],
)
def test_only_a_users_approval_lifts_the_gate(agent, feedback, status, response_status):
    plan_id = agent.create(gated=True)
    assert agent.say(plan_id, **feedback).json()["data"]["deliveryStatus"] == "record_only"
    plan = agent.read(plan_id)
    assert (plan["status"], plan["steps"][1]["approvalRequest"]["responseStatus"]) == (status, response_status)
    assert agent.patch(plan_id, currentStepId="check").status_code == (200 if response_status == "approved" else 400)


def test_the_panel_says_that_feedback_is_only_recorded(builtin, agent):
    session = session_id()
    agent.create(session)
    after = builtin.submit(builtin.drawn(session), "#feedback .composer", text="Hello")
    assert (after.text(".delivery"), "No agent is connected" in after.text("#feedback")) == ("Recorded only", True)


def test_the_catalogue_has_a_status_for_every_role(agent):
    agent.create()
    data = agent.http.get(f"/api/roles/{agent.persona}/plan-statuses").json()["data"]
    assert (data["roles"]["initial"], data["roles"]["approval"], len(data["statuses"])) == ("分析中", "待审批", 11)
    assert [each["key"] for each in data["statuses"] if each["terminal"]] == ["完成", "关闭"]


def test_help_lists_every_operation_in_pages(agent):
    def asked(**query):
        return agent.http.get("/api/agent/help", params=query).json()["data"]

    first = asked(limit=10)
    rest = asked(cursor=first["nextCursor"])
    assert [each["id"] for each in first["operations"] + rest["operations"]] == [each.id for each in OPERATIONS]
    assert [each["id"] for each in asked(method="patch", path="/api/roles/a/plans/b")["operations"]] == ["plans.update"]
    assert "/api/agent/help" in agent.http.get("/api/nothing").json()["message"]


@pytest.mark.served
def test_it_keeps_its_data_and_identity_across_a_crash(start_site):
    site = start_site()
    with Agent(site.origin, "Mika") as agent:
        plan_id, meta = agent.create("s"), agent.http.get("/meta").json()
    site.stop(kill=True)
    site = start_site()
    assert site.http.get("/meta").json() == meta
    until(lambda: site.resolve("s")["planId"] == plan_id)


def test_the_limit_on_files_is_for_one_request(agent):
    def files(*numbers):
        return [{"id": f"f{each}", "name": f"{each}.txt", "contentBase64": "eA=="} for each in numbers]

    plan_id = agent.create(attachments=files(*range(8)))
    kept = [{"id": f"f{each}"} for each in range(8)]
    assert agent.patch(plan_id, attachments=kept + files(*range(8, 17))).status_code == 400
    assert agent.patch(plan_id, attachments=kept + files(*range(8, 16))).status_code == 200
    assert len(agent.read(plan_id)["attachments"]) == 16
