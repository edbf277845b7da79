"""Reading Claude Code's and Codex's transcripts."""

import json

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.claude.transcripts import TRANSCRIPTS as CLAUDE
from rabisite.agents.codex.transcripts import TRANSCRIPTS as CODEX
from rabisite.sessions import folding
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.session import LocalSession

KEYS = st.sampled_from(["type", "message", "content", "payload", "role", "text", "name", "isMeta"])
WORDS = st.sampled_from(["user", "assistant", "response_item", "message", "text", "compacted", True, 1, None])
VALUES = st.recursive(WORDS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner))


def claude(role, content, **more):
    return {"type": role, "message": {"content": content}} | more


def codex(role, text):
    return {
        "type": "response_item",
        "payload": {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]},
    }


def written(folder, *lines, end=""):
    (folder / "t.jsonl").write_text("".join(f"{json.dumps(each)}\r\n" for each in lines) + end, encoding="utf-8")
    return LocalSession(transcript=str(folder / "t.jsonl"))


def test_it_keeps_what_was_said_to_claude_code_and_skips_the_rest(tmp_path):
    session = written(
        tmp_path,
        claude("user", "So far.", isCompactSummary=True),
        claude("user", "<b>Fix</b> it."),
        claude("user", [{"type": "tool_result", "content": "Output"}]),
        claude("user", "<command-name>/clear</command-name>"),
        claude("assistant", "A subagent.", isSidechain=True),
        {"type": "something-new"},
        claude("assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "name": "Bash"}]),
        end='{"type": "user", "message": {"content": "Cut of',
    )
    found = CLAUDE.excerpt(session, 80, 1000)
    assert [each.text or each.tool_names for each in found.messages] == ["<b>Fix</b> it.", ["Bash"]]
    assert found.summary == "So far."


def test_it_keeps_what_was_said_to_codex_and_skips_the_rest(tmp_path):
    session = written(
        tmp_path,
        codex("user", "<environment_context>x</environment_context>"),
        codex("developer", "Context."),
        codex("user", "<b>Fix</b> it."),
        codex("user", "# Context from my IDE setup:\n\n- a.py\n\n## My request for Codex:\nAnd this."),
        codex("user", '<hook_prompt hook_run_id="1">[消息源]\nA &lt; B</hook_prompt>'),
    )
    found = CODEX.excerpt(session, 80, 1000)
    assert [each.text for each in found.messages] == ["<b>Fix</b> it.", "And this.", "[消息源]\nA < B"]
    assert found.typed == ("<b>Fix</b> it.", "And this.")


@given(st.lists(st.integers(0, 200_000), max_size=8), st.integers(1, 4))
def test_pages_together_hold_every_message_once(tmp_path, lengths, size):
    session = written(tmp_path, *(claude("user", f"{number} {'x' * length}") for number, length in enumerate(lengths)))
    pages = [CLAUDE.page(session, None, size, 1)]
    while pages[0].earlier:
        pages.insert(0, CLAUDE.page(session, pages[0].earlier, size, 1))
    assert [each.text for page in pages for each in page.entries] == [str(each) for each in range(len(lengths))]


@given(VALUES.filter(lambda value: isinstance(value, dict)), st.sampled_from([CLAUDE, CODEX]))
def test_any_record_is_text_or_nothing(record, reader):
    assert isinstance((reader.said_in(record) or {}).get("text", ""), str)


def test_only_a_transcript_is_opened(tmp_path):
    (tmp_path / "folder.jsonl").mkdir()
    (tmp_path / "key.pem").write_text("secret", encoding="utf-8")
    for name in ("missing.jsonl", "folder.jsonl", "key.pem", "\0.jsonl"):
        with pytest.raises(AgentError, match="cannot be read"):
            CLAUDE.excerpt(LocalSession(transcript=str(tmp_path / name)), 1, 1000)


def said(session, reader=CLAUDE):
    entries = folding.fold(reader.page(session, None, 30, 1000).entries, "")
    return [each.text or [call.subject for call in each.calls] for each in entries]


def call(number, command):
    return {"type": "tool_use", "id": f"t{number}", "name": "Bash", "input": {"command": command}}


def result(number, **more):
    return [{"type": "tool_result", "tool_use_id": f"t{number}", "content": "Output"} | more]


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        ('<div class="price">3</div> is wrong', '<div class="price">3</div> is wrong'),
        ("<error_log>boom</error_log>", "<error_log>boom</error_log>"),
        ("<system-reminders> are odd", "<system-reminders> are odd"),
        ("<ide_opened_file>a.py</ide_opened_file>\nFix it", "Fix it"),
        ("<command-name>/triage</command-name>\n<command-args>the\npage</command-args>", "/triage the\npage"),
        ("<command-message>review</command-message>\n<command-name>/review</command-name>", "/review"),
        ("<bash-input>ls</bash-input>", "! ls"),
    ],
)
def test_a_prompt_is_shown_as_it_was_typed(tmp_path, stored, shown):
    assert said(written(tmp_path, claude("user", stored))) == [shown]


