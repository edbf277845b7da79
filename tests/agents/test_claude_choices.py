"""A session of Claude Code's runs as was chosen, or as a terminal would."""

import asyncio
import contextlib
import json
from unittest import mock

import pytest

from rabisite.agents.claude import run_settings
from rabisite.agents.claude.choosing import Chooser
from rabisite.agents.claude.client import ClaudeClient
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.choices import Choices
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.clients import TurnListener
from rabisite.sessions.local.commands import Command
from rabisite.sessions.local.process import AgentProcess
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt
from tests.support.claude_allowance import Allowance
from tests.support.clients import Claude
from tests.support.desk import bash

BYPASS = "bypassPermissions"
MODELS = [{"value": "opus", "resolvedModel": "claude-opus-5"}, {"value": "haiku", "resolvedModel": "claude-haiku-5"}]


def chooser_of(mode="default", *, refused=(), model="claude-opus-5", **modes_by_source):
    """And the modes that the program has been put into."""
    entered = []

    async def call(_subtype, mode):
        if mode in refused:
            raise AgentError(Fault.REFUSED, f"{mode} is disabled by settings")
        entered.append(mode)

    sources = [{"source": k, "settings": {"permissions": {"defaultMode": v}}} for k, v in modes_by_source.items()]
    settings = {"applied": {"model": model, "effort": "low"}, "sources": sources}
    return Chooser(call, {"current_permission_mode": mode, "models": MODELS}, settings), entered


@pytest.mark.parametrize(
    ("program", "flags", "wanted"),
    [
        ({}, [], ["auto"]),
        ({"refused": ["auto"]}, [], []),
        ({"userSettings": "default"}, [], []),
        ({"mode": "plan", "userSettings": "plan"}, [], []),
        ({"projectSettings": "auto"}, [], ["auto"]),
        ({"projectSettings": BYPASS}, [], []),
        ({"mode": BYPASS, "userSettings": BYPASS}, [], ["acceptEdits"]),
        ({}, ["--permission-mode", "default"], []),
    ],
)
async def test_without_a_choice_it_has_a_terminals_mode_unless_that_asks_nothing(program, flags, wanted):
    chooser, entered = chooser_of(**program)
    usual = await chooser.enter_usual_mode(["claude", *flags])
    assert entered == wanted
    assert [usual] == (wanted or [program.get("mode", "default")])


@pytest.mark.parametrize(
    ("chosen", "words"), [(Choices(effort="max"), "effort “max”"), (Choices(mode="auto"), "auto is disabled")]
)
async def test_a_choice_that_is_passed_over_fails_the_start(chosen, words):
    with pytest.raises(AgentError, match=words):
        await chooser_of(refused=["auto"])[0].insist_on(chosen)


def test_a_model_may_go_by_another_name_but_not_be_another():
    chooser, _entered = chooser_of()
    for name in ("", "opus", "Opus[1m]", "claude-opus-5"):
        chooser.check_model(name)
    for name in ("haiku", "claude-opus-4"):
        with pytest.raises(AgentError, match=f"“claude-opus-5” here, and not “{name}”"):
            chooser.check_model(name)


@pytest.mark.parametrize(("chosen", "kept"), [(BYPASS, BYPASS), ("plan", "")])
def test_only_a_session_that_was_started_without_asking_returns_to_that(chosen, kept):
    planning = run_settings.of(LocalSession(choices=Choices(mode=chosen))).in_mode("plan")
    assert run_settings.of(LocalSession(run_settings=planning.stored)).in_mode(BYPASS).mode == kept


@pytest.fixture
def claude(tmp_path, settings, monkeypatch):
    made = Claude(tmp_path / "home")
    made.allowance = Allowance(made)
    settings.DATA_DIR = tmp_path
    for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(made.home))
    yield made
    made.stop()


@contextlib.asynccontextmanager
async def greeted(claude, session):
    client = ClaudeClient(session, mock.create_autospec(TurnListener, instance=True))
    client.listener.ask.return_value = AgentAnswer("allow")
    client.command = Command("claude", "Claude Code", (str(claude.executable),))
    # The plan tools would need a site.
    arguments = [each for each in client.arguments() if not each.startswith("--mcp-config")]
    words, variables = [*client.command.words, *arguments], client.variables() | claude.env
    client.process = AgentProcess(words, str(claude.workspace), variables, withheld=["CLAUDE", "ANTHROPIC"])
    try:
        async with asyncio.timeout(120):
            await client.greet()
            yield client
    finally:
        await client.close()


@pytest.mark.clients
async def test_the_real_program_keeps_its_choices_through_a_limit_and_a_new_process(claude):
    async with greeted(claude, LocalSession()) as client:
        menu = await client.menu()
    assert menu.usual.mode == "auto"
    assert menu.usual.model in {each.value for each in menu.models} - {"opus"}
    assert [each.value for each in menu.modes if each.asks_nothing] == [BYPASS]
    assert not list(claude.home.glob(".claude/projects/*/*.jsonl"))

    session = LocalSession(choices=Choices("opus", "max"))
    async with greeted(claude, session) as client:
        await client.open_session()
        reset = claude.allowance.use_up(600)
        await client.prompt(Prompt("Dig"))
        assert (await client.result()).limit.until.timestamp() == reset
    claude.allowance.use_up(-1)

    stored = json.loads(json.dumps(session.run_settings))
    async with greeted(claude, LocalSession(session_id=session.session_id, run_settings=stored)) as client:
        await client.open_session()
        claude.play(bash("touch hole"), bash("git init"))
        await client.prompt(Prompt("Go on"))
        assert (await client.result()).ending == "completed"
    # The scripted model has no safety check, like some gateways. Auto mode then asks about what needs one.
    assert (claude.workspace / "hole").exists()
    assert (claude.workspace / ".git").exists()
    assert client.listener.ask.await_count == 1
    for body in (*claude.allowance.refused, *claude.requests):
        assert "opus" in body["model"]
        assert body["output_config"]["effort"] == "max"
    reported = [each.args[0] for each in client.listener.note_gauges.await_args_list]
    assert [each.used_percent for gauges in reported for each in gauges.windows] == [42, 10]
    assert reported[-1].context_percent == pytest.approx(0.24)
