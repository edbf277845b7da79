"""Finding the rows of machines and hosts."""

from pathlib import Path

from django.db.models import QuerySet

from rabisite.access import callers
from rabisite.access.roles import Caller
from rabisite.sessions.agents import Agent
from rabisite.sessions.models import Host, Machine


def this_machine() -> Machine:
    return Machine.objects.get_or_create(is_here=True)[0]


def machine_of(caller: Caller) -> Machine:
    """Another machine is known by the name of its token."""
    if caller.name == callers.THIS_MACHINE:
        return this_machine()
    return Machine.objects.get_or_create(is_here=False, name=caller.token_name or caller.name)[0]


def of(agent: Agent, machine: Machine, home: Path | None = None, variant: str = "") -> Host:
    """Without a `home`, the host of the sessions whose config folder is not known."""
    return Host.objects.get_or_create(machine=machine, agent_type=agent.key, home=str(home or ""), variant=variant)[0]


def installed() -> QuerySet[Host]:
    """The config folders on this machine that rabisite was put into."""
    return Host.objects.filter(is_installed=True, machine__is_here=True)
