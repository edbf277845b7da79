"""Each agent's own shape of a request, from its wire to the card."""

import json
from datetime import timedelta

import pytest
from django.core.exceptions import ValidationError
from django.http import QueryDict
from django.utils import timezone

from rabisite.agents.acp import permissions as acp
from rabisite.agents.claude import permissions as claude
from rabisite.agents.codex import hooks as codex_hooks
from rabisite.agents.codex import requests as codex
from rabisite.agents.dsh import requests as dsh
from rabisite.agents.opencode import permissions as opencode
from rabisite.pages import answer_forms
from tests.support.asking import Card

pytestmark = pytest.mark.django_db

CHANGED = ["1 one", "2-two", "2+2"]
DIFF = "@@ -2 +2 @@\n-two\n+2\n"
PATCH = "*** Begin Patch\n*** Update File: a\n@@ one\n-two\n+2\n*** End Patch"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "a").write_bytes(b"one\ntwo\nthree\n")
    (tmp_path / "b").write_bytes(b"precious\n")
    return tmp_path


def of_codex_hook(patch):
    given = {"session_id": "s", "hook_event_name": "PermissionRequest", "tool_name": "apply_patch"}
    return codex_hooks.read(given | {"tool_input": {"command": patch}}, "terminal").event.ask


def of_codex_server(*changes):
    return codex.ask_of({"id": 1, "method": codex.EDIT, "params": {"itemId": "i"}}, {"i": list(changes)})


def of_opencode(given, **metadata):
    return opencode.ask_of(opencode.Request("p", permission="edit", metadata=metadata, input=given))


def of_dsh(tool, **given):
    return dsh.ask_of(dsh.BridgeRequest("r", tool, json.dumps(given)))


def of_acp(call, *kinds):
    return acp.ask_of(call, [{"kind": each, "optionId": each, "name": "All"} for each in ("allow_once", *kinds)])


def replacing(old, new):
    return {"old_string": old, "new_string": new}


@pytest.mark.parametrize(
    "ask",
    [
        claude.ask_of("Edit", {"file_path": "a", "replace_all": False} | replacing("two", "2")),
        claude.ask_of("MultiEdit", {"file_path": "a", "edits": [replacing("two", "II"), replacing("II", "2")]}),
        claude.ask_of("Write", {"file_path": "a", "content": "one\n2\nthree\n"}),
        of_codex_hook(PATCH),
        of_codex_server({"path": "a", "kind": {"type": "update"}, "diff": DIFF}),
        of_opencode({"filePath": "a", "oldString": "two", "newString": "2"}, filepath="a", diff=DIFF),
        of_opencode({"filePath": "a", "content": "one\n2\nthree\n"}, filepath="a", diff=DIFF),
        of_opencode({"patchText": PATCH}, filepath="a", diff=DIFF, files=[{"filePath": "a", "patch": DIFF}]),
        of_opencode(None, filepath="a", diff=f"Index: a\n=====\n--- a\n+++ a\n{DIFF}"),
        of_dsh("edit", file_path="a", **replacing("two", "2")),
        of_dsh("str_replace_editor", command="str_replace", path="a", old_str="two", new_str="2"),
        of_acp({"content": [{"type": "diff", "path": "a", "oldText": "two", "newText": "2"}]}),
    ],
)
def test_the_same_edit_looks_the_same_from_every_agent(folder, ask):
    card = Card(ask, folder)
    assert card.rows == CHANGED
    assert (card.caveat, card.in_view) == ("", [])


def test_claude_code_joins_two_lines_when_it_deletes_the_end_of_one(folder):
    card = Card(claude.ask_of("Edit", {"file_path": "a"} | replacing("ne", "")), folder)
    assert card.rows == ["1-one", "2-two", "1+otwo"]


def test_a_notebooks_cell_is_compared_with_its_source(folder):
    (folder / "n").write_text(json.dumps({"cells": [{"id": "c", "source": ["x\n", "y"]}]}), encoding="utf-8")
    given = {"notebook_path": "n", "new_source": "x\nz", "cell_id": "c"}
    assert Card(claude.ask_of("NotebookEdit", given), folder).rows == [" x", "-y", "+z"]
    card = Card(claude.ask_of("NotebookEdit", given | {"edit_mode": "delete"}), folder)
    assert (card.rows, card.in_view) == (["-x", "-y"], ["cell_id", "edit_mode"])


