"""What is read from the transcripts, hooks and requests of Codex's default model."""

import json

import pytest

from rabisite.agents.codex import commands, facts, hooks, questions, requests
from rabisite.agents.codex.transcripts import TRANSCRIPTS
from rabisite.sessions.asks import AgentAnswer, QuestionAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import HookCall, HookOutput
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import CommandCall, SlashCommand

SESSION, REVIEW = (f"00000000-0000-0000-0000-00000000000{number}" for number in (1, 2))


def row(kind, /, **payload):
    return {"timestamp": "2026-12-01T10:00:00Z", "type": kind, "payload": payload}


def item(kind, **fields):
    return row("event_msg", type="item_completed", item={"type": kind, "id": "exec-1"} | fields)


def script(source, *inside, output="Script completed\nOutput:\n"):
    call = row("response_item", type="custom_tool_call", name="exec", call_id="c", input=source)
    return [call, *inside, row("response_item", type="custom_tool_call_output", call_id="c", output=output)]


def ran(command, status="completed"):
    return item("CommandExecution", command=["/bin/bash", "-lc", command], status=status)


def said(text):
    return item("UserMessage", content=[{"type": "text", "text": text}])


BEGAN, ENDED = row("event_msg", type="task_started"), row("event_msg", type="task_complete")
ASKED = item("AgentMessage", questions=[{"title": "Which?", "options": ["Pears"]}, {"title": "How many?"}])
FAILED = "Script failed\nOutput:\nScript error"
SERVE = 'text(await tools.exec_command({cmd: "npm run dev", yield_time_ms: 100,}))'


@pytest.fixture
def written(tmp_path):
    def write(*rows):
        file = tmp_path / "rollout.jsonl"
        file.write_text("".join(json.dumps(each) + "\n" for each in rows), encoding="utf-8")
        return str(file)

    return write


@pytest.mark.parametrize(
    ("rows", "wanted"),
    [
        (
            script("for (const cmd of all) await tools.exec_command({cmd})", ran("ls"), ran("false", "failed")),
            [("exec_command", "ls", False), ("exec_command", "false", True)],
        ),
        (
            script("await tools.apply_patch(patch)", item("FileChange", changes={"/srv/a": {}}, status="declined")),
            [("apply_patch", "/srv/a", True)],
        ),
        (script(SERVE), [("exec_command", "npm run dev", None)]),
        ([*script(SERVE), ENDED, ran("npm run dev", "failed")], [("exec_command", "npm run dev", True)]),
        (script(SERVE, output=FAILED), [("exec_command", "npm run dev", True)]),
        (script('text("tools.view_image()"', output=FAILED), [("exec", 'text("tools.view_image()"', True)]),
    ],
    ids=["computed", "edit", "still running", "ended later", "rejected", "broken"],
)
def test_it_shows_what_a_script_did_and_whether_that_failed(written, rows, wanted):
    page = TRANSCRIPTS.page(LocalSession(transcript=written(*rows)), None, 10, 1000)
    calls = [call for entry in page.entries for call in entry.calls]
    assert [(each.name, each.subject, each.result and each.result.is_error) for each in calls] == wanted


def test_it_takes_the_to_dos_of_a_script_only_if_they_are_the_latest_and_were_kept(written):
    source = 'await tools.update_plan({plan: [{step: "Dig: deep", status: "completed"}]})'
    assert [each["title"] for each in facts.read(written(*script(source))).todos] == ["Dig: deep"]
    assert facts.read(written(*script(source, output=FAILED))).todos is None
    assert facts.read(written(*script(source), *script("await tools.update_plan({plan})"))).todos is None


def answer_to_the_first():
    ask = questions.ask_of(questions.listed_in(ASKED["payload"]["item"])[:1])
    return said(questions.reply_for(ask, AgentAnswer("allow", answers=(QuestionAnswer(("Pears",)),))))


@pytest.mark.parametrize(
    ("later", "wanted"),
    [
        ([ran("ls")], ["Which?", "How many?"]),
        ([ENDED], ["Which?", "How many?"]),
        ([answer_to_the_first()], ["How many?"]),
        ([ran("ls"), ENDED], []),
        ([said("Never mind.")], []),
        ([row("event_msg", type="turn_aborted")], []),
    ],
)
def test_a_question_is_open_until_the_user_speaks_or_the_work_is_done_without_it(written, later, wanted):
    assert [each.question for each in facts.read(written(BEGAN, ASKED, *later)).questions] == wanted


def test_the_folder_is_that_of_the_last_resume(written):
    resumed = row("event_msg", type="thread_settings_applied", thread_settings={"cwd": "/srv/new"})
    rows = [row("session_meta", cwd="/srv/old"), BEGAN, row("turn_context", cwd="/srv/old"), ENDED, resumed]
    assert facts.read(written(*rows)).cwd == "/srv/new"


@pytest.mark.parametrize(("writer", "kind"), [(SESSION, HookCall), (REVIEW, HookOutput)])
def test_the_prompt_of_a_review_is_not_the_sessions(writer, kind):
    given = {"session_id": SESSION, "hook_event_name": "UserPromptSubmit"}
    assert isinstance(hooks.read(given | {"transcript_path": f"/srv/rollout-1-{writer}.jsonl"}, ""), kind)


def test_allowing_an_edit_for_the_session_covers_only_its_files():
    def grants(**change):
        request = {"method": requests.EDIT, "params": {"itemId": "e"}}
        return set(requests.grants_for(request, {"e": [change]}))

    allowed = grants(path="/srv/a", diff="one")
    assert grants(path="/srv/a", diff="two") == allowed
    assert not grants(path="/srv/b") <= allowed
    assert not grants(path="/srv/a", kind={"move_path": "/srv/b"}) <= allowed


@pytest.mark.parametrize(
    ("method", "refusal"),
    [
        (requests.QUESTION, {"answers": {}}),
        (requests.EDIT, {"decision": "decline"}),
        (requests.MCP, {"action": "decline"}),
    ],
)
def test_a_request_that_cannot_be_drawn_can_be_refused(method, refusal):
    request = {"id": 1, "method": method, "params": {}}
    ask = requests.ask_of(request, {})
    assert ask.is_partial
    assert ask.original == {"name": requests.name_of(request)}
    assert requests.result_for(request, ask, AgentAnswer("deny")) == refusal


def test_without_a_server_only_commands_that_are_messages_run(tmp_path):
    presets = '[tui.presets]\n1 = {input = "Prune it"}\n2 = {input = "/model"}'
    (tmp_path / "config.toml").write_text(presets, encoding="utf-8")
    skills = [SlashCommand("graft")]
    assert [each.name for each in commands.offered(tmp_path, skills, has_server=False)] == ["preset-1", "graft"]
    assert commands.as_message(CommandCall("preset-1", "hard"), tmp_path, skills) == "Prune it hard"
    assert commands.as_message(CommandCall("graft", "pears"), tmp_path, skills) == "$graft pears"
    with pytest.raises(AgentError) as refused:
        commands.as_message(CommandCall("compact"), tmp_path, skills)
    assert refused.value.fault == Fault.NO_COMMAND
