"""Whether a task may start in a folder. A terminal would ask first, since a repository's own settings can run code."""

from plans.models import TrustedRepository
from rabisite.machine import repositories
from rabisite.runtime import paths
from rabisite.sessions import local_agents, programs


def must_ask(agent: str, folder: str) -> bool:
    repository = repositories.of(folder).repository
    if TrustedRepository.objects.filter(agent=agent, repository_key=paths.workspace_identity(repository)).exists():
        return False
    for each in local_agents.every():
        if command := programs.find(each, agent):
            return command.needs_trust or each.would_ask_for_trust(folder, repository)
    return False


def remember(agent: str, repository_key: str) -> None:
    TrustedRepository.objects.get_or_create(agent=agent, repository_key=repository_key)
