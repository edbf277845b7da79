"""What each agent's own record says that its session is doing."""

import json
import os
import re
import time
from datetime import UTC, datetime, timedelta

import pytest

from rabisite.agents.acp import calls as acp_calls
from rabisite.agents.claude import activity as claude_activity
from rabisite.agents.codex import activity as codex_activity
from rabisite.agents.opencode import activity as opencode_activity
from rabisite.sessions.local.session import LocalSession
from tests.support.opencode_store import Store
from tests.support.paths import ROOT

START = datetime.now(UTC) - timedelta(hours=1)


def shown(calls):
    return list(map(str, calls))


class Lines:
    """A transcript. Each row is a second later than the last."""

    def __init__(self, path, seconds=0):
        self.path, self.at = path, START + timedelta(seconds=seconds)
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, **record):
        self.at += timedelta(seconds=1)
        with self.path.open("a", encoding="utf-8") as file:
            print(json.dumps(record | {"timestamp": self.at.isoformat()}), file=file)
        os.utime(self.path, (self.at.timestamp(), self.at.timestamp()))

    def read(self, started_at=START, **more):
        session = LocalSession("s", str(self.path), process={"pid": os.getpid()}, **more)
        return self.reader(session, started_at)


class Claude(Lines):
    reader = staticmethod(claude_activity.read)

    def say(self, text):
        self.add(type="user", message={"role": "user", "content": text})

    def call(self, call_id, name, reply="", **given):
        block = {"type": "tool_use", "id": call_id, "name": name, "input": given}
        self.add(type="assistant", message={"id": reply or call_id, "content": [block], "stop_reason": "tool_use"})

    def result(self, call_id, **details):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": ""}
        self.add(type="user", message={"role": "user", "content": [block]}, toolUseResult=details)

    def finish(self):
        content = [{"type": "text", "text": "Done."}]
        self.add(type="assistant", message={"id": "last", "content": content, "stop_reason": "end_turn"})

    def notify(self, task_id, rest="<status>completed</status>"):
        content = f"<task-notification>\n<task-id>{task_id}</task-id>\n{rest}\n</task-notification>"
        self.add(type="queue-operation", operation="enqueue", content=content)

    def subagent(self, agent_id, call_id):
        its = Claude(self.path.with_suffix("") / "subagents" / f"agent-{agent_id}.jsonl")
        its.at = self.at
        about = {"agentType": "general-purpose", "description": "Audit", "toolUseId": call_id}
        its.path.with_suffix(".meta.json").write_text(json.dumps(about), encoding="utf-8")
        its.say("Audit the hooks")
        return its


@pytest.fixture
def claude(tmp_path):
    lines = Claude(tmp_path / "projects" / "orchard" / "s.jsonl")
    lines.say("Go")
    return lines


def test_claude_codes_parallel_calls_end_one_by_one(claude):
    assert claude.read().may_be_writing
    assert not claude.read(is_run_by_site=True).may_be_writing
    claude.call("a", "Bash", reply="one", command="tail -f log", description="Watch")
    claude.call("b", "Read", reply="one", file_path="/srv/a.py")
    assert shown(claude.read().calls) == ["Bash: tail -f log", "Read: /srv/a.py"]
    claude.result("b")
    found = claude.read()
    assert shown(found.calls) == ["Bash: tail -f log"]
    assert found.heard_at == claude.at
    assert not found.may_be_writing


@pytest.mark.parametrize("text", ["[Request interrupted by user for tool use]", "Never mind"])
def test_claude_codes_call_without_a_result_does_not_outlive_its_turn(claude, text):
    claude.call("a", "Bash", command="tail -f log")
    claude.say(text)
    assert claude.read().calls == ()


def test_a_line_that_is_half_written_is_read_when_it_is_whole(claude):
    claude.call("a", "Bash", command="make")
    whole = claude.path.read_bytes()
    claude.path.write_bytes(whole[:-20])
    assert claude.read().calls == ()
    claude.path.write_bytes(whole)
    assert shown(claude.read().calls) == ["Bash: make"]


