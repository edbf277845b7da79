"""Reading the agents' own files. No site runs."""

import json
import os
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.claude import facts as claude_facts
from rabisite.agents.claude import permissions, prompts, terminals, todo_tools
from rabisite.agents.codex import facts as codex_facts
from rabisite.agents.codex import processes as codex_processes
from rabisite.manager import wire
from rabisite.sessions import titles, todos
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.sightings import TranscriptFacts
from rabisite.sessions.states import Status

KEYS = ["type", "message", "content", "payload", "name", "input", "id", "item", "role", "text", "timestamp", "error"]
KEYS += ["questions", "question", "options", "label", "plan", "todos", "status", "rules", "destination", "arguments"]
WORDS = ["user", "assistant", "tool_use", "tool_result", "task_complete", "function_call", "item_completed", "Plan"]
WORDS += ["TodoWrite", "update_plan", "session_meta", "addRules", "session", "2026-01-01T00:00:00Z", "{}", ""]
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-5, 5) | st.sampled_from(WORDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=5),
    max_leaves=15,
)


@pytest.mark.parametrize(
    ("prompt", "title"),
    [
        ("<ide_opened_file>The user opened a.py</ide_opened_file>\r\nFix  it", "Fix it"),
        ("<ide_selection>x</ide_selection><system-reminder>y</system-reminder>修复", "修复"),
        ("<ide_opened_file>cut off", ""),
        (
            "<command-message>triage</command-message><command-name>/triage</command-name><command-args>a</command-args>",
            "/triage a",
        ),
        ('<div class="price"> is wrong', '<div class="price"> is wrong'),
        ("x" * 100, "x" * 59 + "…"),
    ],
)
def test_a_title_is_what_the_user_typed(prompt, title):
    assert titles.of_session(prompts.typed_in(prompt)) == title


@given(st.lists(JSON, max_size=6), st.sampled_from([claude_facts, codex_facts]))
def test_no_transcript_breaks_a_reader(tmp_path_factory, records, reader):
    file = tmp_path_factory.getbasetemp() / "any.jsonl"
    file.write_text("\n".join(map(json.dumps, records)) + '\n{"half', encoding="utf-8")
    facts = reader.read(str(file))
    assert {type(each) for each in (facts.cwd, facts.name, facts.first_prompt, facts.last_words)} == {str}


@given(
    st.sampled_from(["Bash", "AskUserQuestion", "ExitPlanMode"]),
    st.dictionaries(st.sampled_from(KEYS), JSON),
    st.lists(JSON, max_size=3),
)
def test_any_hook_input_gives_a_request_that_can_be_stored_and_hides_no_argument(tool, given_input, suggestions):
    ask = permissions.ask_of(tool, given_input, suggestions)
    assert wire.load(wire.dump(ask), type(ask)) == ask
    if ask.kind == "permission":
        assert [each.name for each in ask.arguments] == list(given_input)


@pytest.mark.parametrize(
    ("listed", "activity"),
    [
        ({"status": "busy"}, "busy"),
        ({"status": "shell"}, "idle"),
        ({"status": "waiting", "waitingFor": "permission prompt"}, "waiting"),
        ({"status": "waiting", "waitingFor": "dialog open"}, "idle"),
        ({"status": "something new"}, None),
        ({"status": "busy", "sessionId": "after /clear"}, "gone"),
        ({"status": "busy", "startedAt": 1000}, "gone"),  # Its process id has been used again.
        ({"status": "busy", "pid": 2**31 - 1}, "gone"),
    ],
)
def test_claude_codes_list_of_terminals_is_believed_only_for_live_processes(tmp_path, listed, activity):
    (tmp_path / "sessions").mkdir()
    entry = {"pid": os.getpid(), "sessionId": "s", "startedAt": time.time() * 1000} | listed
    (tmp_path / "sessions" / "1.json").write_text(json.dumps(entry), encoding="utf-8")
    session = LocalSession(session_id="s", transcript=str(tmp_path / "projects" / "p" / "s.jsonl"))
    assert terminals.sight(session, TranscriptFacts(), terminals.listed_in(tmp_path)).activity == activity


@pytest.mark.parametrize(("seconds_ago", "activity"), [(0, None), (1, "idle")])
def test_claude_code_is_given_a_moment_to_write_how_its_turn_ended(monkeypatch, seconds_ago, activity):
    now = time.time()
    monkeypatch.setattr("time.time", lambda: now)
    terminal = terminals.Terminal(os.getpid(), "s", now * 1000, "idle", (now - seconds_ago) * 1000)
    session = LocalSession(session_id="s", status=Status(reported="busy"))
    assert terminals.sight(session, TranscriptFacts(), [terminal]).activity == activity


def test_a_process_that_windows_will_not_name_does_not_stop_the_watching(tmp_path, monkeypatch):
    def refuse(process):
        raise OSError(22, "Invalid parameter")

    monkeypatch.setattr("psutil.Process.name", refuse)
    (tmp_path / "sessions").mkdir()
    entry = {"pid": os.getpid(), "sessionId": "s", "startedAt": time.time() * 1000}
    (tmp_path / "sessions" / "1.json").write_text(json.dumps(entry), encoding="utf-8")
    assert terminals.listed_in(tmp_path) == []
    assert codex_processes.holders() == {}


def test_the_users_name_for_a_session_beats_the_models(tmp_path):
    rows = [{"type": "custom-title", "customTitle": "Mine"}, {"type": "ai-title", "aiTitle": "The model's"}]
    for kept, name in ((rows, "Mine"), (rows[1:], "The model's")):
        (tmp_path / "s.jsonl").write_text("\n".join(map(json.dumps, kept)), encoding="utf-8")
        assert claude_facts.read(str(tmp_path / "s.jsonl")).name == name


def test_tasks_are_made_changed_and_deleted_by_their_ids():
    stored = []
    for number, subject in ((1, "Dig"), (2, "Plant"), (2, "Reported twice"), (3, "Water")):
        stored = todo_tools.after("TaskCreate", {"subject": subject}, {"task": {"id": str(number)}}, stored)
    for change in ({"taskId": "1", "status": "completed"}, {"taskId": "2", "status": "deleted"}, {"taskId": "9"}):
        stored = todo_tools.after("TaskUpdate", change, {"success": True}, stored)
    assert [(each.title, each.is_done) for each in todos.load(stored)] == [("Dig", True), ("Water", False)]


def test_a_very_long_list_keeps_its_open_items():
    items = [{"step": f"Step {n}", "status": "completed" if n < 150 else "pending"} for n in range(160)]
    assert len(todos.load(todos.from_items(items)).open) == 10
