"""The client of a run, on a stand-in for OpenCode's server."""

import asyncio
import contextlib
import time
from datetime import UTC, datetime
from unittest import mock

import pytest

from rabisite.agents.opencode import client, permissions
from rabisite.sessions.asks import ALLOW, DENY, AgentAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.events import TurnEnded
from rabisite.sessions.gauges import Limit
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.steering import CommandCall, Prompt

MODEL = {"providerID": "scripted", "modelID": "other"}
PRUNE = Prompt("/prune", command=CommandCall("prune"))


class Server:
    """Its session is a new fork of one in `plan`. A turn lasts until `end_turn`."""

    def __init__(self):
        copied = [
            {"info": {"role": "user", "agent": "plan", "model": MODEL}, "parts": []},
            {"info": {"role": "assistant", "finish": "stop"}, "parts": []},
        ]
        self.stored = {"/session/s": {}, "/session/s/message": copied, "/session/status": {}}
        self.stored |= {"/command": [{"name": "prune"}], "/permission": [], "/question": []}
        self.stored["/config/providers"] = {"providers": []}
        self.posted = asyncio.Queue()
        self.close = mock.AsyncMock()
        self._events, self._ended = asyncio.Queue(), asyncio.Event()

    def tell(self, kind, **about):
        self._events.put_nowait({"type": kind, "properties": {"sessionID": "s"} | about})

    def end_turn(self):
        self.stored["/session/status"] = {}
        self._ended.set()
        self._ended = asyncio.Event()
        self.tell("session.status")

    async def events(self):
        yield {}
        while True:
            yield await self._events.get()

    async def get(self, path, **_query):
        return self.stored[path]

    async def post(self, path, body):
        if path == "/mcp":
            return
        self.posted.put_nowait(body)
        if path.startswith("/session/") and not path.endswith("/abort"):
            self.stored["/session/status"] = {"s": {"type": "busy"}}
            created = int(time.time() * 1000)
            await asyncio.sleep(0.02)  # No two prompts have the same time.
            self.tell("message.updated", info={"role": "user", "time": {"created": created}})
            await self._ended.wait()


@pytest.fixture
def server(monkeypatch):
    server = Server()
    monkeypatch.setattr(client, "Server", lambda _folder: server)
    return server


@contextlib.asynccontextmanager
async def process_of(session):
    run = client.OpenCodeClient(session, mock.AsyncMock(note_draft=mock.Mock(), note_sign=mock.Mock()))
    run.process = mock.AsyncMock()
    await run.open_session()
    try:
        yield run
    finally:
        await run.close()


def asking_for(*commands, **more):
    return {"id": commands[0], "permission": "bash", "patterns": commands} | more


async def test_a_commands_own_agent_lasts_for_that_command(server):
    session = LocalSession("s")
    async with process_of(session) as run:
        prompting = asyncio.create_task(run.prompt(PRUNE))
        assert (await server.posted.get())["agent"] == "plan"
        server.stored["/session/s"] = {"agent": "build"}
        await prompting
    async with process_of(session) as run:
        await run.prompt(Prompt("Go on"))
        sent = await server.posted.get()
    assert sent["agent"] == "plan"
    assert sent["model"] == MODEL


async def test_a_prompt_is_steered_only_into_a_running_turn(server):
    async with process_of(LocalSession("s")) as run:
        await run.prompt(Prompt("Begin"))
        await run.steer(Prompt("Turn left"))
        server.end_turn()
        assert await run.result() == TurnEnded("completed")
        with pytest.raises(AgentError) as refusal:
            await run.steer(Prompt("Too late"))
    assert refusal.value.fault == Fault.ASLEEP
    assert server.posted.qsize() == 2


async def test_a_reply_is_drafted_without_the_models_reasoning(server):
    async with process_of(LocalSession("s")) as run:
        await run.prompt(Prompt("Begin"))
        server.tell("message.part.updated", part={"id": "p", "type": "text", "time": {"start": 1}})
        for part, delta in [("p", "Pears "), ("reasoning", "Hm."), ("p", "first.")]:
            server.tell("message.part.delta", partID=part, delta=delta)
        server.tell("message.part.updated", part={"id": "p", "type": "text", "time": {"end": 2}})
        server.end_turn()
        await run.result()
    drafts = [each.args[0] for each in run.listener.note_draft.call_args_list]
    assert drafts == ["Pears ", "Pears first.", ""]


async def test_always_allow_outlasts_the_process(server):
    session = LocalSession("s")

    async def reply_to(request, answer):
        async with process_of(session) as run:
            run.listener.ask.return_value = answer
            server.stored["/permission"] = [request]
            server.tell("permission.asked")
            return (await server.posted.get())["reply"]

    assert await reply_to(asking_for("git add", always=["git *"]), AgentAnswer(ALLOW, choice=0)) == "always"
    assert await reply_to(asking_for("git log"), AgentAnswer(DENY)) == "once"
    assert await reply_to(asking_for("git log", permission="edit"), AgentAnswer(DENY)) == "reject"


@pytest.mark.parametrize(
    ("patterns", "rule", "is_covered"),
    [
        (["git"], "git *", True),
        (["git commit -m 'a\nb'"], "git *", True),
        (["gitk"], "git *", False),
        (["git log", "rm x"], "git *", False),
        (["app/[id]/x"], "app/[id]/*", True),
        (["app/i/x"], "app/[id]/*", False),
        ([], "*", False),
    ],
)
def test_a_rule_covers_what_it_would_in_opencode(patterns, rule, is_covered):
    request = permissions.Request("r", permission="bash", patterns=tuple(patterns))
    assert permissions.is_covered(request, [rule]) is is_covered


async def test_a_long_wait_of_a_subagent_ends_the_turn_as_limited_and_a_short_one_does_not(server):
    def wait(seconds):
        status = {"type": "retry", "message": "Rate limit", "next": (now + seconds) * 1000}
        server.stored["/session/status"] = {"s": {"type": "busy"}, "child": status}
        server.tell("session.status", sessionID="child")

    now = int(time.time())
    async with process_of(LocalSession("s")) as run:
        await run.prompt(Prompt("Begin"))
        await server.posted.get()
        result = asyncio.create_task(run.result())
        wait(60)
        await asyncio.sleep(0.05)
        assert server.posted.empty()
        wait(3600)
        assert await server.posted.get() == {}  # the abort
        server.end_turn()
        assert (await result).limit == Limit(datetime.fromtimestamp(now + 3600, UTC))
