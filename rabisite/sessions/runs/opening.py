"""Starting an agent's process, up to the point where it could take a prompt."""

import asyncio
import contextlib
from collections.abc import AsyncIterator
from pathlib import Path

from rabisite.sessions import local_agents, programs
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.clients import AgentClient
from rabisite.sessions.local.process import MARK, AgentProcess

SECONDS = 90


def start_process(agent: LocalAgent, client: AgentClient, key: str, mark: str) -> None:
    """`key` is that of one of the agent's commands."""
    command = programs.find(agent, key)
    if command is None:
        raise AgentError(Fault.NO_PROGRAM, key)
    if not Path(client.session.cwd).is_dir():
        raise AgentError(Fault.NO_FOLDER, client.session.cwd)
    client.command = command
    client.process = AgentProcess(
        [*command.to_run(), *client.arguments()],
        client.session.cwd,
        client.variables() | {MARK: mark},
        withheld=[name for each in local_agents.every() for name in each.own_variables],
    )


@contextlib.asynccontextmanager
async def guarded(client: AgentClient) -> AsyncIterator[None]:
    """No prompt has been sent yet, so every failure here is certain."""
    try:
        async with asyncio.timeout(SECONDS):
            yield
    except asyncio.CancelledError:
        client.process.kill()
        raise
    except Exception as error:
        client.process.kill()
        await client.close()
        if isinstance(error, AgentError):
            raise
        raise AgentError(Fault.NOT_STARTED, await cause_of(client, error)) from None


async def cause_of(client: AgentClient, error: Exception) -> str:
    if isinstance(error, AgentError):
        return error.detail
    return await client.process.complaint() or type(error).__name__
