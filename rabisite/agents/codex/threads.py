"""What can be done to a session through a server of Codex's, be it a run's own or the one that terminals share.

The server calls a session, and each of its subagents, a thread.
"""

import contextlib
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

from rabisite.agents.codex import commands
from rabisite.agents.shared.records import text_at
from rabisite.runtime.offloading import in_thread
from rabisite.runtime.strings import Json
from rabisite.sessions import asks
from rabisite.sessions.asks import AgentAnswer
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.steering import Prompt, SlashCommand

_ACCEPTED = "Implement the plan."  # What Codex's own terminal sends.
_SUBAGENTS_LIMIT = 100


class Thread:
    def __init__(self, call: Callable[..., Awaitable[Json]], thread_id: str) -> None:
        self._call, self.id = call, thread_id

    async def act(self, method: str, **params: Any) -> Json:
        return await self._call(method, threadId=self.id, **params)

    async def read(self) -> Json:
        return dict((await self.act("thread/read"))["thread"])

    async def subagents(self) -> list[tuple["Thread", str]]:
        """Those that the server has loaded, at any depth, each with its status."""
        listed = await self._call("thread/list", ancestorThreadId=self.id, limit=_SUBAGENTS_LIMIT, useStateDbOnly=True)
        found = [(Thread(self._call, each["id"]), status_of(each)) for each in listed["data"]]
        return [(thread, status) for thread, status in found if status != "notLoaded" and thread.id != self.id]

    async def skills(self, cwd: str) -> tuple[SlashCommand, ...]:
        return commands.skills_in(await self._call("skills/list", cwds=[cwd]))

    async def say(self, prompt: Prompt) -> None:
        """It joins the running turn, or else begins one."""
        await self.act("turn/start", input=_input_of(prompt))

    async def begin(self, prompt: Prompt, home: Path, cwd: str) -> None:
        command = prompt.command
        if command is None:
            await self.say(prompt)
        elif command.name == commands.COMPACT:
            await self.act("thread/compact/start")
        elif command.name == commands.REVIEW and command.arguments:
            await self.act("review/start", target={"type": "custom", "instructions": command.arguments})
        elif command.name == commands.REVIEW:
            await self.act("review/start", target={"type": "uncommittedChanges"})
        else:
            await self.say(Prompt(await in_thread(commands.as_message, command, home, await self.skills(cwd))))

    async def steer(self, prompt: Prompt, turn_id: str) -> None:
        try:
            await self.act("turn/steer", input=_input_of(prompt), expectedTurnId=turn_id)
        except AgentError:  # That turn is over, or it is a review or a compaction, which take no message.
            raise AgentError(Fault.ASLEEP) from None

    async def answer_plan(self, given: AgentAnswer) -> None:
        if given.verdict == asks.DENY:
            await self.say(Prompt(given.text))
            return
        thread = await self.read()
        settings = {"model": thread["model"], "reasoning_effort": thread.get("reasoningEffort")}
        mode = {"mode": "default", "settings": settings | {"developer_instructions": None}}
        await self.act("turn/start", input=_input_of(Prompt(_ACCEPTED)), collaborationMode=mode)

    async def has_active_goal(self) -> bool:
        """The server begins turn after turn for one, and again whenever a client joins the thread."""
        with contextlib.suppress(AgentError):  # Goals can be switched off.
            return text_at((await self.act("thread/goal/get")).get("goal"), "status") == "active"
        return False

    async def pause_goal(self) -> None:
        if await self.has_active_goal():
            await self.act("thread/goal/set", status="paused")


def status_of(thread: Json) -> str:
    """notLoaded, idle, active, waiting or systemError."""
    if thread["status"].get("activeFlags"):
        return "waiting"
    return str(thread["status"]["type"])


def _input_of(prompt: Prompt) -> list[Json]:
    pictures = [{"type": "image", "url": f"data:{each.media_type};base64,{each.data}"} for each in prompt.pictures]
    return [*pictures, {"type": "text", "text": prompt.text}]
