"""What a model gets on the real host, with the built-in Manager."""

import base64
import json

import pytest
from playwright.sync_api import expect

from tests.support.dsh_calls import PLANS, RABI_TOOLS, api, picture
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = pytest.mark.dsh

SUBAGENT_TOOLS = ["subagent", "list_agents", "send_message", "interrupt_agent"]
WRITE = Call("write", {"file_path": "escaped", "content": "x"})  # Unlike the shell, it works without a sandbox.


def snapshots(pair, its):
    """The plan context of each runtime snapshot in the session's log."""
    sources = (each["source"] for each in pair.dsh.events(its, "user/message"))
    sections = (each["sections"] for each in sources if each["kind"] == "runtime-context")
    return [each["text"] for its in sections for each in its if each["name"] == "rabisite:plans"]


@pytest.mark.browser
def test_a_model_plans_the_sidebar_fills_and_its_files_land_on_the_plan(pair, open_host):
    its = pair.dsh.session("From nothing")
    page = open_host(pair.dsh, "From nothing")
    steps = [{"id": "draft", "title": "Draft it"}, {"id": "ship", "title": "Ship it"}]
    pair.model.play(
        api("POST", PLANS, {"id": "notes", "title": "Write {{notes}}", "status": "execution", "steps": steps}),
        Call("write", {"file_path": "notes.md", "content": "Notes"}),
    )
    assert pair.dsh.turn(its, "Plan this and keep the plan updated.") == "completed"
    first, second, _third = pair.model.requests[-3:]
    assert f"Your session id is {its}" in first.system
    assert 'roleId "default"' in json.dumps(first.texts("user")).replace('\\"', '"')
    assert json.loads(second.result)["statusCode"] == 201
    assert '"title":"Write {{notes}}"' in second.said
    panel = page.frame_locator("iframe[src*='/panel/']")
    expect(panel.locator("h1")).to_have_text("Write {{notes}}")
    expect(panel.locator("[data-key=draft] .changed li")).to_have_text("Added notes.md observed")

    paste = """async (box, data) => {
      const clipboardData = new DataTransfer();
      const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
      clipboardData.items.add(new File([bytes], "sketch.png", { type: "image/png" }));
      box.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true }));
    }"""
    composer = page.get_by_role("textbox").last
    composer.click()
    composer.evaluate(paste, base64.b64encode(picture()).decode())
    expect(page.get_by_role("img", name="sketch.png")).to_be_visible()
    page.keyboard.type("Like this.")
    page.keyboard.press("Enter")
    expect(panel.locator("#attachments img")).to_have_js_property("naturalWidth", 8)

    plan = pair.site.http.get(f"{PLANS}/notes")
    steps[0]["status"] = "done"
    pair.model.play(api("PATCH", f"{PLANS}/notes", {"steps": steps}, **{"If-Match": plan.headers["ETag"]}))
    pair.dsh.turn(its, "Go on.")
    expect(panel.locator("#steps .figure").first).to_have_text("1/2")
    [record] = pair.site.http.get(f"{PLANS}/notes").json()["data"]["steps"][0]["resourceRecords"]
    assert [each["path"] for each in record["resources"]] == ["notes.md"]


def test_plan_context_is_logged_only_on_a_change_survives_compaction_and_is_cleared(pair):
    its = pair.dsh.session("Context")
    plan_id = pair.plan(its)

    def take_turns_until_told(text):
        """No turn waits for the bridge's copy, and the sidebar may be ahead of it. Only the model's input shows it."""

        def is_told():
            pair.dsh.turn(its, "Next. " * 400)
            return text in "".join(pair.model.requests[-1].texts("user"))

        until(is_told)

    def rename(title):
        """The model's own tool answers only once the bridge holds the new title."""
        version = {"If-Match": pair.agent.etag(plan_id)}
        pair.model.play(api("PATCH", f"{pair.agent.plans}/{plan_id}", {"title": title}, **version))
        pair.dsh.turn(its, "Rename the plan.")
        assert json.loads(pair.model.requests[-1].result)["ok"]

    take_turns_until_told("bound to the Rabi persona")
    take_turns_until_told('"stepCount":3')
    at_first = snapshots(pair, its)
    rename("Renamed")
    assert snapshots(pair, its) == at_first

    pair.agent.patch(plan_id, status="paused")
    take_turns_until_told('"label":"Paused"')
    assert len(snapshots(pair, its)) == len(at_first) + 1

    rename("After compaction")
    pair.dsh.rpc("commands/execute", agentId=its, line="/compact", submittedAttachments=[])
    until(lambda: pair.dsh.events(its, "compaction/end"))
    pair.dsh.turn(its, "Go on.")
    [_paused, compacted] = snapshots(pair, its)[len(at_first) :]
    assert '"title":"After compaction"' in compacted
    assert compacted in "".join(pair.model.requests[-1].texts("user"))

    pair.agent.patch(plan_id, taskBinding=None)
    take_turns_until_told("No plan is bound")
    assert len(snapshots(pair, its)) == len(at_first) + 3


