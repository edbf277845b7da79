"""`rabisite hook`, against a running site."""

import json
import os
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import parse_qsl

import pytest

from rabisite.access.callers import digest_of
from rabisite.agents.shared.transcript_file import TranscriptFiles
from rabisite.clients import proofs
from rabisite.sessions.conversation import REMOVED
from tests.support import shapes
from tests.support.agent import Agent
from tests.support.commands import call_command, run_command
from tests.support.hooked import Hooked, run_hook
from tests.support.rules import Rules
from tests.support.waiting import quiet, until


@pytest.fixture
def its(bridged, tmp_path):
    session = Hooked(bridged, tmp_path, tmp_path / "my 'orchard'")
    session.greeting = session.hook("SessionStart")
    until(lambda: bridged.http.get(f"/api/codex-hook/sessions/{session.id}").json()["data"])
    return session


@pytest.fixture
def plan(its):
    with Agent(its.site.origin, "default") as agent:
        agent.plan_id = agent.create(taskBinding={"sessionId": its.id})
        its.site.drawn(its.id)
        yield agent


def comment(its, text):
    assert its.site.submit(its.site.drawn(its.id), "#feedback .composer", text=text).status == 200


def bare_site(folder):
    listener = socket.create_server(("127.0.0.1", 0))
    listener.settimeout(60)
    (folder / "address").write_text(f"http://127.0.0.1:{listener.getsockname()[1]}", encoding="utf-8")
    (folder / "token").write_text("t", encoding="utf-8")
    return listener


def prove(connection):
    query = dict(parse_qsl(connection.recv(65536).decode().split()[1].partition("?")[2]))
    proof = proofs.signature(digest_of("t"), proofs.SITE, query["nonce"], query["origin"])
    connection.sendall(f"HTTP/1.1 200 OK\r\nContent-Length: {len(proof)}\r\n\r\n{proof}".encode())


def state_of(its):
    return its.site.page("/session/", sessionId=its.id).text(".pane-head .presence")


@pytest.mark.served
def test_it_registers_the_session_and_follows_its_turns(its):
    assert (its.id in its.greeting, "create_plan" in its.greeting) == (True, True)
    for event, more, state in [
        ("UserPromptSubmit", {"prompt": "Fix the\nexport"}, "Working"),
        ("Stop", {"agent_id": "a-subagent"}, "Working"),
        ("Stop", {}, "Your turn"),
        ("UserPromptSubmit", {"prompt": "Again"}, "Working"),
        ("Notification", {"notification_type": "permission_prompt"}, "Working"),
        ("Notification", {"notification_type": "idle_prompt"}, "Your turn"),
        ("StopFailure", {"error": "rate_limit"}, "Your turn"),
        ("UserPromptSubmit", {"prompt": "Again"}, "Working"),
        ("StopFailure", {"error": "rate_limit"}, "Turn failed"),
    ]:
        assert (its.hook(event, **more), state_of(its)) == ("", state), event
    assert "Fix the export" in its.site.page("/", as_owner=True).text(f"[data-key='session:{its.id}']")


def test_it_gives_the_plan_context_when_that_is_new_to_the_conversation(its, plan):
    assert plan.plan_id in its.hook("UserPromptSubmit", prompt="One")
    assert its.hook("UserPromptSubmit", prompt="Two") == ""
    assert plan.plan_id in its.hook("SessionStart", source="compact")
    plan.patch(plan.plan_id, taskBinding=None)
    until(lambda: "No plan is bound" in its.hook("UserPromptSubmit", prompt="Three"))


def delivery(its):
    return its.site.drawn(its.id).text("#thread .delivery strong")


def test_no_command_is_offered_for_a_folder_that_is_gone(its, plan):
    comment(its, "Too late.")
    its.hook("SessionEnd")
    assert "The folder is no longer there." in its.site.drawn(its.id).text("#asleep")
    assert "cd" not in its.site.page("/session/", as_owner=True, sessionId=its.id).text().split()


@pytest.mark.parametrize("event", ["UserPromptSubmit", "Stop"])
def test_feedback_waits_is_handed_over_once_and_is_delivered_when_the_model_has_spoken(its, plan, event):
    Path(its.cwd).mkdir()
    comment(its, "先做登录。")
    assert its.site.drawn(its.id).all("#asleep pre") == []  # A terminal has it.
    its.hook("SessionEnd")
    page = its.site.drawn(its.id)
    assert delivery(its) == "Queued"
    in_sh = f"cd '{its.cwd[:-9]}'\"'\"'orchard'\"'\"'' && claude --resume {its.id}"
    in_powershell = f"cd '{its.cwd[:-9]}''orchard'''; claude --resume '{its.id}'"
    assert page.text("#asleep pre") == (in_powershell if os.name == "nt" else in_sh)
    assert "先做登录" not in its.hook("SessionStart", source="resume")
    assert its.hook(event).count("先做登录。") == 1
    assert delivery(its) == "Handed over"
    assert [each for each in ("Stop", "SessionStart", "UserPromptSubmit") if "先做登录" in its.hook(each)] == []
    assert delivery(its) == "Delivered"
    assert its.site.drawn(its.id).all("#asleep") == []


