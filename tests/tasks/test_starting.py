"""Starting a task, and what becomes of its session."""

import json
import signal

import psutil
import pytest

from tests.support.commands import call_command, run_command
from tests.support.tasks import TaskDesk, is_alive
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.served

HOSTILE = "--help $(touch owned) `touch owned` <b>&amp; 种树 \\n"


def test_the_command_prints_the_session_and_the_agent_gets_the_text_as_text(desk, agent, checkout):
    done = run_command(desk.site.folder, "start", "--agent", "ＳＴＡＮＤ-IN", "--in", checkout.path, HOSTILE)
    assert done.returncode == 0, done
    [session_id] = done.stdout.splitlines()
    page = desk.wait_for_state(session_id, "Your turn")
    [heard] = agent.heard(HOSTILE.strip())
    assert heard["cwd"] == str(checkout.path)
    assert not list(checkout.path.glob("owned"))
    assert page.texts(".prose")[-1] == "All done."
    assert "Replayed" not in page.text()
    assert [each for each in heard["variables"] if each.startswith(("RABISITE_", "DJANGO_"))] == ["RABISITE_RUN"]
    listed = json.loads(call_command(desk.site.folder, "sessions", "--json").stdout)
    assert [each["agent"] for each in listed if each["id"] == session_id] == ["stand-in"]


def test_a_checklist_becomes_the_steps_and_the_start_has_a_receipt(desk, agent):
    task = desk.new("Plant\r\n- [x] Dig\r\n- [ ] Sow\r\n- [ ] " + "Water " * 80)
    plan = desk.site.http.get(f"/api/roles/default/plans/{task['planId']}").json()["data"]
    assert [each["title"][:5] for each in plan["steps"]] == ["Dig", "Sow", "Water"]
    assert plan["steps"][2]["detail"] == ("Water " * 80).strip()
    assert plan["currentStepId"] == "step-2"
    until(lambda: "Sent · By hand · Turn completed" in desk.receipts(task))


def test_a_form_that_is_posted_twice_starts_one_agent(desk, agent):
    first, second = (desk.new("Once", nonce="same") for _ in range(2))
    assert first == second
    desk.wait_for_state(first["sessionId"], "Your turn")
    assert len(agent.heard("Once")) == 1


@pytest.mark.parametrize(
    ("fields", "flags", "words"),
    [
        ({"folder": "/no/such/folder"}, (), "The folder does not exist."),
        ({"folder": "relative"}, (), "full path"),
        ({"folder": "/", "worktree": "on"}, (), "not a git repository"),
        ({"agent": "claude"}, (), "program was not found"),
        ({"agent": "claude", "when": "queue"}, (), "program was not found"),
        ({"agent": "dsh"}, (), "not connected"),
        ({"agent": "nobody"}, (), "There is no such agent. These are here: stand-in."),
        ({"worktree": "on"}, ("signed-out",), "not signed in"),
        ({"text": "Too long " * 1000}, (), "at most 8000 characters"),
        ({"text": "- [x] Dug"}, (), "ticked already"),
    ],
)
def test_each_fault_has_its_message_and_the_form_keeps_the_text(desk, agent, checkout, fields, flags, words):
    desk.site.set("tasks", acp_agents=f"Stand-in: {agent.command(*flags)}")
    typed = {"text": "Never <started>", "folder": str(checkout.path), "when": "now"} | fields
    page = desk.site.submit(desk.site.page("/task/new/", as_owner=True), "#task-form", as_owner=True, **typed)
    assert page.status in (409, 422)
    assert words in page.text("form")
    assert page.form("#task-form")[1]["text"] == [typed["text"]]
    assert "Never" not in desk.site.page("/", as_owner=True, all=1).text() + desk.site.page("/").text()
    assert checkout.git("branch", "--format=%(refname:short)").split() == [b"trunk"]


def test_only_installed_agents_are_offered(desk, agent):
    desk.site.set("tasks", acp_agents=f"Stand-in: {agent.command()}\nAbsent: no-such-program --acp")
    assert desk.site.page("/task/new/", as_owner=True).texts("#task-agent option") == ["Stand-in"]


def test_only_the_owner_starts_anything(desk, agent, checkout):
    kept = desk.new("Kept", when="later")
    new = {"text": "Theirs", "folder": str(checkout.path), "when": "now", "nonce": "n"}
    start = {"roleId": "default", "planId": kept["planId"], "attempt": 0, "do": "start"}
    bearer = desk.site.agent_headers()
    for client, headers in (
        (desk.site.http, {}),
        (desk.site.http, bearer),
        (desk.site.signed_in("ann", "admin").http, {}),
    ):
        assert client.post("/task/new/", data=new, headers=headers).status_code == 403
        assert client.post("/task/change/", data=start, headers=headers).status_code == 403
    assert str(checkout.path) not in desk.site.page("/task/new/").source
    assert agent.notes("prompt") == []


def test_a_kept_plan_starts_as_it_has_been_edited(desk, agent):
    task = desk.new("Old words\n- [ ] Old step", when="later")
    address = f"/api/roles/default/plans/{task['planId']}"
    changes = {"focus": "New goal", "steps": [{"id": "step-1", "title": "New step"}]}
    headers = {"If-Match": desk.site.http.get(address).headers["ETag"], "Idempotency-Key": "edit"}
    desk.site.http.patch(address, json=changes, headers=headers).raise_for_status()
    page = desk.page(task)
    assert desk.press(task, "start", page).status == 200
    assert desk.press(task, "start", page).status == 409
    [heard] = until(lambda: agent.heard("New goal\n\n- [ ] New step"))
    assert "Old step" not in heard["prompt"]


