"""Recording what an agent's hooks and tool calls report."""

import contextlib
from os.path import isfile  # Unlike pathlib, it takes any text.
from pathlib import Path

from django.db import transaction
from django.utils import timezone

from rabisite.access import callers
from rabisite.access.roles import Caller
from rabisite.clients import processes
from rabisite.runtime import db
from rabisite.sessions import answers, catalogue, events, hosts, requests, writer
from rabisite.sessions.local.agent import AnsweredThere, HookCall, LocalAgent, ToolEnded
from rabisite.sessions.models import Host, Request, Session
from rabisite.sessions.runs import handover
from rabisite.sessions.terminals import waiters, watcher

State = Request.State

_PATH_LIMIT = 4000


def process_of(agent: LocalAgent, hook_pid: int, cwd: str) -> processes.Known | None:
    with contextlib.suppress(*processes.UNSEEN):
        if process := processes.agent_above(hook_pid):
            return agent.describe(process, cwd)
    return None


@transaction.atomic
def note(agent: LocalAgent, caller: Caller, call: HookCall, process: processes.Known | None) -> Session | None:
    """Record a hook, but for its request. None if it may not speak for the session."""
    session = Session.objects.filter(session_id=call.session_id).first()
    if session and isinstance(call.event, events.Opened | events.TurnBegan):
        handover.to_a_terminal(session, session.seq, process)
    if session and not session.is_in_terminal:
        return None
    transcript = ""
    if caller.name == callers.THIS_MACHINE:
        transcript = _transcript_in(call, session)
    if session is None:
        session = Session(host=_host_of(agent, caller, transcript), session_id=call.session_id, is_blank=True)
    elif _has_moved(session, caller, transcript):
        writer.describe(session, host=_host_of(agent, caller, transcript), stored_doing={})
        writer.locate(session, transcript=transcript, process={})
    _apply(session, _event_in(call), _folder_in(call, session))
    where = session.where
    has_hooks = where.has_hooks or bool(call.transcript)
    writer.locate(session, has_hooks=has_hooks, transcript=transcript or where.transcript)
    writer.locate(session, process=process or where.process)
    return session


@transaction.atomic
def note_tool_call(agent: LocalAgent, caller: Caller, session_id: str, cwd: str, title: str) -> tuple[Session, bool]:
    """The session that has called one of the site's tools, and whether it is new. Only a new one takes `title`."""
    session = Session.objects.filter(session_id=session_id).first()
    if session is None:
        host = _host_of(agent, caller, "")
        session = Session(host=host, session_id=session_id, stored_title=title, is_named=True)
    is_new = session.pk is None
    if session.is_in_terminal:
        cwd = session.cwd or cwd  # The tools' server stays where it was started.
        _apply(session, events.CalledTool(), cwd)
        if not session.where.has_hooks:  # Nothing else says that it is open.
            _apply(session, events.Opened(), cwd)
            writer.locate(session)
    return session, is_new


async def note_request(agent: LocalAgent, session: Session, asked: events.Asked) -> Request | None:
    """Returns the request if the hook should wait for its answer."""
    if agent.lists_requests(session.local):
        await watcher.look(session, is_asking=True)
        if await db.read(Request.objects.waiting_in(session.session_id).exists):
            return None
    return await db.write(_open_request, session, asked)


@transaction.atomic
def _open_request(session: Session, asked: events.Asked) -> Request | None:
    known = requests.find(session.session_id, requests.fingerprint_of(session.session_id, asked.name))
    if known:  # The hook has tried again.
        return known if known.channel else None
    # A subagent's request is reported twice, and only one of the two can wait.
    twins = Request.objects.waiting_in(session.session_id).filter(is_a_subagents=True, call_key=asked.call_key)
    if asked.may_wait:
        twins.filter(channel="").delete()
        return writer.ask(session, asked, channel=requests.HOOK, listening_until=waiters.next_call_by())
    if not (asked.is_a_subagents and twins.exclude(channel="").exists()):
        writer.ask(session, asked)
    return None


@transaction.atomic
def note_end(session_id: str, ended: ToolEnded | AnsweredThere) -> None:
    """Such a hook runs in the background, and may arrive after the turn's end. So it never starts a turn."""
    session = catalogue.find(session_id)
    if session is None or not session.is_in_terminal:
        return
    own = Request.objects.filter(session_id=session_id)
    if isinstance(ended, AnsweredThere):
        named = own.filter(fingerprint=requests.fingerprint_of(session_id, ended.name), state=State.OPEN)
        answers.end(session_id, named, State.ELSEWHERE)
        return
    # The same command may have been asked again since, so the oldest request takes it.
    same = own.filter(call_key=ended.call_key, has_run=False).exclude(verdict="deny")
    if ended.call_key and (request := same.order_by("pk").first()):
        own.filter(pk=request.pk).update(has_run=True)
        answers.end(session_id, own.filter(pk=request.pk, state=State.OPEN), State.ELSEWHERE)
    writer.apply(session, events.Worked(), stored_todos=ended.todos_after(session.stored_todos))


def _event_in(call: HookCall) -> events.Event:
    """A request is stored together with its row, by `note_request`."""
    if isinstance(call.event, events.Asked | ToolEnded | AnsweredThere):
        return events.Heard()
    return call.event


def _folder_in(call: HookCall, session: Session) -> str:
    if call.is_in_own_folder:
        return call.cwd or session.cwd
    return session.cwd or call.cwd


def _transcript_in(call: HookCall, session: Session | None) -> str:
    """An agent that resumes in another folder may first name a file that it never writes."""
    named = call.transcript[:_PATH_LIMIT]
    if session and isfile(session.where.transcript) and not isfile(named):  # noqa: PTH113
        return session.where.transcript
    return named


def _apply(session: Session, event: events.Event, cwd: str) -> None:
    now = timezone.now()
    if session.pk is None:
        session.state_at = now
    place = writer.place_of(cwd, is_here=session.host.is_here)
    writer.apply_to_fresh(session, event, now, place)


def _has_moved(session: Session, caller: Caller, transcript: str) -> bool:
    if not session.agent.reports_state:  # Its tool calls did not say which agent it is.
        return True
    if caller.name != callers.THIS_MACHINE:
        return session.host.machine != hosts.machine_of(caller)
    return not session.host.is_here or transcript not in ("", session.where.transcript)


def _host_of(agent: LocalAgent, caller: Caller, transcript: str) -> Host:
    home: Path | None = None
    with contextlib.suppress(OSError, ValueError, RuntimeError):  # It is no usable path.
        if found := agent.home_of(transcript):
            home = found.resolve()
    return hosts.of(agent, hosts.machine_of(caller), home)
