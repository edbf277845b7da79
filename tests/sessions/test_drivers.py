"""One set of rules for every agent. A new one adds a stand-in to `STAND_INS`."""

import asyncio
import contextlib
import functools
import json
from datetime import timedelta

import pytest
from django.utils import timezone

from rabisite import manager
from rabisite.agents.dsh.link import BridgeLink, Frame
from rabisite.runtime import db, live, tasks
from rabisite.sessions import agents, events, messages, models, sessions, topics, tracing, transcripts, writer
from rabisite.sessions.errors import AgentError
from rabisite.sessions.local import clients
from rabisite.sessions.models import Message
from rabisite.sessions.runs import records
from rabisite.sessions.terminals import replies
from tests.support.hosts import hear, new_host
from tests.support.opencode_store import Store
from tests.support.standin import StandIn
from tests.support.tasks import StandInAgent
from tests.support.waiting import until

SESSION = "s"
SENDER = {"type": "plan", "planName": "A plan", "planId": "p"}
WORDS = "Keep src/*/*.tmp and 日志."


class Agent:
    """`received` is counted at the agent. It is in a turn, and its model has not answered yet."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.monkeypatch = folder, monkeypatch

    @functools.cached_property
    def received(self):
        return []

    async def take(self, sending):
        """Do the agent's part of a send."""
        return await sending

    async def let_the_model_answer(self):
        self.has_answered = True


class Dsh(Agent):
    has_answered = False

    @contextlib.asynccontextmanager
    async def running(self):
        host = await db.write(new_host, home="dsh", connected_until=timezone.now() + timedelta(hours=1))
        await db.write(writer.store, host, [events.Report(id=SESSION, running=True)])
        self.link = BridgeLink(host.pk, self.answer)
        self.link.open()
        with contextlib.closing(self.link):
            yield self

    async def answer(self, text):
        call = json.loads(text)
        if call["call"] == "prompt":
            self.received.append(call["data"]["text"])
        answers = {
            "prompt": True,
            "trace": {"place": "model" if self.has_answered else "queue"},
            "transcript": {"entries": [{"seq": 1, "role": "user", "text": each} for each in self.received]},
        }
        self.link.receive(Frame(id=call["id"], data=answers[call["call"]]))


class Terminal(Agent):
    """An agent that takes messages in a hook's answer. A subclass writes its transcript."""

    key = ""

    @contextlib.asynccontextmanager
    async def running(self):
        self.transcript = self.new_transcript()
        await db.write(hear, self.key, SESSION, events.TurnBegan(), self.transcript)
        yield self

    def new_transcript(self):
        (self.folder / "s.jsonl").touch()
        return self.folder / "s.jsonl"

    async def take(self, sending):
        task = asyncio.ensure_future(sending)

        async def wait():
            await task

        with replies.opened(SESSION, bool) as reply:
            await reply.admit(wait())
        for delivery_id, text in reply.messages.items():
            self.received.append(text)
            self.write("user", text)
            await db.write(messages.declare, delivery_id, arrived=True)
            live.fan_out([topics.message(SESSION)])  # Only a running site passes notices on.
        return await task

    async def let_the_model_answer(self):
        self.write("assistant", "Done.")

    def add_line(self, record):
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps(record), file=file)


class ClaudeCode(Terminal):
    key = "claude"

    def write(self, role, text):
        self.add_line({"type": role, "message": {"role": role, "content": text}})


class Codex(Terminal):
    key = "codex"

    def write(self, role, text):
        content = [{"type": "input_text", "text": text}]
        self.add_line({"type": "response_item", "payload": {"type": "message", "role": role, "content": content}})


class OpenCode(Terminal):
    key = "opencode"

    def new_transcript(self):
        self.store = Store(self.folder / "opencode.db")
        self.store.add_session(SESSION)
        return self.store.path

    def write(self, role, text):
        {"user": self.store.prompt, "assistant": self.store.reply}[role](SESSION, text)