def test_claude_codes_background_outlives_the_turn_but_not_its_end_or_the_process(claude):
    for name in ("ends", "stopped", "stays"):
        claude.call(name, "Bash", command=name, run_in_background=True)
        claude.result(name, backgroundTaskId=f"b-{name}")
    claude.call("m", "Monitor", command="watch")
    claude.result("m", taskId="b-m", timeoutMs=1000, persistent=False)
    claude.call("stop", "TaskStop", task_id="b-stopped")
    claude.result("stop")
    claude.finish()
    claude.notify("b-ends")
    claude.notify("b-m", "<event>A line</event>")
    assert shown(claude.read().background) == ["Bash: stays", "Monitor: watch"]
    assert claude.read(started_at=claude.at).background == ()


def test_a_command_that_stop_has_ended_is_not_in_the_background(claude):
    claude.call("a", "Bash", command="serve", run_in_background=True)
    claude.result("a", backgroundTaskId="b-a")
    claude.call("b", "Bash", command="make")
    claude.result("b", backgroundTaskId="b-b", backgroundedByTurnAbort=True)
    [note] = re.findall(r'const STOPPED = "(.*)";', (ROOT / "rabisite/agents/claude/plugin/stop.js").read_text("utf-8"))
    claude.add(type="attachment", attachment={"type": "plugin_note", "content": [], "heldContent": [note]})
    assert shown(claude.read().background) == ["Bash: serve"]


def test_claude_codes_subagent_gives_signs_and_shows_its_call(claude):
    claude.call("a", "Agent", description="Audit", prompt="Audit the hooks")
    claude.result("a", isAsync=True, status="async_launched", agentId="a1")
    claude.finish()
    subagent = claude.subagent("a1", "a")
    assert claude.read().may_be_writing
    subagent.call("x", "Bash", command="tail -f log")
    found = claude.read()
    assert shown(found.subagents) == ["Agent: Audit"]
    assert shown(found.calls) == ["Bash: tail -f log"]
    assert found.heard_at == subagent.at
    assert not found.may_be_writing
    claude.at = subagent.at
    claude.notify("a1", "<status>killed</status>")
    assert claude.read().subagents == ()


def test_claude_codes_subagent_in_the_foreground_ends_with_esc(claude):
    claude.call("a", "Agent", description="Audit", prompt="Audit the hooks")
    claude.subagent("a1", "a")
    assert claude.read().calls == ()
    assert shown(claude.read().subagents) == ["Agent: Audit"]
    claude.say("[Request interrupted by user for tool use]")
    assert claude.read().subagents == ()


THREAD = "01a2e092-3d5d-7a10-b28c-f66a3c7204f6"  # It was made on the day of the folder below.


class Codex(Lines):
    reader = staticmethod(codex_activity.read)

    def event(self, kind, **more):
        self.add(type="event_msg", payload={"type": kind, **more})

    def script(self, call_id, source):
        payload = {"type": "custom_tool_call", "call_id": call_id, "name": "exec", "input": source}
        self.add(type="response_item", payload=payload)

    def call(self, call_id, name, **given):
        payload = {"type": "function_call", "call_id": call_id, "name": name, "arguments": json.dumps(given)}
        self.add(type="response_item", payload=payload)

    def output(self, call_id, text):
        output = [{"type": "input_text", "text": text}]
        self.add(
            type="response_item", payload={"type": "custom_tool_call_output", "call_id": call_id, "output": output}
        )

    def ended(self, command, process_id="1"):
        item = {"type": "CommandExecution", "process_id": process_id, "command": ["/bin/bash", "-lc", command]}
        self.event("item_completed", item=item)


@pytest.fixture
def codex(tmp_path):
    lines = Codex(tmp_path / "sessions" / "2027" / "01" / "04" / "rollout-own.jsonl")
    lines.event("task_started")
    return lines


@pytest.fixture
def living(monkeypatch):
    """The start times of the agent's child processes."""
    starts = []
    monkeypatch.setattr(codex_activity.effort, "started_by", lambda *given: starts)
    monkeypatch.setattr(codex_activity.effort, "start_of", lambda start: start)
    codex_activity._still_running.cache_clear()
    return starts


def test_a_script_runs_its_commands_one_after_the_other(codex):
    codex.script("a", 'await tools.exec_command({cmd: "make"}); await tools.exec_command({cmd: "make test"})')
    assert shown(codex.read().calls) == ["exec_command: make"]
    codex.ended("make")
    [call] = codex.read().calls
    assert call.subject == "make test"
    assert call.since == codex.at
    codex.output("a", "Script running with cell ID 3\nWall time 10.0 seconds\nOutput:\n")
    assert codex.read().background == (call,)
    codex.call("b", "wait", cell_id="3")
    assert codex.read().calls == (call,)
    codex.event("turn_aborted")
    assert codex.read().calls == ()


