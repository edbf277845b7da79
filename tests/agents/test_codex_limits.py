"""Codex's usage windows, limits and context, as its transcript and its server give them."""

import asyncio
import json
from datetime import UTC, datetime, timedelta
from unittest import mock

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rabisite.agents.codex import facts
from rabisite.agents.codex.allowance import Allowance
from rabisite.agents.codex.client import CodexClient
from rabisite.agents.codex.transcripts import TRANSCRIPTS
from rabisite.sessions.gauges import LIMITED, Limit, Window
from rabisite.sessions.local.session import LocalSession

NOW = datetime.now(UTC).replace(microsecond=0)
SOON, LATER = NOW + timedelta(hours=1), NOW + timedelta(days=3)
WITH_A_TIME = "You’ve hit your usage limit. Try again at 3:00 PM."
BEGAN = {"type": "task_started"}


def count(five_hours=None, week=None, **limits):
    """The week is in the first slot, as some plans have it."""
    for slot, percent, minutes, reset in [("primary", week, 10_080, LATER), ("secondary", five_hours, 300, SOON)]:
        if percent is not None:
            limits[slot] = {"used_percent": percent, "window_minutes": minutes, "resets_at": reset.timestamp()}
    info = {"last_token_usage": {"total_tokens": 500}, "model_context_window": 2000}
    return {"type": "token_count", "info": info, "rate_limits": limits}


def failure(message=WITH_A_TIME, code="usage_limit_exceeded"):
    return {"type": "task_complete", "error": {"message": message, "codex_error_info": code}}


def facts_of(tmp_path, *payloads):
    file = tmp_path / "rollout.jsonl"
    rows = [{"timestamp": NOW.isoformat(), "type": "event_msg", "payload": each} for each in (BEGAN, *payloads)]
    file.write_text("".join(json.dumps(each) + "\n" for each in rows), encoding="utf-8")
    return facts.read(str(file))


def test_the_windows_stand_when_the_last_count_lacks_them(tmp_path):
    gauges = facts_of(tmp_path, count(10, 7), count(42, 7), count()).gauges
    assert set(gauges.windows) == {Window(300, 42, SOON), Window(10_080, 7, LATER)}
    assert gauges.context_percent == 25


@pytest.mark.parametrize(
    ("payloads", "limit"),
    [
        ([count(100, 7), failure()], Limit(SOON)),
        ([count(100, 100), failure("In other words.")], Limit(LATER)),
        ([count(99, 92), BEGAN, count(), failure()], Limit(SOON)),
        ([count(100, limit_id="codex_x", limit_name="GPT-X"), failure()], Limit(SOON, scope="gpt-x")),
    ],
)
def test_a_full_window_ends_a_turn_as_limited(tmp_path, payloads, limit):
    end = facts_of(tmp_path, *payloads).turn_end
    assert end.kind == LIMITED
    assert end.limit == limit


@pytest.mark.parametrize(
    "payloads",
    [
        [count(100, 7), failure("429 Too Many Requests", "response_too_many_failed_attempts")],
        [count(100, 7), BEGAN, failure("Quota exceeded. Check your plan and billing details.")],
        [count(100, 7, rate_limit_reached_type="workspace_owner_credits_depleted"), failure()],
        [count(99, 7), failure("You’ve hit your usage limit. Try again later.")],
        [count(42, 7), failure()],
    ],
    ids=["plain 429", "quota", "credits", "no reset", "no full window"],
)
def test_any_other_refusal_is_an_error(tmp_path, payloads):
    assert facts_of(tmp_path, *payloads).turn_end.kind == "error"


def test_the_conversation_calls_a_limit_no_failure():
    assert TRANSCRIPTS.said_in({"type": "event_msg", "payload": failure()})["ending"] == LIMITED
    assert TRANSCRIPTS.said_in({"type": "event_msg", "payload": failure("Quota exceeded.")})["ending"] == "error"


async def test_a_run_reports_its_windows_and_its_limit():
    run = CodexClient(LocalSession("s"), mock.AsyncMock())
    run.process = mock.Mock(exited=asyncio.Event())
    window = {"usedPercent": 100, "windowDurationMins": 300, "resetsAt": SOON.timestamp()}
    error = {"message": WITH_A_TIME, "codexErrorInfo": "usageLimitExceeded"}
    await run.on_notice("turn/started", {"threadId": "s", "turn": {"id": "t"}})
    await run.on_notice("account/rateLimits/updated", {"rateLimits": {"limitId": "codex", "primary": window}})
    await run.on_notice("turn/completed", {"threadId": "s", "turn": {"id": "t", "status": "failed", "error": error}})
    assert (await run.result()).limit == Limit(SOON)
    assert run.listener.note_gauges.call_args.args[0].windows == (Window(300, 100, SOON),)


ANYTHING = st.none() | st.integers() | st.floats() | st.sampled_from(["", "1", 100, SOON.timestamp()])
SLOT = st.fixed_dictionaries(dict.fromkeys(["used_percent", "window_minutes", "resets_at"], ANYTHING))


@given(st.lists(st.dictionaries(st.sampled_from(["primary", "secondary", "limit_id"]), SLOT | ANYTHING), max_size=3))
def test_no_report_gives_a_limit_that_is_already_over(reports):
    allowance = Allowance()
    for each in reports:
        allowance.note_limits(each, NOW)
    limit = allowance.limit("usageLimitExceeded", WITH_A_TIME, NOW)
    assert limit is None or limit.until > NOW
