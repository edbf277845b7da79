"""Reading Claude Code's and Codex's transcripts."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.host.errors import HostError
from rabisite.host.hooks import transcript_file, transcript_lines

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
    return str(folder / "t.jsonl")


def test_it_keeps_what_was_said_and_skips_the_rest(tmp_path):
    path = written(
        tmp_path,
        claude("user", "So far.", isCompactSummary=True),
        codex("user", "<environment_context>x</environment_context>"),
        codex("developer", "Context."),
        codex("user", "<b>Fix</b> it."),
        claude("user", [{"type": "tool_result", "content": "Output"}]),
        claude("user", "<command-name>/clear</command-name>"),
        claude("assistant", "A subagent.", isSidechain=True),
        {"type": "something-new"},
        claude("assistant", [{"type": "thinking", "thinking": "Hm"}, {"type": "tool_use", "name": "Bash"}]),
        codex("user", '<hook_prompt hook_run_id="1">[消息源]\nA &lt; B</hook_prompt>'),
        end='{"type": "user", "message": {"content": "Cut of',
    )
    found = transcript_file.excerpt(path, 80, 1000)
    said = [("user", "<b>Fix</b> it."), ("assistant", ["Bash"]), ("user", "[消息源]\nA < B")]
    assert [(each.role, each.text or each.tool_names) for each in found.messages] == said
    assert (found.summary, found.typed) == ("So far.", ("<b>Fix</b> it.",))


@given(st.lists(st.integers(0, 200_000), max_size=8), st.integers(1, 4))
def test_pages_together_hold_every_message_once(tmp_path, lengths, size):
    path = written(tmp_path, *(claude("user", f"{number} {'x' * length}") for number, length in enumerate(lengths)))
    pages = [transcript_file.page(path, None, size, 1)]
    while pages[0].earlier:
        pages.insert(0, transcript_file.page(path, pages[0].earlier, size, 1))
    assert [each.text for page in pages for each in page.entries] == [str(each) for each in range(len(lengths))]


@given(VALUES)
def test_any_record_is_text_or_nothing(record):
    assert isinstance((transcript_lines.said_in(record) or {}).get("text", ""), str)


def test_only_a_transcript_is_opened(tmp_path):
    (tmp_path / "folder.jsonl").mkdir()
    (tmp_path / "key.pem").write_text("secret", encoding="utf-8")
    for name in ("missing.jsonl", "folder.jsonl", "key.pem", "\0.jsonl"):
        with pytest.raises(HostError, match="cannot be read"):
            transcript_file.excerpt(str(tmp_path / name), 1, 1000)