def test_a_script_may_run_its_calls_at_once(codex):
    patch = 'const patch = "*** Begin Patch\\n*** Update File: a.py\\n@@\\n*** End Patch";'
    codex.script("a", patch + 'await Promise.all([tools.exec_command({cmd: "make"}), tools.apply_patch(patch)])')
    assert shown(codex.read().calls) == ["exec_command: make", "apply_patch: a.py"]


def test_codexs_command_runs_on_in_the_background_and_can_be_waited_for(codex, living):
    codex.script("a", 'text(await tools.exec_command({cmd: "tail -f log"}))')
    living.append(codex.at)
    codex.output("a", 'Script completed\nOutput:\n{"chunk_id":"3d","session_id":70760,"output":""}')
    assert shown(codex.read().background) == ["exec_command: tail -f log"]
    codex.script("b", 'await tools.write_stdin({session_id: 70760, chars: ""})')
    assert shown(codex.read().calls) == ["write_stdin: tail -f log"]
    assert codex.read().background == ()
    codex.ended("tail -f log", "70760")
    codex.output("b", "Script completed\nOutput:\n")
    assert codex.read().background == ()


def test_a_command_that_a_script_has_skipped_is_not_in_the_background(codex, living):
    codex.script("a", 'if (false) await tools.exec_command({cmd: "make"})')
    codex.output("a", "Script completed\nOutput:\n")
    assert codex.read().background == ()


def test_codexs_subagent_gives_signs_and_shows_its_call(codex):
    about = {"type": "SubAgentActivity", "agent_thread_id": THREAD, "agent_path": "/root/audit"}
    codex.event("item_completed", item=about | {"kind": "started"})
    codex.call("a", "wait_agent")
    subagent = Codex(codex.path.with_name(f"rollout-2027-01-04T12-00-10-{THREAD}.jsonl"), seconds=60)
    subagent.event("task_started")
    assert codex.read().may_be_writing
    subagent.script("x", 'await tools.exec_command({cmd: "make"})')
    found = codex.read()
    assert shown(found.subagents) == ["spawn_agent: audit"]
    assert shown(found.calls) == ["exec_command: make"]
    assert found.heard_at == subagent.at
    assert not found.may_be_writing
    codex.event("item_completed", item=about | {"kind": "completed"})
    assert codex.read().subagents == ()


def start_call(store, session_id, tool, **given):
    now = time.time() * 1000
    part = {"type": "tool", "tool": tool, "state": {"status": "running", "input": given, "time": {"start": now}}}
    store.reply(session_id, "", part, finish="", time={"created": now + 1000})


def test_opencodes_calls_and_subagents_end_with_its_process(tmp_path):
    store = Store(tmp_path / "opencode.db")
    store.add_session("s")
    store.prompt("s", "Go")
    start_call(store, "s", "task", description="Audit", prompt="Audit the hooks")
    store.add_session("child", parent="s")
    store.execute("UPDATE session SET title = 'Audit (@general subagent)' WHERE id = 'child'")
    store.prompt("child", "Audit the hooks")
    start_call(store, "child", "read", filePath="/srv/a.py")
    store.prompt("s", "And be quick")
    session = LocalSession("s", str(store.path))
    found = opencode_activity.read(session, START)
    assert shown(found.subagents) == ["task: Audit"]
    assert shown(found.calls) == ["read: /srv/a.py"]
    assert not found.may_be_writing
    found = opencode_activity.read(session, START + timedelta(hours=2))
    assert found.subagents == ()
    assert found.calls == ()


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({"title": "bash", "kind": "execute", "rawInput": {"command": "npm test"}}, "bash: npm test"),
        ({"title": "Reading a.py", "kind": "read", "locations": [{"path": "/srv/a.py"}]}, "read: /srv/a.py"),
        ({"title": "npm test [in /work]", "kind": "execute"}, "execute: npm test [in /work]"),
    ],
)
def test_a_call_of_the_protocol_is_named_by_what_it_has(call, words):
    assert str(acp_calls.running(call, START)) == words
