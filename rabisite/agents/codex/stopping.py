"""Stopping a session in the shared server, and having that server let go of one."""

import contextlib

from rabisite.agents.codex.server import CodexServer
from rabisite.agents.codex.threads import Thread, status_of
from rabisite.agents.shared.records import blocks_in
from rabisite.sessions.errors import AgentError

IN_TURN = ("active", "waiting")

_NO_PROVIDER = "rabisite-none"


async def stop(server: CodexServer, thread: Thread) -> None:
    """An interrupt alone would leave the turn's commands and subagents running, and its goal to begin again."""
    await thread.pause_goal()
    if status_of(await thread.read()) in IN_TURN:
        await _stop_turn(server, thread)
    for subagent, status in await thread.subagents():
        if status in IN_TURN:
            await _stop_turn(server, subagent)


async def release(thread: Thread) -> bool:
    """Have the server close an idle thread unless a terminal shows it. Returns whether it did.

    The server names no thread's clients, and keeps one that has none for a minute. But it ignores the settings of a
    resume while a thread has a client. Otherwise it closes the thread to load it anew, which with these must fail.
    """
    # It never closes one whose last turn failed in this way, and each try would begin that minute anew.
    if status_of(await thread.read()) == "systemError":
        return False
    with contextlib.suppress(AgentError):
        await thread.act("thread/resume", excludeTurns=True, modelProvider=_NO_PROVIDER)
        return False
    return status_of(await thread.read()) == "notLoaded"


async def has_work_left(thread: Thread) -> bool:
    """Whether `release` could end something, or wake a goal."""
    if await thread.has_active_goal():
        return True
    if (await thread.act("thread/backgroundTerminals/list"))["data"]:
        return True
    return any(status in IN_TURN for _subagent, status in await thread.subagents())


async def _stop_turn(server: CodexServer, thread: Thread) -> None:
    turn = await server.running_turn(thread, with_items=True)
    if not turn:
        return
    earlier = await _commands_of(thread)
    for item in blocks_in(turn["items"]):
        earlier.pop(item["id"], None)
    try:
        await thread.act("turn/interrupt", turnId=turn["id"])
    except AgentError:
        if status_of(await thread.read()) in IN_TURN:
            raise
    # What an earlier turn has started, such as a dev server, lives on.
    for item_id, process_id in (await _commands_of(thread)).items():
        if item_id not in earlier:
            await thread.act("thread/backgroundTerminals/terminate", processId=process_id)


async def _commands_of(thread: Thread) -> dict[str, str]:
    """Those that run, as the id of each one's process by that of its item."""
    listed = await thread.act("thread/backgroundTerminals/list")
    return {each["itemId"]: each["processId"] for each in listed["data"]}