def test_the_transcript_shows_a_delivery_before_the_turn_ends_and_a_failed_request_does_not(its, plan):
    comment(its, "Mind the cache.")
    its.write("user", its.hook("UserPromptSubmit", prompt="Go on."), isMeta=True)
    its.write("assistant", "API Error: 529", isApiErrorMessage=True)
    its.hook("StopFailure", error="overloaded")
    until(lambda: "The turn ended before the model answered." in its.site.drawn(its.id).text("#thread .delivery"))
    assert "Mind the cache." not in its.hook("UserPromptSubmit", prompt="Try again.")
    its.write("assistant", "Minding it.")
    until(lambda: delivery(its) == "Delivered")


def test_a_message_that_the_user_took_out_of_the_conversation_is_not_sent_again(its, plan, monkeypatch):
    comment(its, "Mind the cache.")
    assert "Mind the cache." in its.hook("UserPromptSubmit", prompt="Go on.")
    monkeypatch.setattr(TranscriptFiles, "look_for", lambda *_given: REMOVED)
    its.hook("StopFailure", error="overloaded")
    until(lambda: "Withdrawn" in its.site.drawn(its.id).text("#thread .delivery"))
    assert "Mind the cache." not in its.hook("UserPromptSubmit", prompt="Something else.")


@pytest.mark.parametrize(("agent", "measure"), [("claude", len), ("codex", lambda text: len(text.encode()))])
def test_a_hook_gives_what_fits_with_the_users_words_first_and_the_rest_next(its, plan, agent, measure):
    # A hook that spends its time on reading plans leaves the messages for the next one. So the site reads them first.
    for number in range(7):
        other = plan.create(title=f"{number}" + "长" * 299, taskBinding={"sessionId": its.id})
        its.site.drawn(its.id, roleId=plan.persona, planId=other)
    texts = [word * 2000 for word in "甲乙丙丁戊"]
    for text in texts:
        plan.say(plan.plan_id, kind="guidance", text=text)
    until(lambda: texts[-1] in its.site.drawn(its.id, roleId=plan.persona, planId=plan.plan_id).text("#thread"))
    given = []
    while not given or given[-1]:
        given.append(its.hook("UserPromptSubmit", agent=agent, prompt="Go on."))
    assert max(map(measure, given)) <= 10_000
    assert re.findall("(.)\\1{1999}", "".join(given)) == list("甲乙丙丁戊")
    assert texts[0] in given[0]
    assert "".join(given).count("[Rabi plan context]") == 1


def test_an_approval_that_a_stopped_session_lacks_stays_in_needs_you(its, plan):
    def needs():
        links = f"a[href*='{its.id}'], a[href*='{plan.plan_id}']"
        rows = its.site.page("/", needs="all").all(f"#sessions [data-need]:has({links})")
        return [each["data-need"] for each in rows]

    plan.patch(plan.plan_id, steps=shapes.steps(approvalRequest=shapes.REQUEST))
    asking = until(lambda: (page := its.site.drawn(its.id)).all(".needs-you") and page)
    assert "has not taken up your answer" in its.site.submit(asking, "#ask form", verdict="approved").text("#answered")
    assert needs() == ["undelivered"]
    assert "Decision: approved" in its.hook("UserPromptSubmit", prompt="Go on.")
    assert needs() == []


def test_feedback_follows_its_plan_to_another_session(its, plan, tmp_path):
    comment(its, "Mind the cache.")
    other = Hooked(its.site, tmp_path, its.cwd)
    other.hook("SessionStart")
    plan.patch(plan.plan_id, taskBinding={"sessionId": other.id})
    its.site.drawn(other.id)
    assert "Mind the cache." not in its.hook("Stop")
    assert "Mind the cache." in other.hook("Stop")


@pytest.mark.parametrize("has_arrived", [True, False])
def test_a_delivery_that_no_hook_confirmed_is_settled_by_the_transcript(its, plan, has_arrived):
    comment(its, "Mind the cache.")
    token = {"Authorization": f"Bearer {(its.site.folder / 'token').read_text(encoding='utf-8')}"}
    unconfirmed = its.site.http.post("/agent/hook", json=its.payload("Stop"), headers=token).json()["reason"]
    assert "Mind the cache." not in its.hook("Stop")
    its.write("user", f"Stop hook feedback:\n{unconfirmed if has_arrived else 'Something else.'}", isMeta=True)
    heard = []

    def is_delivered_after_a_stop():
        heard.append(its.hook("Stop"))
        its.write("user", f"Stop hook feedback:\n{heard[-1]}", isMeta=True)
        return delivery(its) == "Delivered"

    until(is_delivered_after_a_stop)
    assert sum("Mind the cache." in each for each in heard) == (not has_arrived)