def test_dsh_inserts_after_a_line(folder):
    ask = of_dsh("str_replace_editor", command="insert", path="a", insert_line=1, new_str="new")
    assert Card(ask, folder).rows == ["1 one", "2+new", "3 two"]


@pytest.mark.parametrize(
    "ask",
    [
        of_codex_hook(PATCH.replace("@@", "*** Move to: b\n@@").replace("*** End", "*** Add File: c\n+new\n*** End")),
        of_codex_server(
            {"path": "a", "kind": {"type": "update", "move_path": "b"}, "diff": f"{DIFF}\n\nMoved to: b"},
            {"path": "c", "kind": {"type": "add"}, "diff": "new\n"},
        ),
    ],
)
def test_a_move_shows_the_file_that_it_destroys(folder, ask):
    card = Card(ask, folder)
    assert card.words(".file-title") == ["Move a → b +1 −1", "Delete b −1", "Create c +1"]
    assert card.rows == [*CHANGED, "1-precious", "1+new"]


@pytest.mark.parametrize("line", ["stray", " *** Delete File: b", "*** Environment ID: other"])
def test_a_patch_with_a_line_that_is_not_understood_is_shown_as_it_is(folder, line):
    card = Card(of_codex_hook(PATCH.replace("+2", f"+2\n{line}")), folder)
    assert (card.rows, card.in_view) == ([], ["command"])


def test_where_opencode_has_matched_loosely_its_own_diff_is_drawn(folder):
    card = Card(of_opencode({"filePath": "a", "oldString": " two", "newString": "2"}, diff=DIFF), folder)
    assert card.rows == ["2-two", "2+2"]
    assert "the agent's own diff" in card.caveat


def test_opencode_would_undo_what_was_changed_after_it_asked(folder):
    ask = of_opencode({"filePath": "a", "oldString": "two", "newString": "2"})
    now, minute = timezone.now(), timedelta(minutes=1)
    assert "Allowing undoes that change" in Card(ask, folder, now - minute).words(".note")[0]
    assert Card(ask, folder, now + minute).words(".note") == []


def test_claude_codes_reason_and_all_its_suggestions_are_shown():
    suggested = [{"type": "setMode", "mode": "auto"}, {"type": "removeDirectories", "directories": ["/a"]}]
    ask = claude.ask_of("Bash", {"command": "a"}, [each | {"destination": "session"} for each in suggested])
    card = Card(claude.with_reason(ask, {"decision_reason": "It is outside.", "blocked_path": "/b"}))
    assert (card.texts(".reason"), card.in_view) == (["It is outside."], ["blocked_path"])
    assert card.texts(".always code") == ["auto", json.dumps(suggested[1])]
    assert [each["data-shortcut"] for each in card.soup.select(".buttons button")] == ["a 1", "d", "2", "3"]


def test_codexs_ways_to_refuse_go_back_as_they_came():
    never = {"applyNetworkPolicyAmendment": {"network_policy_amendment": {"action": "deny", "host": "a.example"}}}
    always = {"acceptWithExecpolicyAmendment": {"execpolicy_amendment": ["/bin/bash", "-lc", "a > b"]}}
    params = {"command": "a", "availableDecisions": ["accept", always, never, "cancel"]}
    request = {"id": 1, "method": codex.COMMAND, "params": params}
    ask = codex.ask_of(request, {})
    assert Card(ask).words(".always") == [
        "Always allow a > b everywhere",
        "Always deny a.example everywhere",
        "Deny, and stop the turn",
    ]
    for place, decision in ((1, never), (2, "cancel")):
        answer = answer_forms.answer(ask, QueryDict(f"do=always:{place}"))
        assert answer.verdict == "deny"
        assert codex.result_for(request, ask, answer) == {"decision": decision}
    with pytest.raises(ValidationError, match="reads no note"):
        answer_forms.answer(ask, QueryDict("do=always:2&text=No"))


def test_every_option_of_the_protocol_is_offered():
    call = {"kind": "execute", "title": "`ls`", "rawInput": {"command": "ls"}}
    call["content"] = [{"type": "content", "content": {"type": "text", "text": "To look"}}]
    card = Card(of_acp(call, "allow_always", "reject_once", "reject_always", "allow_once"))
    assert card.words(".always") == ["Always allow All", "Always deny All", "Allow All"]
    assert card.texts(".reason") == ["To look"]