def test_each_permission_is_asked_here_and_a_denials_reason_follows(desk, agent):
    session_id = desk.new("Ask\ndo: ask one\ndo: ask two\ndo: ask three")["sessionId"]
    for command, fields in (
        ("one", {"do": "allow"}),
        ("two", {"do": "always:0"}),
        ("three", {"do": "deny", "text": "不要"}),
    ):
        page = until(lambda c=command: (now := desk.conversation(session_id)).text("[data-name=command]") == c and now)
        assert desk.site.submit(page, ".agent-request", as_owner=True, **fields).status == 200
        assert desk.site.submit(page, ".agent-request", as_owner=True, **fields).status == 409
    until(lambda: agent.heard("不要"))
    assert [each["answer"] for each in agent.notes("answer")] == ["allow_once", "allow_always", "reject_once"]


@pytest.mark.parametrize("order", ["ask rm", "hold never"])
def test_stop_ends_the_turn_even_of_an_agent_that_does_not_listen(desk, agent, order):
    session_id = desk.new(f"Stop me\ndo: {order}")["sessionId"]
    page = desk.wait_for_state(session_id, "Blocked on you" if "ask" in order else "Working")
    desk.reply(session_id, "Afterwards")
    assert desk.site.submit(page, ".row-actions", as_owner=True, do="stop").status == 200
    until(lambda: not is_alive(agent.heard("Stop me")[0]["pid"]))
    page = until(lambda: "kept back" in (page := desk.conversation(session_id)).text(".outgoing") and page)
    assert agent.heard("Afterwards") == []
    desk.site.submit(page, ".outgoing", as_owner=True, do="again")
    until(lambda: agent.heard("Afterwards"))
    assert desk.wait_for_state(session_id, "Your turn").all(".agent-request, .note.error") == []


def test_a_crash_is_a_failed_turn_and_the_unanswered_prompt_is_told_again(desk, agent):
    session_id = desk.new("Fall\ndo: crash")["sessionId"]
    until(lambda: "It fell over." in desk.conversation(session_id).text(".note.error"))
    desk.reply(session_id, "Get up")
    assert "Fall" in until(lambda: agent.heard("Get up"))[0]["retold"]
    desk.wait_for_state(session_id, "Your turn")
    desk.reply(session_id, "And on")
    assert until(lambda: agent.heard("And on"))[0]["retold"] == ""


def test_an_agent_that_cannot_resume_is_told_the_conversation(desk, agent):
    desk.site.set("tasks", acp_agents=f"Stand-in: {agent.command('forgetful')}")
    session_id = desk.new("Remember pears")["sessionId"]
    desk.wait_for_state(session_id, "Your turn")
    psutil.Process(agent.heard("Remember pears")[0]["pid"]).kill()  # Between turns that is no failure.
    until(lambda: not is_alive(agent.heard("Remember pears")[0]["keeper"]))
    assert desk.conversation(session_id).all(".note.error") == []
    desk.reply(session_id, "Which fruit?")
    [heard] = until(lambda: agent.heard("Which fruit?"))
    assert "Remember pears" in heard["retold"]
    assert "assistant: All done." in heard["retold"]


@pytest.mark.parametrize("with_its_keeper", [False, True])
def test_a_killed_site_leaves_no_agent_and_the_task_goes_on_once(start_site, agent, checkout, with_its_keeper):
    desk = TaskDesk(start_site(acp_agents=agent.command()), checkout.path)
    session_id = desk.new("Long job\ndo: hold never")["sessionId"]
    [held] = until(lambda: agent.notes("child"))
    if with_its_keeper:
        desk.site.process.send_signal(signal.SIGSTOP)
        psutil.Process(held["pid"]).parent().kill()
    desk.site.stop(kill=True)
    if not with_its_keeper:
        until(lambda: not is_alive(held["pid"]), 5)
    desk.site = start_site(acp_agents=agent.command())
    until(lambda: agent.heard("You were interrupted by a restart"))
    assert not is_alive(held["pid"])
    assert not is_alive(held["child"])
    desk.wait_for_state(session_id, "Your turn")
    assert quiet(lambda: len(agent.notes("prompt"))) == 2


def test_a_queued_start_that_a_kill_cut_off_happens_once(start_site, agent, checkout):
    desk = TaskDesk(start_site(acp_agents=agent.command("slow")), checkout.path)
    task = desk.new("Cut off\ndo: finish", when="queue", worktree="on")
    until(lambda: agent.notes("opening"))
    desk.site.stop(kill=True)
    agent.release("opened")
    desk.site = start_site(acp_agents=agent.command("slow"))
    desk.wait_for(task, "finished")
    assert len(agent.notes("prompt")) == 1
    assert len(checkout.git("worktree", "list").splitlines()) == 2


def test_the_command_says_when_no_site_runs(data, checkout):
    (data / "address").write_text("http://127.0.0.1:0", encoding="utf-8")
    done = call_command(data, "start", "--in", checkout.path, "Anything")
    assert (done.returncode, done.stdout) == (1, "")
    assert "rabisite serve" in done.stderr
