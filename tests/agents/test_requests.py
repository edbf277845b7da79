"""A terminal's requests and the hook that wakes it, with the real `rabisite hook` and a made-up agent."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from tests.support.agent import Agent
from tests.support.hooked import Hooked
from tests.support.rules import Rules
from tests.support.waiting import quiet, until

pytestmark = pytest.mark.served

EDIT = {
    "file_path": "C:\\me\\.ssh\\__init__.py",
    "old_string": "a\u202e<b>",
    "new_string": "  *b*\n",
    "replace_all": True,
}
RULE = {"type": "addRules", "behavior": "allow", "destination": "userSettings", "rules": [{"toolName": "Edit"}]}


@pytest.fixture
def its(bridged, tmp_path):
    session = Hooked(bridged, tmp_path, tmp_path / "orchard")
    session.hook("UserPromptSubmit", prompt="Prune the trees")
    yield session
    session.close()


def ask(its, command="rm -rf build", **more):
    """The waiting hook, and the row once it shows the request."""
    before = its.row().attribute("[name=request]", "value")
    hook = its.start("PermissionRequest", **{"tool_name": "Bash", "tool_input": {"command": command}} | more)
    return hook, until(lambda: (row := its.row()).attribute("[name=request]", "value") not in (None, before) and row)


def submit(its, row, selector=".agent-request", **values):
    return its.site.submit(row, selector, as_owner=True, **values)


def decision(hook):
    output = hook.communicate(timeout=60)[0]
    return output and json.loads(output)["hookSpecificOutput"]["decision"]


def state(its):
    return its.row().text(".head .presence")


def finish(its, command="rm -rf build"):
    its.hook("PostToolUse", tool_name="Bash", tool_input={"command": command})


def waiter(its):
    return its.start("Stop", "--job", "wake")


def woken_with(hook):
    text = hook.communicate(timeout=60)[1]
    assert hook.returncode == 2
    return text


@pytest.mark.quick
def test_every_argument_is_shown_as_it_is_and_an_always_choice_goes_back_unchanged(its):
    hook, row = ask(its, tool_name="Edit", tool_input=EDIT, permission_suggestions=[{"type": "new"}, RULE])
    shown = [each.get_text() for each in row.all(".arguments dd")]
    assert shown == [EDIT["file_path"], "aU+202E<b>", "  *b*\n", "true"]
    assert row.texts(".always") == ["Always allow Edit everywhere"]
    assert submit(its, row, do="always:0").status == 200
    assert decision(hook) == {"behavior": "allow", "updatedPermissions": [RULE]}
    assert state(its) == "Working"


def test_of_two_tabs_one_answer_counts_and_the_other_is_told(its):
    hook, row = ask(its)
    with ThreadPoolExecutor() as pool:
        results = dict(
            zip(("allow", "deny"), pool.map(lambda do: submit(its, row, do=do), ("allow", "deny")), strict=True)
        )
    [winner] = [do for do, each in results.items() if each.status == 200]
    assert decision(hook)["behavior"] == winner
    assert sum("answered elsewhere first" in each.source for each in results.values()) == 1


def test_a_request_that_has_ended_is_not_answered_in_its_successors_place(its):
    first, old_row = ask(its)
    finish(its)
    assert decision(first) == ""
    second, new_row = ask(its)
    assert submit(its, old_row, do="allow").status == 409
    assert second.poll() is None
    submit(its, new_row, do="deny", text="\ufeffNo.\r\n不行 ")
    assert decision(second) == {"behavior": "deny", "message": "No.\n不行"}


def test_a_late_report_of_the_same_command_does_not_end_its_repeat(its):
    first, row = ask(its)
    submit(its, row, do="allow")
    assert decision(first)
    ask(its)
    finish(its)
    assert state(its) == "Blocked on you"
    finish(its)
    assert state(its) == "Working"


def test_an_answer_that_the_terminal_overtook_is_reported(its):
    hook, row = ask(its)
    submit(its, row, do="allow")
    assert decision(hook)
    its.write("assistant", [{"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "rm -rf build"}}])
    result = {"permissionDecision": {"source": "user_reject"}, "timestamp": datetime.now(UTC).isoformat()}
    its.write("user", [{"type": "tool_result", "tool_use_id": "t"}], **result)
    until(lambda: "your answer here did not count" in its.row().text("[role=alert]"))


def test_a_subagents_request_is_not_held_and_outlasts_the_main_turn(its):
    hook, _row = ask(its, agent_id="helper")
    its.hook("Stop")
    assert decision(hook) == ""
    assert "rm -rf build" in its.row().text(".agent-request")


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"do": "allow", "text": "But keep dist."}, "only with a refusal"),
        ({"do": "deny", "text": "x" * 8001}, "at most 8000"),
        ({"do": "always:0"}, "incomplete"),
        ({}, "incomplete"),
    ],
)
def test_a_bad_answer_names_its_cause_and_leaves_the_request_open(its, values, message):
    hook, row = ask(its)
    refused = submit(its, row, **values)
    assert refused.status == 422
    assert message in refused.source
    assert hook.poll() is None


def test_only_the_owner_sees_and_answers_it(its):
    hook, row = ask(its, "cat secret-file")
    token = {"Authorization": f"Bearer {(its.site.folder / 'token').read_text(encoding='utf-8')}"}
    for selector, values in ((".agent-request", {"do": "allow"}), (".reply", {"text": "Go."})):
        action, fields = row.form(selector)
        for headers in ({}, token):
            assert its.site.http.post(action, data=fields | values, headers=headers).status_code == 403
    page = its.site.page("/", repository=its.cwd)
    assert "secret-file" not in page.source
    assert "Sign in as the owner" in page.text("[data-need=asking]")
    assert hook.poll() is None


@pytest.mark.parametrize(
    ("entry", "command", "expected"),
    [("sdk-cli", "ls", "Working"), ("claude-vscode", "ls", "Blocked on you"), ("cli", "x" * 600_000, "Blocked on you")],
    ids=["headless", "in an editor", "too large to show"],
)
def test_no_hook_waits_where_it_could_hold_someone_up(its, entry, command, expected):
    assert (
        decision(its.start("PermissionRequest", entry=entry, tool_name="Bash", tool_input={"command": command})) == ""
    )
    row = its.row()
    assert row.text(".head .presence") == expected
    assert row.all(".agent-request button[name=do]") == []
    assert ("Answer it there" in row.text(".agent-request")) == (expected != "Working")


def test_a_request_whose_hook_has_died_says_where_to_answer(its):
    hook, row = ask(its)
    quiet(hook.poll)  # By now it is waiting.
    hook.kill()
    until(lambda: "Answer it there" in its.row().text(".agent-request"))
    assert submit(its, row, do="allow").status == 409
    assert state(its) == "Blocked on you"


def test_one_hook_waits_to_wake_it_and_a_reply_posted_twice_arrives_once(its):
    its.hook("Stop", last_assistant_message="Shall I **go on**?")
    hooks = [waiter(its), waiter(its), its.start("Stop", "--job", "wake", entry="sdk-cli")]
    [waiting] = until(lambda: len(left := [each for each in hooks if each.poll() is None]) == 1 and left)
    row = its.row()
    assert row.text(".last-words strong") == "go on"
    for _ in range(2):
        assert submit(its, row, ".reply", text="Yes.\r\n继续").status == 200
    text = woken_with(waiting)
    assert text.startswith("Yes.\n继续\n\n[rabisite reply ")
    its.write("queue-operation", text)
    its.write("assistant", "Words of an earlier turn.")
    assert "Delivered" not in quiet(lambda: its.row().text(".outgoing"), 3)
    prompt = f"<task-notification>\n</task-notification>\n<system-reminder>\nrabisite: {text}\n</system-reminder>"
    assert "继续" not in its.hook("UserPromptSubmit", prompt=prompt)
    its.write("user", prompt)
    its.write("assistant", "Going on.")
    until(lambda: its.row().texts(".outgoing strong") == ["Delivered"])
    page = its.site.page("/session/", sessionId=its.id, as_owner=True, fragment=True)
    assert page.texts(".user .plain") == ["Yes. 继续"]


@pytest.mark.parametrize(("language", "headline"), [("en", "Your comment on the plan"), ("zh", "用户就计划写道")])
def test_a_comment_wakes_it_in_its_writers_language_and_never_through_the_stop(its, language, headline):
    hook = waiter(its)
    with Agent(its.site.origin, "default") as agent:
        agent.create(taskBinding={"sessionId": its.id})
    its.site.submit(its.site.drawn(its.id, lang=language), "#feedback .composer", text="Mind the cache.")
    until(lambda: "It follows the turn" in its.site.drawn(its.id).text("#thread .delivery"))
    assert its.hook("Stop") == ""
    text = woken_with(hook)
    assert headline in text
    assert "Mind the cache." in text
    assert "[消息源]" not in text


def test_a_reply_to_a_session_that_cannot_be_woken_goes_with_the_next_prompt(its):
    its.hook("Stop")
    submit(its, its.row(), ".reply", text="Later, then.")
    assert "when it next stops or is prompted" in its.row().text(".outgoing")
    assert "Later, then." in its.hook("UserPromptSubmit", prompt="Go on.")


def test_a_rule_continues_open_todos_while_they_move_and_not_after_esc(its):
    def write_todos(*statuses):
        todos = [{"content": f"Task {place}", "status": each} for place, each in enumerate(statuses, 1)]
        its.hook("PostToolUse", tool_name="TodoWrite", tool_input={"todos": todos})

    rules = Rules(its.site, its.cwd, "default")
    until(lambda: rules.ask("settings").status_code == 200)
    rules.save({"@todos": {"prompt": "Keep going."}}, enabled=True)
    write_todos("in_progress", "pending")
    assert its.site.panel(its.id).texts("#todos .step-title") == ["Task 1", "Task 2"]
    assert its.site.page("/", q="ＴＡＳＫ prune", as_owner=True).all(f"#found-sessions [data-session='{its.id}']")
    hook = waiter(its)
    its.hook("Notification", notification_type="idle_prompt")
    assert state(its) == "Your turn"
    assert quiet(hook.poll, 2) is None

    for statuses, listed in (
        (("in_progress", "pending"), '2\n- "Task 1"'),
        (("completed", "pending"), '1\n- "Task 2"'),
    ):
        its.hook("UserPromptSubmit", prompt="Go on.")
        write_todos(*statuses)
        its.hook("Stop")
        assert listed in woken_with(hook)
        hook = waiter(its)
    its.hook("UserPromptSubmit", prompt="Go on.")
    its.hook("Stop")
    until(lambda: list(rules.reasons().values()) == ["stalled"])
    assert hook.poll() is None
    rules.save({}, enabled=False)
