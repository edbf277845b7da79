"""What Codex, OpenCode and an ACP agent offer for a new session, and what they are started with."""

import asyncio
import contextlib
import json
from dataclasses import replace
from unittest import mock

import pytest

from rabisite.agents.acp import menus as acp_menus
from rabisite.agents.acp.client import RecordingClient
from rabisite.agents.codex import menus as codex_menus
from rabisite.agents.codex import sandboxes
from rabisite.agents.opencode import menus as opencode_menus
from rabisite.sessions.choices import Choices, Menu
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local.commands import Command, words_of
from rabisite.sessions.local.process import AgentProcess
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import Prompt
from tests.support.tasks import StandInAgent


def codex_model(name, *efforts, **more):
    listed = [{"reasoningEffort": each} for each in efforts]
    return {
        "model": name,
        "displayName": name,
        "supportedReasoningEfforts": listed,
        "defaultReasoningEffort": "low",
    } | more


def codex(requirements=None, **config):
    models = [codex_model("sol", "low", "ultra", isDefault=True), codex_model("luna", "low")]
    models.append(codex_model("old", "low", hidden=True))
    return codex_menus.Offer(models, config, requirements or {}, ("/trees/task", "/repository"))


def values_of(listed):
    return [each.value for each in listed]


@pytest.mark.parametrize(
    ("config", "usual"),
    [
        ({}, Choices("sol", "low", "ask-for-approval")),
        ({"model": "own", "model_reasoning_effort": "ultra"}, Choices("own", "ultra", "ask-for-approval")),
        ({"approval_policy": "never", "sandbox_mode": "danger-full-access"}, Choices("sol", "low", "full-access")),
        ({"sandbox_mode": "danger-full-access"}, Choices("sol", "low", "full-access")),
        ({"default_permissions": ":danger-full-access"}, Choices("sol", "low", "full-access")),
        ({"approval_policy": "untrusted", "sandbox_mode": "danger-full-access"}, Choices("sol", "low")),
        ({"approval_policy": {"granular": {}}}, Choices("sol", "low")),
    ],
)
def test_what_is_usual_for_codex_follows_its_settings(config, usual):
    assert codex(**config).menu().usual == usual


def test_a_repositorys_settings_name_the_model_of_codex_but_never_turn_its_sandbox_off():
    def layer(kind, **config):
        return {"name": {"type": kind}, "config": config}

    inner, outer = layer("project", model="luna"), layer("project", model="sol", sandbox_mode="danger-full-access")
    answer = {"data": codex().models, "layers": [inner, outer, layer("user", model_reasoning_effort="ultra")]}
    offer = asyncio.run(codex_menus.read(mock.AsyncMock(return_value=answer), "/trees/task", "/repository"))
    assert offer.menu().usual == Choices("luna", "low", "ask-for-approval")
    assert offer.completed(Choices()) == Choices(mode="ask-for-approval")
    assert offer.completed(Choices(mode="full-access")) == Choices(mode="full-access")
    assert codex(sandbox_mode="danger-full-access").completed(Choices()) == Choices()


def test_a_task_of_codex_is_resumed_in_its_last_sandbox_unless_that_has_a_name(tmp_path):
    def turn(sandbox):
        return {"type": "turn_context", "payload": {"sandbox_policy": {"type": sandbox}}}

    def last_of(*records):
        transcript = tmp_path / "rollout.jsonl"
        transcript.write_text("".join(json.dumps(each) + "\n" for each in records), encoding="utf-8")
        return sandboxes.last_in(str(transcript))

    changed = {"type": "event_msg", "payload": {"thread_settings": {"active_permission_profile": {"id": "own"}}}}
    assert last_of(turn("danger-full-access"), changed, turn("read-only"), {"type": "event_msg"}) == "read-only"
    assert last_of(turn("danger-full-access"), changed) == ""
    assert last_of(turn("external-sandbox")) == ""
    assert sandboxes.last_in(str(tmp_path / "gone.jsonl")) == ""


def test_codex_offers_nothing_that_is_hidden_or_forbidden():
    assert values_of(codex().menu().models) == ["sol", "luna"]
    assert [each.value for each in codex().menu().modes if each.asks_nothing] == ["full-access"]
    assert values_of(codex({"allowedSandboxModes": ["read-only"]}).menu().modes) == ["read-only"]


@pytest.mark.parametrize("chosen", [Choices("typo"), Choices("luna", "typo"), Choices(mode="typo")])
def test_codex_refuses_what_it_does_not_have(chosen):
    with pytest.raises(AgentError, match="“typo”"):
        codex().check(chosen)


def test_codex_takes_any_model_of_another_provider_unless_it_starts_on_another():
    codex(model_provider="ollama").check(Choices("qwen", "low"))
    with pytest.raises(AgentError, match="“qwen”"):
        codex_menus.check_started(Choices("qwen"), {"model": "sol"})


def test_codex_is_told_only_what_was_chosen():
    assert codex_menus.parameters_for(Choices(), {}) == {"config": {}}
    parameters = codex_menus.parameters_for(Choices("luna", "low", "full-access"), {})
    assert parameters["model"] == "luna"
    assert parameters["config"] == {"model_reasoning_effort": "low"}
    assert parameters["approvalPolicy"] == "never"


