"""Counting each reply once, and pricing it."""

import json
import sys
from datetime import UTC, datetime

import genai_prices
import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.claude import tokens
from rabisite.clients.usage import from_the_site
from rabisite.sessions.local.replies import UsedTokens
from rabisite.sessions.local.scanning import FileToRead
from rabisite.sessions.usage import prices
from rabisite.sessions.usage.totals import Total
from tests.support import databases
from tests.support.commands import call_command, run_command

AT = "2026-12-01T12:00:00Z"
FIRST, SECOND = "a" * 36, "b" * 36
MODELS = ["claude-sonnet-4-5-20250929", "claude-opus-4-1", "gpt-5", "deepseek-chat", "gemini-2.5-pro"]


def claude(reply_id, output, model="claude-sonnet-4-5", **more):
    usage = {"input_tokens": 10, "output_tokens": output, "cache_read_input_tokens": 100}
    message = {"id": reply_id, "model": model, "usage": usage}
    return {"type": "assistant", "timestamp": AT, "cwd": "/orchard", "message": message} | more


def codex(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def running_total(replies):
    counts = {"input_tokens": 110 * replies, "cached_input_tokens": 100 * replies, "output_tokens": 7 * replies}
    return codex("event_msg", type="token_count", info={"total_token_usage": counts})


def append(file, *rows, end=""):
    file.parent.mkdir(parents=True, exist_ok=True)
    with file.open("a", encoding="utf-8") as opened:
        opened.write("".join(json.dumps(each) + "\n" for each in rows) + end)


@pytest.fixture
def usage(data, tmp_path, monkeypatch):
    """`rabisite usage`, with both agents installed in the test's folder."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "codex"))
    monkeypatch.setenv("TZ", "Pacific/Auckland")
    for agent in ("claude", "codex"):
        (tmp_path / agent).mkdir()
        call_command(data, "install-agent", agent).check_returncode()

    def run(*flags):
        done = run_command(data, "usage", "--json", *flags)
        assert done.stderr == ""
        return {each.pop("id"): each for each in json.loads(done.stdout)}

    return run


def outputs(found):
    return {key: each["outputTokens"] for key, each in found.items()}


def test_claudes_replies_count_once_through_blocks_forks_subagents_and_later_readings(usage, data, tmp_path):
    folder = tmp_path / "claude/projects/orchard"
    append(folder / "main.jsonl", claude("one", 1), claude("one", 50), claude("two", 1), {"usage": "else"})
    append(folder / "main/subagents/agent-1.jsonl", claude("helper", 7, isSidechain=True))
    append(folder / "fork.jsonl", claude("one", 0), claude("own", 3), end=json.dumps(claude("half", 4))[:-9])
    assert outputs(usage()) == {"main": 58, "fork": 3}
    append(folder / "main.jsonl", claude("two", 20))
    append(folder / "fork.jsonl", end=json.dumps(claude("half", 4))[-9:] + "\n")
    append(folder / "odd.jsonl", claude("unknown", 5, model="home-made", cut="half of an emoji \ud83d"))
    append(folder / "odd.jsonl", claude("ancient", 9, timestamp="0001-01-01T00:00:00Z"), claude("negative", -9))
    if sys.platform == "linux":  # Other systems have no such names.
        append(folder / "not UTF-8 \udcff.jsonl", {})
    found = usage()
    tokens = {"inputTokens": 30, "outputTokens": 77, "cacheReadTokens": 300, "cacheWriteTokens": 0}
    assert found["main"] == tokens | {"costUsd": pytest.approx((30 * 3 + 77 * 15 + 300 * 0.3) / 1e6)}
    assert found["fork"]["outputTokens"] == 7
    assert found["odd"]["costUsd"] is None
    (folder / "main.jsonl").unlink()
    assert outputs(usage("--by", "Repository")) == {"/orchard": 89}
    if sys.platform != "win32":  # Windows takes no zone's name from TZ.
        assert outputs(usage("--by", "day")) == {"2026-12-02": 89}
    lines = run_command(data, "usage").stdout.splitlines()
    assert lines[-2].endswith("no price")
    assert "over $" in lines[-1]


def test_an_older_codexs_running_totals_count_once_through_forks_and_archiving(usage, tmp_path):
    first, second = (tmp_path / f"codex/sessions/2026/12/01/rollout-1-{each}.jsonl" for each in (FIRST, SECOND))
    start = [codex("session_meta", id=FIRST), codex("turn_context", model="gpt-5"), running_total(1), running_total(1)]
    append(first, *start)
    assert outputs(usage()) == {FIRST: 7}
    append(first, running_total(2))
    append(second, codex("session_meta", id=SECOND, forked_from_id=FIRST), *start, running_total(2), running_total(5))
    before = usage()
    assert outputs(before) == {FIRST: 14, SECOND: 21}
    assert before[FIRST]["inputTokens"] == 20
    archived = tmp_path / "codex/archived_sessions" / f"{first.name}.zst"
    archived.parent.mkdir()
    append(first, running_total(3))
    archived.write_bytes(zstandard.compress(first.read_bytes()))
    first.unlink()
    assert outputs(usage()) == {FIRST: 21, SECOND: 21}


def test_a_long_history_is_read_in_other_processes_with_the_same_result(usage, data, tmp_path):
    for number in range(7):
        append(
            tmp_path / f"claude/projects/p/{number}.jsonl", {"output": "x" * 10**7}, claude(f"m{number}", number + 1)
        )
    assert outputs(usage()) == {str(number): number + 1 for number in range(7)}
    assert databases.sql(data, "SELECT COUNT(*) FROM host_bookmark WHERE position > 10000000") == [(7,)]


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 300_000)), max_size=6), st.floats(0, 1))
def test_reading_in_two_parts_finds_what_one_reading_does(tmp_path, rows, share):
    content = "".join(json.dumps(claude(f"m{key}", size, pad="x" * size)) + "\r\n" for key, size in rows).encode()
    file, found, position, state = tmp_path / "s.jsonl", {}, 0, ""
    for end in (int(len(content) * share), len(content)):
        file.write_bytes(content[:end])
        read = tokens.read(FileToRead(str(file), "", 0, position, state))
        found |= {each.key: each.output for each in read.replies}
        position, state = read.position, read.state
    assert sorted(found.values()) == sorted(dict(rows).values())


@given(st.sampled_from(MODELS), st.integers(0, 23), *[st.sampled_from([0, 1, 999, 100_000, 200_000])] * 5)
def test_a_reply_costs_what_the_library_says(model, hour, fresh, output, read, short, long):
    at = datetime(2026, 12, 1, hour, 40, tzinfo=UTC)
    written = short + long
    used = UsedTokens(1, "s", int(at.timestamp() * 1000), model, False, fresh, output, read, written, long)
    kinds = {"cache_read_tokens": read, "cache_write_tokens": written, "cache_write_1h_tokens": long}
    theirs = genai_prices.Usage(input_tokens=fresh + read + written, output_tokens=output, **kinds)
    wanted = genai_prices.calc_price(theirs, model, genai_request_timestamp=at).total_price
    assert prices.cost_of(used) == pytest.approx(float(wanted))


@pytest.mark.parametrize(
    ("total", "words"),
    [
        (Total(output=5, unpriced=5), ""),
        (Total(output=5, known_cost=1e-9), "$0.0001"),
        (Total(output=5, known_cost=1234.5), "$1,234.50"),
        (Total(output=9, known_cost=2, unpriced=5), "≥ $2.00"),
    ],
)
def test_money_is_never_shown_as_zero_or_as_whole_when_it_is_not(total, words):
    assert total.money == words


@pytest.mark.served
def test_a_running_site_answers_the_command_and_only_for_its_own_machine(usage, data, tmp_path, start_site):
    site = start_site()
    append(tmp_path / "claude/projects/p/s.jsonl", claude("one", 5))
    assert json.loads(from_the_site(["--json", "--data-dir", str(data)]))[0]["outputTokens"] == 5
    for odd in (["--by", "week"], ["--help"], ["--by"]):
        assert from_the_site([*odd, "--data-dir", str(data)]) is None
    elsewhere = {"Authorization": f"Bearer {site.new_token('laptop', 'agent')}"}
    assert site.http.post("/agent/usage", json={}, headers=elsewhere).status_code == 403
    site.stop()
    assert from_the_site(["--data-dir", str(data)]) is None
