"""Which folders an agent's own settings trust. Run without a terminal, it skips that question. This only reads."""

from pathlib import Path

from rabisite.machine import repositories
from rabisite.runtime import paths
from rabisite.runtime.datadir import StartError
from rabisite.sessions.hooks import setup
from rabisite.sessions.hooks.kinds import CLAUDE, KINDS, Kind
from rabisite.sessions.hooks.settings_file import SettingsFile


def would_ask(agent: str, folder: str, repository: str) -> bool:
    """`repository` is the folder's main checkout. Only Claude Code and Codex have such a question."""
    if agent not in KINDS:
        return False
    places = [Path(folder), Path(repository)]
    if KINDS[agent] is CLAUDE:  # It also trusts what lies below a trusted folder, but no repository there.
        top = repositories.top_of(folder)
        places += [each for each in Path(folder).parents if top is None or each.is_relative_to(top)]
    return _trusted_by(KINDS[agent]).isdisjoint(paths.workspace_identity(str(each)) for each in places)


def _trusted_by(kind: Kind) -> set[str]:
    try:
        projects = SettingsFile(setup.files_of(kind, kind.home())[1], "projects").table
    except StartError:
        return set()
    name, yes = ("hasTrustDialogAccepted", True) if kind is CLAUDE else ("trust_level", "trusted")
    trusted = (path for path, entry in projects.items() if isinstance(entry, dict) and entry.get(name) == yes)
    return set(filter(None, map(paths.workspace_identity, trusted)))
