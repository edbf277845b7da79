"""One set of rules for every driver. A new kind of agent adds a stand-in to `AGENTS`."""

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
from rabisite.sessions import catalogue, drivers, messages, models, sessions, topics, tracing, transcripts
from rabisite.sessions.errors import AgentError
from rabisite.sessions.hooks import replies, reports
from rabisite.sessions.models import Host, Message
from rabisite.sessions.runs import protocols, records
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
        host = await db.write(Host.objects.create, home="dsh", connected_until=timezone.now() + timedelta(hours=1))
        await db.write(catalogue.store, host.pk, [catalogue.Report(id=SESSION, running=True)])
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
            "trace": {"arrived": True, "place": "model" if self.has_answered else "queue"},
            "transcript": {"entries": [{"seq": 1, "role": "user", "text": each} for each in self.received]},
        }
        self.link.receive(Frame(id=call["id"], data=answers[call["call"]]))


class ClaudeCode(Agent):
    @contextlib.asynccontextmanager
    async def running(self):
        self.transcript = self.folder / "s.jsonl"
        self.transcript.touch()
        known = {"transcript": str(self.transcript)}
        session, _ = await db.write(reports.note, "claude", SESSION, "/work", timezone.now(), **known)
        await db.write(reports.begin_turn, session)
        yield self

    async def take(self, sending):
        task = asyncio.ensure_future(sending)

        async def wait():
            await task

        with replies.opened(SESSION, len) as reply:
            await reply.admit(wait())
        for delivery_id, text in reply.messages.items():
            self.received.append(text)
            self.write("user", text)
            await db.write(messages.declare, delivery_id, arrived=True)
            live.fan_out([topics.message(SESSION)])  # Only a running site passes notices on.
        return await task

    async def let_the_model_answer(self):
        self.write("assistant", [{"type": "text", "text": "Done."}])

    def write(self, role, content):
        with self.transcript.open("a", encoding="utf-8") as file:
            print(json.dumps({"type": role, "message": {"role": role, "content": content}}), file=file)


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


class Run(Agent):
    @contextlib.asynccontextmanager
    async def running(self):
        self.agent = StandInAgent(self.folder)
        self.monkeypatch.setenv("RABISITE_ACP_AGENTS", f"A: {self.agent.command('mute')}")
        session = await db.write(records.new_session, "a", str(self.folder), "")
        await db.write(reports.change, session, session_id=SESSION, updated_at=timezone.now())
        self.monkeypatch.setattr(protocols, "folder", lambda: self.folder)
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
        while await db.read(models.Run.objects.exists):  # noqa: ASYNC110 - Nothing publishes notices here.
            await asyncio.sleep(0.05)


AGENTS = {"DshDriver": Dsh, "HooksDriver": ClaudeCode, "RelayedDriver": Relayed, "RunDriver": Run}


# The sample's driver has no agent to count at.
DRIVERS = [
    each for each in drivers.every() if type(each).__module__.startswith(("rabisite.sessions.", "rabisite.agents."))
]


@pytest.fixture(params=DRIVERS, ids=lambda driver: type(driver).__name__)
def driver(request):
    return request.param


@pytest.fixture
async def agent(driver, tmp_path, monkeypatch, transactional_db):
    async with AGENTS[type(driver).__name__](tmp_path, monkeypatch).running() as running:
        yield running


def send():
    return messages.send("message-one", SESSION, WORDS, SENDER)


async def test_one_driver_alone_drives_the_host(agent, driver):
    session = await sessions.known(SESSION)
    assert [each for each in drivers.every() if each.drives(session.host)] == [driver]


async def test_a_message_arrives_whole_with_its_id_and_only_once(agent):
    for _ in range(2):
        assert (await agent.take(send())).state == "handed"
    [text] = agent.received
    assert WORDS in text
    assert "message-one" in text


async def test_only_a_driver_that_can_wake_reaches_a_session_that_has_not_called(agent, driver):
    can_wake = driver.can_wake(await sessions.known(SESSION))
    assert (await send()).state == ("handed" if can_wake else "refused")
    assert await asyncio.to_thread(lambda: len(agent.received)) == (1 if can_wake else 0)


async def test_a_message_is_received_only_once_the_model_is_seen_to_have_it(agent, driver):
    message = await agent.take(send())
    await tracing.follow(message)
    assert (await db.read(Message.objects.get)).state == "handed"
    await agent.let_the_model_answer()
    await tracing.follow(message)
    assert (await db.read(Message.objects.get)).state == ("received" if driver.can_trace else "handed")


async def test_the_transcript_is_read_or_refused_as_the_driver_says(agent, driver):
    await agent.take(send())
    if driver.can_read_transcript:
        [entry] = (await transcripts.read(SESSION)).entries
        assert WORDS in entry.text
    else:
        with pytest.raises(AgentError) as refused:
            await transcripts.read(SESSION)
        assert refused.value.fault == driver.refusal


async def test_a_session_that_is_no_longer_heard_from_does_not_read_as_working(agent):
    await agent.take(send())
    session = await sessions.known(SESSION)
    assert session.state == "busy"
    if session.listening_until:
        session.listening_until = timezone.now() - timedelta(minutes=1)
    session.updated_at = session.host.connected_until = timezone.now() - timedelta(days=1)
    assert session.state == "unknown"