class Relayed(Agent):
    @contextlib.asynccontextmanager
    async def running(self):
        with StandIn("newer") as rabi:
            rabi.threads, rabi.thread_fault = {SESSION: {"active": True}}, self.overhear
            self.monkeypatch.setenv("RABISITE_MANAGER_URL", rabi.origin)
            yield self
            await manager.close_pool()

    def overhear(self, request):
        if request.body["action"] == "send":
            self.received.append(request.body["prompt"])


class Acp(Agent):
    @contextlib.asynccontextmanager
    async def running(self):
        self.agent = StandInAgent(self.folder)
        self.monkeypatch.setenv("RABISITE_ACP_AGENTS", f"A: {self.agent.command('mute')}")
        session = await db.write(records.new_session, agents.named("acp"), "a", str(self.folder), "")
        await db.write(writer.apply, session, events.Opened(), session_id=SESSION)
        await db.write(writer.locate, session, is_run_by_site=True)
        self.monkeypatch.setattr(clients, "folder", lambda: self.folder)
        yield self
        self.agent.release("spoken")
        await tasks.stop()

    @property
    def received(self):
        return [each["prompt"] for each in until(lambda: self.agent.notes("prompt"))]

    async def take(self, sending):
        message = await sending
        await asyncio.to_thread(lambda: self.received)
        return message

    async def let_the_model_answer(self):
        self.agent.release("spoken")
        while await db.read(models.Run.objects.filter(idle_since=None).exists):  # noqa: ASYNC110 - Nothing publishes notices here.
            await asyncio.sleep(0.05)


STAND_INS = {"acp": Acp, "claude": ClaudeCode, "codex": Codex, "dsh": Dsh, "opencode": OpenCode, "relayed": Relayed}
# The site can send nothing to an MCP client, and no agent is behind the sample.
KEYS = [each.key for each in agents.every() if each.key not in ("mcp", "sample")]


@pytest.fixture(params=KEYS)
def kind(request):
    return agents.named(request.param)


@pytest.fixture
async def agent(kind, tmp_path, monkeypatch, transactional_db):
    async with STAND_INS[kind.key](tmp_path, monkeypatch).running() as running:
        yield running


def send():
    return messages.send("message-one", SESSION, WORDS, SENDER)


async def test_its_session_is_known_as_that_agents(agent, kind):
    assert (await sessions.known(SESSION)).agent is kind


async def test_a_message_arrives_whole_with_its_id_and_only_once(agent):
    for _ in range(2):
        assert (await agent.take(send())).state == "handed"
    [text] = agent.received
    assert WORDS in text
    assert "message-one" in text


async def test_only_a_session_that_can_be_woken_is_reached_without_having_called(agent):
    can_wake = (await sessions.known(SESSION)).can_be_woken
    assert (await send()).state == ("handed" if can_wake else "refused")
    assert await asyncio.to_thread(lambda: len(agent.received)) == (1 if can_wake else 0)


async def test_a_message_is_received_only_once_the_model_is_seen_to_have_it(agent, kind):
    message = await agent.take(send())
    await tracing.follow(message)
    assert (await db.read(Message.objects.get)).state == "handed"
    await agent.let_the_model_answer()
    await tracing.follow(message)
    assert (await db.read(Message.objects.get)).state == ("received" if kind.can_trace else "handed")


async def test_the_transcript_is_read_or_refused_as_the_agent_says(agent, kind):
    await agent.take(send())
    if kind.can_read_transcript:
        [entry] = (await transcripts.read(SESSION)).entries
        assert WORDS in entry.text
    else:
        with pytest.raises(AgentError) as refused:
            await transcripts.read(SESSION)
        assert refused.value.fault == kind.refusal


async def test_a_session_that_is_no_longer_heard_from_does_not_read_as_working(agent):
    await agent.take(send())
    session = await sessions.known(SESSION)
    assert session.state == "busy"
    if session.where.listening_until:
        session.where.listening_until = timezone.now() - timedelta(minutes=1)
    session.updated_at = session.host.connected_until = timezone.now() - timedelta(days=1)
    assert session.state == "unknown"