@pytest.mark.parametrize("version", ["newer", "0.2.0"])
@pytest.mark.served
def test_on_rabi_the_hook_delivers_and_the_manager_is_told_not_to(wired, rabi, tmp_path):
    its = Hooked(wired, tmp_path, shapes.WORKSPACE)
    its.hook("SessionStart")
    rabi.put("p", its.id)
    comment(its, "Go slowly.")
    assert rabi.seen("POST", "/feedback")[0].body["notifyAgent"] is False
    assert ["Go slowly." in its.hook("Stop") for _ in range(2)] == [True, False]


def test_a_rule_sends_at_a_stop_and_at_no_other_time(its, plan):
    rules = Rules(its.site, its.cwd, "default")
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({"执行中": {"action": "continue", "prompt": "Do the step."}}, enabled=True)
    until(lambda: "A rule's prompt is waiting" in its.site.drawn(its.id).text("#asleep"))
    assert "when it stops" in rules.check()[plan.plan_id]["message"]
    assert "Do the step." not in its.hook("UserPromptSubmit", prompt="Hello")
    assert ("Do the step." in its.hook("Stop"), state_of(its)) == (True, "Working")
    assert (its.hook("Stop", stop_hook_active=True), state_of(its)) == ("", "Your turn")
    assert quiet(lambda: rules.check()[plan.plan_id]["reason"]) == "stalled"
    assert its.site.page("/admin/plans/receipt/", as_owner=True, q=its.id).texts(".field-state") == ["Sent"]


@pytest.mark.served
def test_the_transcript_reaches_the_session_page_and_the_recap(its):
    assert "transcript cannot be read" in call_command(its.site.folder, "recap", its.id).stdout
    its.write("user", "Fix the export.")
    its.write("assistant", [{"type": "text", "text": "It is **fixed**."}])
    its.hook("Stop")
    page = its.site.page("/session/", sessionId=its.id, as_owner=True, fragment=True)
    assert (page.text(".user .plain"), page.text(".assistant strong")) == ("Fix the export.", "fixed")
    assert (
        "Last request: Fix the export.\nLast reply: It is fixed."
        in call_command(its.site.folder, "recap", its.id).stdout
    )


@pytest.mark.served
def test_a_payload_with_a_byte_order_mark_is_read(its):
    payload = json.dumps(its.payload("UserPromptSubmit", prompt="修复登录页面"), ensure_ascii=False) + "\r\n"
    run_hook(its.site.folder, payload.encode("utf-8-sig"))
    assert its.site.panel(its.id, as_owner=True).text("#bar .cut") == "修复登录页面"


@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
@pytest.mark.served
def test_a_payload_in_another_encoding_is_named_in_the_log(its, encoding):
    payload = json.dumps(its.payload("UserPromptSubmit", prompt="修复登录页面"), ensure_ascii=False)
    assert run_hook(its.site.folder, payload.encode(encoding)) == {}
    assert "A hook's input is not UTF-8" in its.site.errors()


@pytest.mark.served
def test_no_payload_fails_a_turn(its):
    odd = [
        its.payload("SomethingNew"),
        its.payload("Stop", session_id=5),
        its.payload("SessionEnd", cwd=[], prompt="\ud800\0"),
    ]
    for content in (b"", b"\xff\x00", b"[]", b"[" * 100_000, *(json.dumps(each).encode() for each in odd)):
        assert run_hook(its.site.folder, content, "--agent", "?") == {}
    assert "A hook's input is not UTF-8" in its.site.errors()
    its.hook("UserPromptSubmit", prompt="Huge " + "x" * 20_000_000)
    assert state_of(its) == "Working"


def test_it_returns_when_the_site_never_ran_is_down_or_does_not_answer(tmp_path):
    payload = b'{"session_id": "s", "hook_event_name": "SessionStart"}'
    assert run_hook(tmp_path, payload) == {}
    with bare_site(tmp_path):
        assert run_hook(tmp_path, payload) == {}
    assert run_hook(tmp_path, payload) == {}


def test_a_stop_waits_longer_for_its_answer(tmp_path):
    payload = b'{"session_id": "s", "hook_event_name": "Stop"}'
    with bare_site(tmp_path) as slow, ThreadPoolExecutor() as pool:
        answer = pool.submit(run_hook, tmp_path, payload)
        with slow.accept()[0] as connection:
            prove(connection)
            time.sleep(4)  # Any other event has given up by now.
            connection.recv(65536)
            connection.sendall(
                b'HTTP/1.0 200 OK\r\nContent-Type: application/json\r\nContent-Length: 8\r\n\r\n{"a": 1}'
            )
    assert answer.result() == {"a": 1}


def test_it_loads_no_django(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imported = run_command(tmp_path, "hook").stderr
    assert ("rabisite.clients.hook" in imported, "django" in imported, "click" in imported) == (True, False, False)


def test_its_routes_need_the_token(bridged):
    for client in (bridged.stranger, bridged.owner):
        assert {client.post(f"/agent/{each}").status_code for each in ("hook", "received", "tool", "wait")} == {401}
