"""Claude Code's usage limits and context, as its frames, its transcript and its hooks tell them."""

import asyncio
import json
import os
import threading
import time
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.claude import facts, hooks, limits, terminals
from rabisite.agents.claude.run_meter import Meter
from rabisite.agents.claude.run_turns import Turns
from rabisite.clients import failures
from rabisite.sessions.gauges import Limit, Window
from rabisite.sessions.local.session import LocalSession

RESET = datetime(2030, 1, 1, tzinfo=UTC)
REJECTED = {"status": "rejected", "resetsAt": RESET.timestamp(), "rateLimitType": "five_hour"}
REFUSALS = [
    (REJECTED, Limit(RESET)),
    (REJECTED | {"rateLimitType": "seven_day_opus"}, Limit(RESET, scope="opus")),
    (REJECTED | {"overageDisabledReason": "out_of_credits"}, Limit(RESET)),  # The window opens all the same.
    (REJECTED | {"rateLimitType": "overage"}, None),
    (REJECTED | {"resetsAt": None}, None),
    ({"status": "rejected"}, None),  # a plain 429
]


def failure(info=REJECTED):
    marks = {"isApiErrorMessage": True, "error": "rate_limit", "timestamp": datetime.now(UTC).isoformat()}
    return {"type": "assistant", "quotaLimits": info, "message": {"content": "You've hit your limit"}} | marks


def prompt(origin, **more):
    return {"type": "user", "origin": {"kind": origin}, "message": {"content": "Dig"}} | more


def notice(text):
    return {"type": "system", "subtype": "informational", "content": text}


def output(text):
    return {"type": "user", "message": {"content": f"<local-command-stdout>{text}</local-command-stdout>"}}


WAITS = notice("Usage limit reached · set to continue automatically at 3pm")
CONTINUES = [notice("Usage limit reset · Continuing automatically"), prompt("auto-continuation", isMeta=True)]
DONE = {"type": "assistant", "message": {"content": "Done.", "stop_reason": "end_turn"}}


@pytest.fixture
def write(tmp_path):
    def add(*records):
        with (tmp_path / "s.jsonl").open("a", encoding="utf-8") as file:
            file.writelines(json.dumps(each) + "\n" for each in records)
        return str(tmp_path / "s.jsonl")

    return add


def hook_of(path, **more):
    given = {"session_id": "s", "hook_event_name": "StopFailure", "error": "rate_limit", "transcript_path": path}
    return hooks.read(json.loads(failures.with_records(json.dumps(given | more).encode())), "").event


@pytest.mark.parametrize(("info", "limit"), REFUSALS)
def test_only_a_window_with_a_reset_ends_a_turn_as_limited(write, info, limit):
    turns, path = Turns(), write(prompt("human"), failure(info))
    turns.note({"type": "rate_limit_event", "rate_limit_info": info})
    turns.note({"type": "assistant", "error": "rate_limit"})
    turns.note({"type": "result", "is_error": True})
    ended, seen, hooked = turns.take_result(), facts.read(path).turn_end, hook_of(path)
    assert {ended.limit, seen.limit, hooked.limit} == {limit}
    assert {ended.ending, seen.kind, hooked.ending} == {"limited" if limit else "error"}


def test_another_failure_is_no_limit_while_credits_stand_in_for_a_full_window():
    turns = Turns()
    turns.note({"type": "rate_limit_event", "rate_limit_info": REJECTED})
    turns.note({"type": "assistant", "error": "server_error"})
    turns.note({"type": "result", "is_error": True})
    assert turns.take_result().ending == "error"


