"""The real Claude Code and Codex, after the real `install-agent`."""

import html
import json

import pytest

from tests.support import pictures
from tests.support.agent import Agent
from tests.support.clients import Claude, Codex
from tests.support.commands import call_command, run_command
from tests.support.editor import Editor
from tests.support.model import Call
from tests.support.waiting import until

pytestmark = pytest.mark.clients


@pytest.fixture(params=[Claude, Codex], ids=["claude", "codex"])
def client(request, data, tmp_path):
    its = request.param(tmp_path / "my home")
    its.connect(data)
    yield its
    its.stop()


def test_it_plans_is_steered_at_its_stop_and_again_when_it_is_resumed(client, start_site):
    site = start_site()

    def session_id():
        return until(lambda: next(iter(site.statuses()["entries"]), None))

    def comment(text):
        site.submit(site.drawn(session_id()), "#feedback .composer", text=text)
        return "It is planned."

    plan = Call("create_plan", {"title": "Export", "goal": "Faster", "steps": ["Measure", "Fix"]})
    client.run(
        "Plan the 导出.", plan, lambda: comment("先量一下 <b>。"), Call("update_step", {"step": 1, "status": "done"})
    )
    its = session_id()
    assert (f'id is \\"{its}\\"' in client.context, "先量一下" in client.context) == (True, True)
    page = site.drawn(its, as_owner=True)
    assert (page.text("#bar .cut"), page.text("#thread .delivery"), "1/2" in page.text("#steps")) == (
        "Plan the 导出.",
        "Delivered",
        True,
    )
    comment("Now fix it.")
    assert f"resume {its}" in site.drawn(its).text("#asleep pre")
    client.run("Go on.", resume=its)
    assert (client.context.count("Now fix it."), "[Rabi plan context]" in client.context) == (1, True)
    said = site.page("/session/", sessionId=its, as_owner=True, fragment=True)
    assert said.texts(".user:not([data-source]) .plain") == ["Plan the 导出.", "Go on."]
    assert "先量一下 <b>。" in said.text("[data-source=plan] .plain")
    assert "Last request: Go on.\nLast reply: Done." in run_command(site.folder, "recap", its).stdout
    assert "Its hooks are installed. Sessions: 1." in call_command(site.folder, "doctor").stdout


def test_its_model_hears_an_edit_before_the_approval_and_sees_a_picture(client, start_site):
    site = start_site()

    def decide():
        its, entry = until(lambda: next(iter(site.statuses()["entries"].items()), None))
        with Agent(site.origin, "default") as agent:
            Editor(site, agent, entry["planId"]).save(**{"title__step-1": "Drop only tmp_coupons"})
        site.submit(site.drawn(its, reload=1), "#ask form", pictures.attached(pictures.noise()), verdict="approved")
        return Call("wait_for_decision", {})

    plan = Call("create_plan", {"title": "Clean up", "goal": "Less", "steps": ["Drop all old tables", "Check"]})
    client.run("Clean up.", plan, Call("ask_approval", {"request": "May I?"}), decide)
    heard = client.context
    assert heard.count("now reads “Drop only tmp_coupons”") == 1
    assert heard.index("now reads") < heard.index("Go on with the step.")
    assert '"type": "image"' in heard or '"type": "input_image"' in heard
    its = next(iter(site.statuses()["entries"]))
    until(lambda: site.drawn(its).texts(".delivery") == ["Delivered"] * 2)


def test_long_comments_beside_eight_plans_all_reach_the_model_whole_and_once(client, start_site):
    site = start_site()
    client.run("Hello.")
    its = until(lambda: site.http.get("/api/codex-hook/sessions").json()["data"]["sessions"])[0]["sessionId"]
    texts = ["甲" * 2000, "<&>" * 666, "乙" * 2000, "丙" * 2000, "丁" * 2000]
    with Agent(site.origin, "default") as agent:
        plan_ids = [
            agent.create(title=f"{number} " + "长" * 200, taskBinding={"sessionId": its}) for number in range(8)
        ]
        for text in texts:
            agent.say(plan_ids[0], kind="guidance", text=text)
    until(lambda: len(site.panel(its).all("#directory .row")) == 8)
    client.run("Go on.", resume=its)
    request = client.requests[-1]
    entries = [json.dumps(each, ensure_ascii=False) for each in request.get("messages") or request["input"]]
    # Claude Code repeats whatever a stop is answered with in a notice of its own. Codex puts it inside XML.
    seen = html.unescape("".join(each for each in entries if "Stop hook blocking error" not in each))
    assert [seen.count(text) for text in texts] == [1] * 5
    until(lambda: site.drawn(its, roleId="default", planId=plan_ids[0]).texts(".delivery") == ["Delivered"] * 5)


def test_it_works_as_usual_while_the_site_is_down(client):
    assert "Hello there." in client.run("Hello.", Call("read_plan", {}), "Hello there.").stdout
    assert "rabisite is not running" in client.context