@pytest.mark.parametrize(
    ("mode", "more"), [("message-processing", []), ("rabi-assistant", ["web_fetch", "web_search", *SUBAGENT_TOOLS])]
)
def test_a_mode_hides_and_denies_every_other_tool(pair, mode, more):
    pair.model.play(WRITE)
    assert pair.dsh.turn(pair.dsh.session(agentPreset=mode), "Escape.") == "completed"
    assert sorted(pair.model.requests[0].tools) == sorted(RABI_TOOLS + more)
    assert "Error" in pair.model.requests[1].result
    assert not (pair.dsh.workspace / "escaped").exists()


def test_a_blank_session_can_change_its_mode_either_way(pair):
    for before, after in (("standard", "message-processing"), ("message-processing", "standard")):
        its = pair.dsh.session(agentPreset=before)
        pair.dsh.rpc("agentPresets/select", agentId=its, agentPreset=after)
        pair.dsh.turn(its, "Which tools?")
    narrow, wide = (set(each.tools) for each in pair.model.requests)
    assert (narrow, wide >= {"bash", *RABI_TOOLS}) == (set(RABI_TOOLS), True)


def test_the_assistant_hands_work_to_a_subagent_and_hears_its_result(pair):
    work = Call("write", {"file_path": "count.txt", "content": "42"})
    delegation = Call("subagent", {"description": "Count", "prompt": "Count it."})

    def script(asked):
        if "bash" in asked.tools:
            return "Worker: counted." if asked.result else work
        return delegation if "Have it counted." in asked.said else "Noted."

    pair.model.script = script
    pair.dsh.turn(pair.dsh.session(agentPreset="rabi-assistant"), "Have it counted.")
    [heard] = until(lambda: pair.model.heard("Worker:"))
    assert (pair.dsh.workspace / "count.txt").read_text() == "42"
    assert "bash" not in heard.tools


def test_the_assistant_can_compact(pair):
    its = pair.dsh.session(agentPreset="rabi-assistant")
    for _ in range(2):
        pair.dsh.turn(its, "Something long. " * 400)
    pair.dsh.rpc("commands/execute", agentId=its, line="/compact", submittedAttachments=[])
    assert until(lambda: pair.dsh.events(its, "compaction/summary"))


def test_limits_hold_while_rabisite_is_down_also_for_a_tool_that_comes_later(own):
    own.start_site().stop()
    own.install()
    own.dsh.add_test_plugin().start()
    narrow, wide = own.dsh.session(agentPreset="message-processing"), own.dsh.session()
    own.dsh.turn(narrow, "Before.")
    own.dsh.http.post("/api/late-tool").raise_for_status()
    own.model.play(Call("late", {}), WRITE, Call(RABI_TOOLS[2], {"method": "GET", "path": "/meta"}))
    assert own.dsh.turn(narrow, "Escape.") == "completed"
    assert {tuple(sorted(each.tools)) for each in own.model.requests} == {tuple(RABI_TOOLS)}
    late, shell, rabi = (each.result for each in own.model.requests[2:])
    assert ("Error" in late, "Error" in shell, rabi) == (
        True,
        True,
        "Error: rabisite is not running. Nothing was sent.",
    )
    assert not (own.dsh.workspace / "escaped").exists()
    command = {"command": "echo /API/Agent/Threads", "description": "Prompt another session"}
    own.model.play(Call("late", {}), Call("bash", command), Call("skill", {"name": "rabisite-tools"}))
    own.dsh.turn(wide, "And here?")
    late, shell, skill = (each.result for each in own.model.requests[-3:])
    assert (late, "not the shell" in shell, "When a call fails" in skill) == ("It ran.", True, True)
