"""What the clients of runs make of their agents' words: turns, choices, forms and drafts."""

import json

import pytest

from rabisite.agents.acp.choices import Choices
from rabisite.agents.claude import run_settings
from rabisite.agents.claude.run_settings import RunSettings
from rabisite.agents.claude.run_turns import Turns
from rabisite.agents.shared import mcp_forms
from rabisite.sessions.asks import AgentAnswer, QuestionAnswer
from rabisite.sessions.conversation import Entry
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.runs.drafts import Draft

RUNNING = {"type": "system", "subtype": "session_state_changed", "state": "running"}
IDLE = RUNNING | {"state": "idle"}
TIDIED_UP = {"type": "result", "result": "", "origin": {"kind": "task-notification"}}


def lifecycle(message_id, state):
    return {"type": "command_lifecycle", "command_uuid": message_id, "state": state}


def play(turns, *frames):
    for frame in frames:
        turns.note(frame)


def test_claude_codes_tidying_up_after_a_resume_neither_is_a_turn_nor_ends_one():
    turns = Turns()
    play(turns, RUNNING)
    assert not turns.has_begun.is_set()
    turns.note_message("first")
    play(turns, TIDIED_UP, IDLE)
    assert turns.is_running


def test_claude_codes_turn_lasts_until_a_late_message_has_its_reply():
    turns = Turns()
    turns.note_message("first")
    play(turns, RUNNING, {"type": "result", "result": "One"}, lifecycle("first", "completed"))
    turns.note_message("late")
    play(turns, IDLE)
    assert turns.is_running
    play(turns, RUNNING, {"type": "result", "result": "Two"}, lifecycle("late", "completed"), IDLE)
    assert turns.has_ended.is_set()
    assert turns.take_result().last_words == "Two"


@pytest.mark.parametrize(
    ("entrypoint", "mode", "arguments"),
    [
        ("sdk-cli", "default", ["--model=kept", "--effort=low", "--permission-mode=plan"]),
        ("cli", "acceptEdits", ["--effort=high", "--permission-mode=acceptEdits"]),
        ("cli", "bypassPermissions", ["--effort=high"]),
        ("cli", "auto", ["--effort=high", "--permission-mode=auto"]),
    ],
)
def test_claude_code_resumes_as_whoever_had_it_last_left_it(tmp_path, entrypoint, mode, arguments):
    rows = [{"type": "user", "permissionMode": mode}, {"type": "assistant", "effort": "high"}]
    file = tmp_path / "s.jsonl"
    file.write_text("".join(json.dumps(each | {"entrypoint": entrypoint}) + "\n" for each in rows), encoding="utf-8")
    session = LocalSession(transcript=str(file), run_settings=RunSettings("kept", "low", "plan").stored)
    assert run_settings.of(session).arguments() == arguments


def test_only_what_claude_code_allows_for_the_session_is_kept_beside_the_users_own_rules():
    rule = {"type": "addRules", "behavior": "allow", "rules": [{"toolName": "Read", "ruleContent": "//srv/a (b)/**"}]}
    assert RunSettings().after_allowing(rule | {"destination": "localSettings"}) == RunSettings()
    allowed = RunSettings().after_allowing(rule | {"destination": "session"}).added_to({"deny": ["Bash"]})
    assert allowed["allow"] == [r"Read(//srv/a \(b\)/**)"]
    assert allowed["deny"] == ["Bash"]


def test_an_acp_agent_gets_its_model_back_but_no_mode_that_asks_nothing():
    options = [{"id": name, "category": name, "currentValue": "usual"} for name in ("model", "mode")]
    chosen = Choices("yolo", {"model": "large", "mode": "bypassPermissions"})
    restoring = chosen.calls_to_restore({"configOptions": options})
    assert restoring == [("session/set_config_option", {"configId": "model", "value": "large"})]


def test_an_mcp_servers_form_is_filled_in_with_its_own_types():
    fields = {"name": {"type": "string"}, "age": {"type": "integer"}, "agrees": {"type": "boolean"}}
    ask = mcp_forms.ask_of("shop", "Who are you?", {"properties": fields})
    given = (QuestionAnswer(text="7"), QuestionAnswer(text="7"), QuestionAnswer(selected=("false",)))
    result = mcp_forms.result_for(ask, AgentAnswer("allow", answers=given))
    assert result == {"action": "accept", "content": {"name": "7", "age": 7, "agrees": False}}


def test_a_choice_goes_by_its_value_and_an_optional_field_can_be_left_out():
    fields = {"fruit": {"type": "string", "oneOf": [{"const": "p", "title": "Pears"}]}, "note": {"type": "string"}}
    ask = mcp_forms.ask_of("shop", "Which?", {"properties": fields, "required": ["fruit"]})
    given = tuple(QuestionAnswer(selected=(each.options[-1].label,)) for each in ask.questions)
    assert mcp_forms.result_for(ask, AgentAnswer("allow", answers=given))["content"] == {"fruit": "p"}


def test_a_form_that_cannot_be_drawn_can_be_declined():
    ask = mcp_forms.ask_of("shop", "Which?", {"properties": {"fruits": {"type": "array"}}})
    assert ask.is_partial
    assert mcp_forms.result_for(ask, AgentAnswer("deny")) == {"action": "decline"}


@pytest.mark.parametrize(
    ("text", "roles", "is_said"),
    [
        ("I will", ["user", "assistant"], True),
        ("I will", ["assistant", "user"], False),
        ("I will look.", ["assistant", "user"], True),
        ("I will look. And then", ["user", "assistant"], False),
    ],
)
def test_a_draft_makes_way_only_for_its_own_reply(text, roles, is_said):
    assert Draft("key", text).is_among([Entry(0, role, text="I will look.") for role in roles]) is is_said
