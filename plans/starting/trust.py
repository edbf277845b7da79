"""Whether a task may start in a folder. A terminal would ask first, since a repository's own settings can run code."""

from plans.models import TrustedRepository
from rabisite.machine import repositories
from rabisite.runtime import paths
from rabisite.sessions.runs import trust


def must_ask(agent: str, folder: str) -> bool:
    repository = repositories.of(folder).repository
    if TrustedRepository.objects.filter(agent=agent, repository_key=paths.workspace_identity(repository)).exists():
        return False
    return trust.would_ask(agent, folder, repository)


def remember(agent: str, repository_key: str) -> None:
    TrustedRepository.objects.get_or_create(agent=agent, repository_key=repository_key)
