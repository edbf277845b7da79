"""Hooks and skills on the real host, with a stand-in for Rabi."""

import base64
import json
import os
import signal

import pytest

from tests.support.dsh_calls import picture
from tests.support.model import Call
from tests.support.standin import failure
from tests.support.waiting import until
from tests.support.wire_server import Response

pytestmark = pytest.mark.dsh

REQUIRE = "/admin/agent/requiredpersona/add/"
GLOB = Call("glob", {"pattern": "*.md"})


@pytest.fixture
def linked(pair, rabi):
    rabi.workspace = str(pair.dsh.workspace)
    pair.site.connect(rabi)
    pair.site.set("hooks", hook_timeout_ms=30_000)
    pair.site.set("skills", workspace_skill_cache_ms=200)
    until(
        lambda: (
            pair.dsh.turn(pair.dsh.session(), "Ready?") and "If-Match" in pair.model.requests[-1].system and heard(rabi)
        )
    )
    rabi.requests.clear()
    pair.model.reset()
    return pair


def heard(rabi):
    return [each.body for each in rabi.seen("POST", "/context")]


def test_every_stage_is_told_and_context_denial_and_one_continuation_are_applied(linked, rabi):
    def answer(event):
        if event.get("toolName") == "bash" and event["eventName"] == "PreToolUse":
            return {"toolDecision": {"permissionDecision": "deny", "reason": "Not in this persona."}}
        return {"additionalContext": f"<{event['eventName']}>"}

    rabi.hook = answer
    linked.model.play(
        GLOB, Call("bash", {"command": "touch denied", "description": "Touch"}), "First end.", "Second end."
    )
    its = linked.dsh.session()
    assert linked.dsh.turn(its, "Start.") == "completed"
    tool = ["PreToolUse", "PostToolUse"]
    assert [each["eventName"] for each in heard(rabi)] == [
        "SessionStart",
        "UserPromptSubmit",
        *tool,
        *tool,
        "Stop",
        "Stop",
    ]
    assert {(each["sessionId"], each["turnId"], each["cwd"]) for each in heard(rabi)} == {(its, "1", rabi.workspace)}
    assert (heard(rabi)[1]["prompt"], heard(rabi)[2]["toolInput"]) == ("Start.", GLOB.arguments)
    stops = [(each["stopHookActive"], each["lastAssistantMessage"]) for each in heard(rabi)[-2:]]
    assert stops == [(False, "First end."), (True, "Second end.")]
    opening, after_tool, after_denial, continued = linked.model.requests
    assert opening.said.index("Start.") < opening.said.index("<SessionStart>\n\n<UserPromptSubmit>")
    assert "<PreToolUse>\n<PostToolUse>" in after_tool.said
    assert ("Not in this persona." in after_denial.result, "<Stop>" in continued.said) == (True, True)
    assert not (linked.dsh.workspace / "denied").exists()
    linked.dsh.turn(its, "Again.")
    assert [each["eventName"] for each in heard(rabi)[8:]] == ["UserPromptSubmit", "Stop", "Stop"]


def test_a_hung_manager_costs_one_hook_and_fails_no_turn(linked, rabi):
    linked.site.set("hooks", hook_timeout_ms=2000)
    rabi.fault = lambda request: rabi.freeze() if heard(rabi) else None  # An answered probe would end the pause.
    linked.model.play(GLOB, GLOB)
    assert linked.dsh.turn(linked.dsh.session(), "Start.") == "completed"
    assert (len(heard(rabi)), len(linked.model.requests)) == (1, 3)


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot suspend a process by a signal.")
def test_a_frozen_rabisite_fails_no_turn_and_hooks_resume_after_it(linked, rabi):
    linked.site.set("hooks", hook_timeout_ms=1000)
    linked.dsh.turn(linked.dsh.session(), "Before.")  # The bridge has the new deadline by its end.
    its = linked.dsh.session()
    linked.site.process.send_signal(signal.SIGSTOP)
    try:
        linked.model.play(*[GLOB] * 30)  # Waiting for every hook would outlast the test.
        assert linked.dsh.turn(its, "Start.") == "completed"
    finally:
        linked.site.process.send_signal(signal.SIGCONT)
    until(lambda: linked.dsh.turn(its, "Awake?") and "Awake?" in [each.get("prompt") for each in heard(rabi)], 40)