def test_codex_is_told_of_the_owners_trust_unless_its_settings_say_otherwise():
    assert codex().trust()["projects"]["/repository"] == {"trust_level": "trusted"}
    assert codex(projects={"/repository": {"trust_level": "untrusted"}}).trust() == {}


def rule(permission, action):
    return {"permission": permission, "pattern": "*", "action": action}


OPENCODE = opencode_menus.Offer(
    providers=[
        {
            "id": "p",
            "name": "P",
            "models": {"a/b": {"name": "B", "variants": {"low": {}, "high": {}}}, "c": {"name": "C"}},
        }
    ],
    agents=[
        {"name": "build", "permission": [rule("*", "allow"), rule("bash", "ask")]},
        {
            "name": "free",
            "permission": [rule("bash", "ask"), rule("*", "allow")],
            "model": {"providerID": "p", "modelID": "c"},
        },
        {"name": "explore", "mode": "subagent"},
        {"name": "title", "hidden": True},
    ],
    config={},
    remembered={
        "recent": [{"providerID": "p", "modelID": each} for each in ("gone", "a/b")],
        "variant": {"p/a/b": "high"},
    },
)


def test_opencodes_modes_are_its_primary_agents():
    assert {each.value: each.asks_nothing for each in OPENCODE.menu().modes} == {"build": False, "free": True}


def test_opencode_starts_with_what_its_terminal_remembers():
    wanted = {"agent": "build", "model": {"providerID": "p", "id": "a/b", "variant": "high"}}
    assert OPENCODE.new_session(Choices()) == wanted
    assert OPENCODE.new_session(Choices(effort="low"))["model"]["variant"] == "low"
    assert replace(OPENCODE, config={"model": "p/c"}).menu().usual == Choices("p/c", "", "build")


def test_an_opencode_agents_own_model_decides_which_efforts_there_are():
    assert OPENCODE.new_session(Choices(mode="free"))["model"]["id"] == "c"
    with pytest.raises(AgentError, match="“low”"):
        OPENCODE.new_session(Choices(effort="low", mode="free"))


def test_an_acp_agent_may_list_its_models_in_groups_or_in_the_older_way():
    groups = [{"group": "fast", "options": [{"value": "a", "name": "A"}]}]
    option = {"id": "m", "category": "model", "currentValue": "a", "options": groups}
    assert values_of(acp_menus.menu_in({"configOptions": [option]}).models) == ["a"]
    older = {"models": {"currentModelId": "a", "availableModels": [{"modelId": "a"}, {"modelId": "b"}]}}
    setting = acp_menus.setting_in(older, "model")
    assert values_of(setting.options) == ["a", "b"]
    assert setting.method == "session/set_model"
    assert setting.parameters_for("b") == {"modelId": "b"}


@pytest.fixture
def agent(tmp_path, settings):
    settings.DATA_DIR = tmp_path
    return StandInAgent(tmp_path)


@contextlib.asynccontextmanager
async def process_of(agent, session, *flags):
    run = RecordingClient(session, mock.AsyncMock(note_draft=mock.Mock(), note_sign=mock.Mock()))
    run.command = Command("fake", "Fake", words_of(agent.command("choosy", *flags)))
    run.process = AgentProcess(run.command.words, session.cwd, {}, withheld=[])
    try:
        await run.greet()
        yield run
    finally:
        await run.close()


async def test_an_acp_agents_list_leaves_no_session(agent, tmp_path):
    async with process_of(agent, LocalSession(cwd=str(tmp_path))) as run:
        menu = await run.menu()
    assert menu.usual == Choices("large", "low", "default")
    assert [each.value for each in menu.modes if each.asks_nothing] == ["yolo"]
    assert len(agent.notes("deleted")) == len(agent.notes("listing")) == 1


async def test_an_acp_agent_that_cannot_delete_a_session_offers_what_its_last_one_had(agent, tmp_path):
    async with process_of(agent, LocalSession(cwd=str(tmp_path)), "hoarding") as run:
        assert await run.menu() == Menu()
        await run.open_session()
        assert values_of((await run.menu()).models) == ["small", "large"]
    assert not agent.notes("listing")


async def test_each_process_of_an_acp_agent_has_what_the_owner_chose(agent, tmp_path):
    session = LocalSession(cwd=str(tmp_path), choices=Choices(effort="high", mode="yolo"))
    for text in ("do: fill 250", "do: mode edits", "Go on"):
        async with process_of(agent, session) as run:
            await run.open_session()
            await run.prompt(Prompt(text))
            await run.result()
        if text == "do: fill 250":
            assert run.listener.note_gauges.call_args.args[0].context_percent == 25
        session = replace(session, choices=Choices())
    heard = [each["chosen"] for each in agent.notes("prompt")]
    assert [each["effort"] for each in heard] == ["high"] * 3
    assert [each["mode"] for each in heard] == ["yolo", "yolo", "edits"]


async def test_an_acp_agent_is_refused_an_effort_that_the_chosen_model_lacks(agent, tmp_path):
    async with process_of(agent, LocalSession(cwd=str(tmp_path), choices=Choices("small", "high"))) as run:
        with pytest.raises(AgentError, match="effort “high”"):
            await run.open_session()
