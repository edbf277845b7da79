"""The editor on the built-in Manager: who may pass a gate, and what stays on screen."""

import json

import pytest

from tests.support.listener import Listener
from tests.support.waiting import let_pass, until


@pytest.mark.parametrize("standing", ["paused", "closed"])
def test_a_plan_that_was_set_aside_stays_with_its_undo_until_there_is_a_new_one(plan, standing):
    plan.editor.save(standing=standing)
    shown = {"shownRole": plan.agent.persona, "shownPlan": plan.id}
    for query in ({}, shown):
        assert plan.site.drawn(plan.session_id, **query).text("#edited button") == "Undo"
    let_pass(1)
    plan.agent.create(plan.session_id, title="The next one")
    until(lambda: plan.site.panel(plan.session_id, **shown).text("h1") == "The next one")


def test_nobody_but_the_editor_passes_for_a_person(plan, tmp_path):
    plan.ask_approval()
    path, body = f"{plan.agent.plans}/{plan.id}", {"steps": []}
    headers = {"X-Rabisite-Client": "person", "Idempotency-Key": "k", "If-Match": plan.agent.etag(plan.id)}
    assert plan.agent.http.patch(path, json=body, headers=headers).status_code == 400
    call = {"method": "PATCH", "path": path, "bodyJson": json.dumps(body), "requestHeadersJson": json.dumps(headers)}
    assert Listener(plan.site, tmp_path, plan.session_id).tool("rabiroute_manager_api", **call)["statusCode"] == 400
    assert len(plan.editor.titles) == 3


def test_a_refusal_is_in_the_persons_language_and_words(plan):
    page = plan.editor.open()
    plan.site.http.headers["Accept-Language"] = "zh-CN"
    names = [f"new{number}" for number in range(70)]
    fields = {"title": "T", "detail": "x" * 8000, "state": "open"}
    many = {f"{field}__{name}": value for name in names for field, value in fields.items()}
    try:
        refused = plan.editor.post(page, ["look", "do", "check", *names], **many).text("[role=alert]")
    finally:
        del plan.site.http.headers["Accept-Language"]
    assert "512 KiB" in refused
    assert "HTTP" not in refused
    assert "larger" not in refused
