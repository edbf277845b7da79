"""The workspaces that routed personas work in. Finding them reads no plan."""

from dataclasses import dataclass

from plans.cache.freshness import Freshness
from rabisite.runtime import cleaning, paths


@dataclass(frozen=True)
class Workspace:
    identity: str
    path: str  # as its first route spells it
    role_ids: list[str]

    @property
    def name(self) -> str:
        return paths.workspace_name(self.path)


def every(state: Freshness) -> dict[str, Workspace]:
    found: dict[str, Workspace] = {}
    for persona in state.personas.values():
        for path in persona.workspaces:
            if identity := paths.workspace_identity(path):
                role_ids = found.setdefault(identity, Workspace(identity, path, [])).role_ids
                role_ids += {persona.role_id} - set(role_ids)
    return found


def matching(state: Freshness, path: str) -> Workspace | None:
    """Only the very folder matches: one inside it does not inherit."""
    return every(state).get(paths.workspace_identity(cleaning.path(path)))
