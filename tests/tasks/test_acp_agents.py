"""The ACP agents that need no line in Settings, and the tokens of any."""

import json
import os
import sys
from pathlib import Path

import pytest

from rabisite.agents.acp import tokens
from rabisite.agents.acp.agent import Acp
from rabisite.agents.acp.meter import Meter
from rabisite.sessions.local.scanning import FileToRead
from rabisite.sessions.local.session import LocalSession
from tests.support.commands import call_command
from tests.support.tasks import TaskDesk
from tests.support.waiting import until

USAGE = {"inputTokens": 2100, "outputTokens": 40, "cachedReadTokens": 2000, "thoughtTokens": 7, "totalTokens": 2140}
QWEN_MODEL = {"configOptions": [{"category": "model", "currentValue": "$runtime|openai|gpt-5(openai)"}]}


@pytest.fixture
def copilot(agent, tmp_path, monkeypatch):
    """The stand-in, on PATH under that name."""
    folder = tmp_path / "bin"
    folder.mkdir()
    program, text = folder / "copilot", f'#!/bin/sh\nexec {agent.command("counting")} "$@"\n'
    if sys.platform == "win32":
        program, text = folder / "copilot.cmd", f"@{agent.command('counting')} %*\n"
    program.write_text(text, encoding="utf-8")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return program


@pytest.fixture
def meter(tmp_path):
    return Meter(LocalSession(transcript=str(tmp_path / "session.jsonl")))


@pytest.fixture
def counted(tmp_path):
    file = tmp_path / "session.jsonl"
    file.touch()

    def read():
        replies = tokens.read(FileToRead(str(file), "", 0)).replies
        return [(each.model, each.input, each.output, each.cache_read) for each in replies]

    return read


def quota_of(*models):
    return {"quota": {"model_usage": [{"model": each} for each in models]}}


def choices(site):
    return site.page("/task/new/", as_owner=True).texts("#task-agent option")


def test_it_offers_one_on_the_path_asks_for_trust_and_keeps_its_name(copilot, start_site, agent, checkout, monkeypatch):
    desk = TaskDesk(start_site(), checkout.path)
    assert choices(desk.site) == ["Copilot CLI"]
    assert "Copilot CLI does not trust" in desk.post("Dig").text
    assert not agent.notes("pid")
    task = desk.new("Dig", agent="copilot", trust=str(checkout.path))
    [heard] = until(lambda: agent.heard("Dig"))
    servers = json.loads(Path(heard["flags"][-1].removeprefix("--additional-mcp-config=@")).read_bytes())
    [variable] = servers["mcpServers"]["rabisite"]["env"].values()
    assert variable.strip("${}") in heard["variables"]
    monkeypatch.setenv("PATH", os.environ["PATH"].partition(os.pathsep)[2])
    assert choices(desk.site) == []
    assert desk.conversation(task["sessionId"]).text(".about > :first-child") == "Copilot CLI"


def test_it_resumes_a_session_after_a_line_has_replaced_its_agent_and_counts_each_turn_once(
    copilot, start_site, data, agent, checkout
):
    def spent():
        rows = json.loads(call_command(data, "usage", "--json").stdout)
        return [row for row in rows if row["outputTokens"] >= 80]

    desk = TaskDesk(start_site(), checkout.path)
    session_id = desk.new("Dig", trust=str(checkout.path))["sessionId"]
    desk.site.set("tasks", acp_agents="Work: copilot --acp --model x")
    assert choices(desk.site) == ["Work"]
    desk.reply(session_id, "Deeper")
    until(lambda: agent.heard("Deeper"))
    counts = {"inputTokens": 200, "outputTokens": 80, "cacheReadTokens": 4000, "cacheWriteTokens": 0}
    assert until(spent) == [{"id": session_id, **counts, "costUsd": None}]


@pytest.mark.parametrize(
    ("line", "key"),
    [
        ("Gemini: gemini --acp", "gemini"),
        ("Gemini: wrapper", "gemini"),
        ("Gemini CLI: wrapper", "gemini cli"),
        (r"Work: C:\npm\Gemini.cmd --acp", "work"),
        ("Work: npx -y @google/gemini-cli@0.72.0 --acp", "work"),
    ],
)
def test_it_prefers_a_line_with_the_same_name_or_program(line, key):
    offered = [each for each in Acp().commands(line) if each.is_offered]
    assert [each.key for each in offered] == [key, "copilot", "kimi", "qwen"]
    assert not offered[0].needs_trust


@pytest.mark.parametrize(
    ("result", "expected"),
    [
        ({"usage": USAGE}, [("gpt-5", 100, 40, 2000)]),
        ({"usage": USAGE | {"totalTokens": 2147}}, [("gpt-5", 100, 47, 2000)]),
        ({"usage": USAGE | {"totalTokens": 4140}}, [("gpt-5", 2100, 40, 2000)]),
        ({"usage": USAGE | {"inputTokens": 100, "totalTokens": 0}}, [("gpt-5", 100, 40, 2000)]),
        ({"usage": USAGE, "_meta": quota_of("gemini-2.5-pro")}, [("gemini-2.5-pro", 100, 47, 2000)]),
        ({"usage": USAGE, "_meta": quota_of("gemini-2.5-pro", "gemini-2.5-flash")}, [("", 100, 47, 2000)]),
        ({"usage": USAGE | {"inputTokens": "many"}}, []),
        ({}, []),
    ],
)
def test_it_counts_a_turn_in_kinds_that_do_not_overlap(meter, counted, result, expected):
    meter.note_result("session/new", QWEN_MODEL)
    meter.note_update({"sessionUpdate": "usage_update", "used": 9000, "size": 64000})
    meter.note_result("session/prompt", result)
    assert counted() == expected


def test_it_does_not_add_a_turns_sum_to_its_replies(meter, counted):
    meter.note_update({"sessionUpdate": "config_option_update", **QWEN_MODEL})
    meter.note_update({"sessionUpdate": "agent_message_chunk", "_meta": {"usage": USAGE}})
    meter.note_update({"sessionUpdate": "agent_message_chunk", "_meta": {"usage": USAGE, "parentToolCallId": "1"}})
    meter.note_result("session/prompt", {"usage": USAGE})
    assert counted() == [("gpt-5", 100, 40, 2000), ("", 100, 40, 2000)]


def test_it_takes_a_turn_from_copilots_running_sums_whatever_its_command(meter, counted):
    meter.note_result("initialize", {"agentInfo": {"name": "Copilot"}})
    for turns in (1, 1, 2):
        meter.note_result("session/prompt", {"usage": {name: count * turns for name, count in USAGE.items()}})
    assert counted() == [("", 100, 40, 2000)] * 2


def test_it_leaves_out_an_adapter_of_an_agent_whose_transcripts_are_counted(meter, counted):
    meter.note_result("initialize", {"agentInfo": {"name": "codex-acp"}})
    meter.note_result("session/prompt", {"usage": USAGE})
    assert counted() == []
