"""Rows for tests that need a session, but no agent behind it."""

from rabisite.access.callers import THIS_MACHINE
from rabisite.access.roles import Caller, Role
from rabisite.sessions import events, hosts, local_agents
from rabisite.sessions.local.agent import HookCall
from rabisite.sessions.models import Host
from rabisite.sessions.terminals import hooks

HERE = Caller(THIS_MACHINE, Role.AGENT, is_program=True)


def new_host(agent_type="dsh", **fields):
    return Host.objects.create(machine=hosts.this_machine(), agent_type=agent_type, **fields)


def hear(agent, session_id, event=None, transcript="", caller=HERE):
    """What a hook with this event does to the catalogue. Returns the session."""
    call = HookCall(session_id, event or events.Heard(), "/work", str(transcript))
    return hooks.note(local_agents.named(agent), caller, call, None)
