"""A terminal's requests, with the real `rabisite hook` and a made-up agent."""

import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from types import SimpleNamespace

import psutil
import pytest

from rabisite.clients import processes, waiting
from tests.support.hooked import Hooked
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


def test_a_hook_whose_call_was_lost_with_the_answer_gets_it_at_its_next(its):
    hook, row = ask(its)
    submit(its, row, do="deny", text="Not that")
    given = decision(hook)
    again = waiting.for_answer(str(its.site.folder), row.attribute("[name=request]", "value"))
    assert json.loads(again)["hookSpecificOutput"]["decision"] == given == {"behavior": "deny", "message": "Not that"}


@pytest.mark.quick
def test_every_argument_is_shown_as_it_is_and_an_always_choice_goes_back_unchanged(its):
    hook, row = ask(its, tool_name="Edit", tool_input=EDIT, permission_suggestions=[{"type": "new"}, RULE])
    shown = [each.get_text() for each in row.all(".exact-arguments dd")]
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


@pytest.mark.parametrize("is_plugin_first", [True, False])
def test_a_subagents_request_is_held_only_by_the_plugins_hook_and_outlasts_the_main_turn(its, is_plugin_first):
    asked = {"tool_name": "Bash", "tool_input": {"command": "rm -rf build"}, "agent_id": "helper"}
    if not is_plugin_first:
        assert decision(its.start("PermissionRequest", **asked)) == ""
    hook = its.start("PermissionRequest", "--surface", "plugin", **asked)
    until(lambda: its.row().all(".agent-request button[value=allow]"))
    if is_plugin_first:
        assert decision(its.start("PermissionRequest", **asked)) == ""
    its.hook("Stop")
    assert len(its.row().all(".agent-request")) == 1
    submit(its, its.row(), do="allow")
    assert decision(hook) == {"behavior": "allow"}


def test_requests_that_come_while_the_site_is_frozen_can_each_be_answered_once(its):
    site = psutil.Process(its.site.process.pid)
    site.suspend()
    try:
        hooks = [its.start("PermissionRequest", tool_name="Bash", tool_input={"command": each}) for each in "abc"]
        quiet(lambda: [each.poll() for each in hooks], 3.5)  # longer than any other hook waits
    finally:
        site.resume()
    until(lambda: len(its.row().all(".agent-request button[value=allow]")) == 3)
    for _ in hooks:
        row = its.row()
        row.soup = row.soup.select_one(".agent-request").wrap(row.soup.new_tag("div"))
        submit(its, row, do="allow")
    assert [decision(each) for each in hooks] == [{"behavior": "allow"}] * 3


def test_a_request_that_is_posted_again_is_the_same_one_and_stays_answered(its):
    content = json.dumps(its.payload("PermissionRequest", tool_name="Bash", tool_input={"command": "ls"}))
    query = {"agent": "claude", "surface": "terminal", "name": "one"}

    def post():
        return its.site.http.post("/agent/hook", params=query, content=content, headers=its.site.agent_headers())

    assert post().headers["x-rabisite-request"] == post().headers["x-rabisite-request"]
    finish(its, "ls")
    post()
    assert state(its) == "Working"


def test_a_hook_that_cannot_reach_the_site_ends_once_the_terminal_has_answered(tmp_path, monkeypatch):
    (tmp_path / "sessions").mkdir()
    statuses = iter(["waiting", "waiting", "busy"])
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    monkeypatch.setenv("CLAUDE_PID", "7")
    monkeypatch.setattr(processes, "agent_above", psutil.Process)
    pause = lambda _seconds: (tmp_path / "sessions" / "7.json").write_text(f'{{"status":"{next(statuses)}"}}')  # noqa: E731
    monkeypatch.setattr(waiting, "time", SimpleNamespace(sleep=pause))
    with pytest.raises(OSError, match="address"):
        waiting.to_raise(str(tmp_path), "/agent/hook?", b"{}")
    assert list(statuses) == []


def test_a_request_that_is_too_large_to_show_can_still_be_denied(its):
    hook, row = ask(its, "x" * 600_000)
    assert [each["value"] for each in row.all(".agent-request button[name=do]")] == ["deny"]
    submit(its, row, do="deny")
    assert decision(hook)["behavior"] == "deny"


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
    assert "Sign in as the owner" in page.text("#pane")
    assert hook.poll() is None


@pytest.mark.parametrize(("entry", "expected"), [("sdk-cli", "Working"), ("claude-vscode", "Blocked on you")])
def test_no_hook_waits_where_it_could_hold_someone_up(its, entry, expected):
    assert decision(its.start("PermissionRequest", entry=entry, tool_name="Bash", tool_input={"command": "ls"})) == ""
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