def test_a_run_of_calls_is_one_entry_and_does_not_push_the_request_out(tmp_path):
    rows = [claude("user", "The request")]
    for number in range(32):
        rows += [
            claude("assistant", [call(number, f"ls {number}")]),
            claude("user", result(number, is_error=number == 3)),
        ]
    session = written(tmp_path, *rows[:-1])
    request, run = folding.fold(CLAUDE.page(session, None, 1, 1000).entries, "")
    assert request.text == "The request"
    assert (len(run.calls), run.failed_calls) == (32, 1)
    assert run.calls[-1].result is None
    assert CLAUDE.excerpt(session, 1, 1000).messages[0].text == "The request"


@given(st.lists(st.integers(0, 3), max_size=10), st.integers(1, 4))
def test_rewound_turns_are_on_no_page_and_parallel_calls_stay(tmp_path, rewinds, size):
    rows, standing = [], []
    for turn, back in enumerate(rewinds):
        del standing[max(0, len(standing) - back) :]
        parent = f"reply {standing[-1]}" if standing else None
        rows += [
            claude("user", f"ask {turn}", uuid=f"ask {turn}", parentUuid=parent),
            {"type": "last-prompt"},
            claude("assistant", [call(1, "a")], uuid=f"a {turn}", parentUuid=f"ask {turn}"),
            claude("assistant", [call(2, "b")], uuid=f"b {turn}", parentUuid=f"a {turn}"),
            claude("user", result(2), uuid=f"end b {turn}", parentUuid=f"b {turn}"),
            claude("user", result(1), uuid=f"end a {turn}", parentUuid=f"a {turn}"),
            claude("assistant", f"reply {turn}", uuid=f"reply {turn}", parentUuid=f"end a {turn}"),
        ]
        standing.append(turn)
    session = written(tmp_path, *rows)
    pages = [CLAUDE.page(session, None, size, 100)]
    while pages[0].earlier:
        pages.insert(0, CLAUDE.page(session, pages[0].earlier, size, 100))
    found = [each.text or each.calls[0].result.output for page in pages for each in page.entries]
    assert found == [text for turn in standing for text in (f"ask {turn}", "Output", "Output", f"reply {turn}")]


def test_an_older_codexs_rollback_takes_its_turns_away(tmp_path):
    def event(kind, **more):
        return {"type": "event_msg", "payload": {"type": kind} | more}

    turns = [[event("task_started"), codex("user", text)] for text in ("kept", "wrong", "right")]
    session = written(tmp_path, *turns[0], *turns[1], event("thread_rolled_back", num_turns=1), *turns[2])
    assert said(session, CODEX) == ["kept", "right"]


def test_a_rollout_is_followed_into_the_archive_and_read_compressed(tmp_path):
    name = f"rollout-2026-{'a' * 36}.jsonl"
    (tmp_path / "archived_sessions").mkdir()
    packed = zstandard.compress(json.dumps(codex("user", "Still here")).encode() + b"\n")
    (tmp_path / "archived_sessions" / f"{name}.zst").write_bytes(packed)
    assert said(LocalSession(transcript=str(tmp_path / "sessions/2026/12/01" / name)), CODEX) == ["Still here"]