def test_skills_are_listed_loaded_kept_through_a_failure_and_expire(linked, rabi):
    def catalogue():
        linked.dsh.turn(linked.dsh.session(), "Which skills?")
        return linked.model.requests[-1].said

    rabi.skills = {("Mika", "周报 2"): {"summary": "Sum up {{week}}"}}
    until(lambda: "rabi-mika-2" in catalogue())
    linked.model.play(Call("skill", {"name": "rabi-mika-2"}))
    catalogue()
    assert "Body of 周报 2" in linked.model.requests[-1].result
    rabi.fault = lambda request: failure(500) if request.path.endswith("/skills") else None
    rabi.requests.clear()
    until(lambda: catalogue() and rabi.seen("GET", "/skills"))
    assert "rabi-mika-2" in catalogue()
    rabi.skills, rabi.fault = {}, lambda request: None
    assert "rabisite-tools" in until(lambda: "rabi-mika-2" not in (said := catalogue()) and said)


def require(pair, its, **more):
    page = pair.site.page(REQUIRE, as_owner=True)
    token = page.soup.select_one("[name=csrfmiddlewaretoken]")["value"]
    fields = {"csrfmiddlewaretoken": token, "session_id": its, "role_id": "Mika"}
    assert pair.site.owner.post(REQUIRE, data=fields | more).status_code == 302


def ending(pair, its):
    return json.dumps(pair.dsh.events(its, "turn/end")[-1])


def test_a_session_that_requires_its_persona_stops_without_it(linked, rabi):
    its = linked.dsh.session()
    require(linked, its)
    rabi.hook = lambda event: {"binding": {"roleId": "Mika"}}
    assert linked.dsh.turn(its, "As Mika.") == "completed"
    rabi.hook = lambda event: {"binding": {"roleId": "Another"}}
    assert linked.dsh.turn(its, "As another.") == "error"
    assert "no longer binds it" in ending(linked, its)
    rabi.go_down()
    assert linked.dsh.turn(its, "As nobody.") == "error"
    assert "did not answer" in ending(linked, its)
    assert linked.dsh.turn(linked.dsh.session(), "Not required.") == "completed"
    assert not linked.model.heard("As another.") + linked.model.heard("As nobody.")
    rabi.come_back()
    rabi.hook = lambda event: {"binding": {"roleId": "Mika"}}
    assert linked.dsh.turn(its, "Back.") == "completed"


def test_the_last_confirmed_context_serves_offline_and_tools_do_not(linked, rabi):
    its = linked.dsh.session()
    require(linked, its, may_talk_offline="on")
    rabi.hook = lambda event: {"binding": {"roleId": "Mika"}, "additionalContext": f"Be Mika: {event['eventName']}"}
    linked.dsh.turn(its, "Online.")
    rabi.go_down()
    linked.model.play(Call("write", {"file_path": "offline", "content": "x"}))
    assert linked.dsh.turn(its, "Offline.") == "completed"
    [request] = linked.model.heard("Offline.")
    assert "[Rabi is unreachable]" in request.said
    assert "Be Mika: SessionStart" in request.said
    assert "requires the persona Mika" in linked.model.requests[-1].result
    assert not (linked.dsh.workspace / "offline").exists()
    linked.dsh.turn(its, "Still offline.")
    assert len(linked.model.heard("[Rabi is unreachable]")) == 1


def test_an_image_in_a_result_reaches_the_model_as_an_image(linked, rabi):
    shot = {"mimeType": "image/png", "data": base64.b64encode(picture()).decode()}
    declared = {"X-Rabiroute-Media": json.dumps([{"type": "image", "path": "/data/shot"}])}
    rabi.fault = lambda request: request.path == "/api/shot" and Response({"data": {"shot": shot}}, 200, declared)
    linked.model.play(Call("rabiroute_manager_api", {"method": "GET", "path": "/api/shot"}))
    linked.dsh.turn(linked.dsh.session(), "Look.")
    asked = linked.model.requests[-1]
    assert "[image 1]" in asked.result
    assert shot["data"] not in asked.result
    assert '"url": "data:image/' in json.dumps(asked.news)
    assert "GET /api/agent/categories" in asked.system
