"""Answering an agent's hook: with the user's messages, a rule's prompt and the plan context."""

import asyncio
import contextlib
import time

from plans.advance import at_stop
from rabisite import manager
from rabisite.access.roles import Caller
from rabisite.clients import processes
from rabisite.runtime import db, tasks
from rabisite.runtime.offloading import in_thread
from rabisite.sessions import events, titles, writer
from rabisite.sessions.local.agent import AnsweredThere, HookCall, HookOutput, LocalAgent, ToolEnded
from rabisite.sessions.models import Session, Span
from rabisite.sessions.terminals import hooks, replies
from rabisite.sessions.terminals.replies import HookReply
from rabisite.sessions.turns import recording
from rabisite.sessions.turns.recording import TurnStart
from rabisite.tools import briefing, hook_messages
from rabisite.tools import hooks as manager_hooks

_SECONDS, _STOP_SECONDS = 2, 8


async def answer(agent: LocalAgent, caller: Caller, call: HookCall, hook_pid: int) -> HookOutput:
    """`hook_pid` is 0 on another machine."""
    event, deadline = call.event, time.monotonic() + _STOP_SECONDS
    if isinstance(event, ToolEnded | AnsweredThere):
        await db.write(hooks.note_end, call.session_id, event)
        return HookOutput()
    process = await in_thread(hooks.process_of, agent, hook_pid, call.cwd)
    session, is_briefed = await db.write(_note, agent, caller, call, process)
    if session is None:
        return HookOutput()
    if isinstance(event, events.Asked) and (request := await hooks.note_request(agent, session, event)):
        return HookOutput(request=request.fingerprint)
    has_completed = isinstance(event, events.TurnEnded) and event.ending == "completed"
    if not (has_completed or isinstance(event, events.Opened | events.TurnBegan)):
        return HookOutput()
    if not is_briefed:
        tasks.spawn(bind_new_session(session))
    if has_completed:
        return await _stop(agent, session, call, deadline)
    return await _begin(agent, session, call)


async def bind_new_session(session: Session) -> None:
    """The built-in Manager gives a new session its persona. Rabi has hooks of its own for these agents."""
    if not manager.config.target().has_agent_hooks:
        start = manager_hooks.HookEvent("SessionStart", session.session_id, 0, session.cwd, session.host.kind[:20])
        await manager_hooks.run(None, start)


def _note(
    agent: LocalAgent, caller: Caller, call: HookCall, process: processes.Known | None
) -> tuple[Session | None, bool]:
    session = hooks.note(agent, caller, call, process)
    return session, bool(session and briefing.of(session).context_key)


async def _begin(agent: LocalAgent, session: Session, call: HookCall) -> HookOutput:
    reply = HookReply(agent.fits_a_hook)
    # Opening a session calls no model, and the user may leave again before anything does. So it takes no messages.
    if isinstance(call.event, events.TurnBegan):
        snapshot = tasks.spawn(_record(session, call, call.event))
        if not session.can_be_woken:  # A hook's text is not the user's own message.
            reply = await _messages_for(agent, session, call)
        await snapshot
    context = await db.write(briefing.context, session, reply, is_fresh=isinstance(call.event, events.Opened))
    return HookOutput(agent.hook_output(call, reply.text(context)), tuple(reply.messages))


async def _messages_for(agent: LocalAgent, session: Session, call: HookCall) -> HookReply:
    with replies.opened(session.session_id, agent.fits_a_hook) as reply, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(_SECONDS):
            await hook_messages.hand_over(reply, session.session_id, call.prompt)
    return reply


async def _stop(agent: LocalAgent, session: Session, call: HookCall, deadline: float) -> HookOutput:
    await recording.check(session.session_id, session.cwd)
    # A terminal calls text from this hook a problem, so only a session that cannot be woken gets any.
    if session.can_be_woken:
        return HookOutput()
    with replies.opened(session.session_id, agent.fits_a_hook) as reply, contextlib.suppress(TimeoutError):
        async with asyncio.timeout(deadline - time.monotonic()):
            await hook_messages.hand_over(reply, session.session_id)
            if not reply.messages:  # The user's own words come before a rule's.
                await reply.admit(at_stop.advance(session))
    if not reply.messages:
        return HookOutput()
    began = events.TurnBegan(reply.text())
    await db.write(writer.apply, session, began)
    await tasks.wait_briefly(tasks.spawn(_record(session, call, began)), deadline - time.monotonic())
    return HookOutput(agent.hook_output(call, reply.text()), tuple(reply.messages))


async def _record(session: Session, call: HookCall, began: events.TurnBegan) -> None:
    doubt = Span.Doubt.BACKGROUND if began.is_unprompted else ""
    start = TurnStart(titles.of_turn(began.text), call.cwd, doubt)
    await recording.begin(session.session_id, session.cwd, start)