@pytest.mark.parametrize(
    ("later", "goes_on"),
    [
        ([], False),
        ([WAITS], True),
        ([WAITS, notice("Automatic continue cancelled · /rate-limit-options to wait again")], False),
        ([WAITS, notice("Usage limit has reset · enter to continue")], False),
        ([output("Claude Code will continue automatically at 3pm.")], True),
        ([WAITS, output("Automatic continue cancelled. Your session will wait for you instead")], False),
        ([WAITS, prompt("human"), failure()], False),
        ([WAITS, prompt("human"), WAITS, failure()], True),
        ([WAITS, prompt("plugin"), failure()], True),
        ([WAITS, *CONTINUES, failure()], True),
        ([WAITS, *CONTINUES, failure(), notice("Automatic continue stopped after repeated usage-limit hits")], False),
        ([WAITS, *CONTINUES, DONE, prompt("plugin"), failure()], False),
        ([prompt("plugin", message={"content": WAITS["content"]}), failure()], False),
    ],
)
def test_it_goes_on_by_itself_when_it_last_said_so(write, later, goes_on):
    path = write(prompt("human"), failure(), *later)
    assert facts.read(path).turn_end.limit.goes_on_by_itself is goes_on


def test_its_own_continuation_is_a_turn(write):
    assert facts.read(write(failure(), WAITS, *CONTINUES)).turn_end is None


@pytest.mark.parametrize(("opened_in", "goes_on"), [(-5, True), (5, False)])
def test_a_terminal_that_was_opened_since_does_not_wait(write, opened_in, goes_on):
    terminal = terminals.Terminal(os.getpid(), "s", (time.time() + opened_in) * 1000)
    seen = terminals.sight(LocalSession(session_id="s"), facts.read(write(failure(), WAITS)), [terminal])
    assert seen.facts.turn_end.limit.goes_on_by_itself is goes_on
    assert seen.facts.gauges.windows == (Window(300, 100, RESET),)


def test_the_hook_waits_for_the_transcript_of_its_own_turn(write):
    path = write(prompt("human", promptId="old"), failure({}))
    long = prompt("human", promptId="new", message={"content": "x" * 600_000})
    threading.Timer(0.05, write, [long, failure(), WAITS]).start()
    assert hook_of(path, prompt_id="new").limit == Limit(RESET, goes_on_by_itself=True)


def test_without_a_transcript_the_hook_still_reports_the_failure(tmp_path, monkeypatch):
    monkeypatch.setattr(failures, "_WRITING_SECONDS", 0.03)
    assert hook_of(str(tmp_path / "none.jsonl")).ending == "error"


KEYS = st.sampled_from(["status", "resetsAt", "rateLimitType", "utilization", "unifiedWindows", *limits.KINDS])
LEAVES = st.none() | st.floats() | st.integers() | st.sampled_from(["rejected", *limits.KINDS])


@given(st.recursive(LEAVES, lambda inner: st.dictionaries(KEYS, inner) | st.lists(inner), max_leaves=8), st.booleans())
def test_any_report_gives_sound_windows(info, is_rejected):
    if is_rejected and isinstance(info, dict):
        info = REJECTED | info
    windows = limits.windows_in(info)
    assert len({(each.minutes, each.scope) for each in windows}) == len(windows)
    assert all(each.used_percent is None or each.used_percent >= 0 for each in windows)
    if limit := limits.limit_in(info):
        assert (100, limit.until) in [(each.used_percent, each.resets_at) for each in windows]


async def test_the_contexts_fill_follows_a_compaction_and_a_change_of_model():
    fills, sizes = [], {"large": {"contextWindow": 1000}}

    async def call(subtype, **_fields):
        return {"get_usage": {"session": {"model_usage": sizes}}, "get_context_usage": {"totalTokens": 50}}[subtype]

    async def report(gauges):
        fills.append(gauges.context_percent)

    async def play(*frames):
        fills.clear()
        for frame in frames:
            await meter.note(frame)
            await asyncio.sleep(0)
        return fills

    meter = Meter(call, report)
    reply = {"type": "assistant", "message": {"usage": {"input_tokens": 20, "cache_read_input_tokens": 80}}}
    assert await play({"subtype": "init", "model": "large"}, reply) == [10]
    assert await play({"type": "assistant", "message": {"usage": {"input_tokens": 0}}}) == []
    assert await play({"subtype": "compact_boundary"}) == [5]
    assert await play({"subtype": "init", "model": "small"}, reply) == []  # Its size is not known yet.
    assert await play({"type": "result", "modelUsage": {"small": {"contextWindow": 200}}}) == [50]
