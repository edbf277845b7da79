"""Who may do what. Each app names its own routes here, in `AppConfig.ready()`."""

from dataclasses import dataclass, field

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.access import policy


class Role(models.IntegerChoices):
    # For tokens only. It is the lowest, so that it passes no check for a person's role.
    AGENT = 0, _("Agent")
    VIEWER = 1, _("Viewer")
    OPERATOR = 2, _("Operator")
    ADMIN = 3, _("Admin")


GROUPS = {Role.VIEWER: "Viewers", Role.OPERATOR: "Operators", Role.ADMIN: "Admins"}


@dataclass(frozen=True)
class Caller:
    name: str  # as records give it
    role: Role
    token_digest: str = ""  # of a revocable token
    is_program: bool = False
    is_owner: bool = False
    token_name: str = ""
    frame_key: str = field(default="", repr=False)  # of a page that its host has signed in

    @property
    def is_agent(self) -> bool:
        return self.role == Role.AGENT

    @property
    def may_act_as_agent(self) -> bool:
        """Whether hooks, the MCP server and the bridge can work with this caller's token."""
        return self.is_program and (self.is_agent or self.role >= Role.OPERATOR)


_READS = ("GET", "HEAD", "OPTIONS")

_to_write: dict[tuple[str, str], Role] = {("/sign-out/", ""): Role.VIEWER}  # by path and action
_to_write_below: dict[str, Role] = {"/admin/": Role.VIEWER}  # Django's admin has permissions of its own.
_agents_read: set[str] = set()
_agents_use: set[str] = set()
_frames_use: set[str] = set()


def require(role: Role, *paths: str, action: str = "") -> None:
    """The role that may write to these routes. Viewers get only those that change nothing that others see."""
    _to_write.update({(path, action): role for path in paths})


def require_below(role: Role, *prefixes: str) -> None:
    _to_write_below.update(dict.fromkeys(prefixes, role))


def let_agents_read(*paths: str) -> None:
    _agents_read.update(paths)


def let_agents_use(*paths: str) -> None:
    _agents_use.update(paths)


def let_frames_use(*prefixes: str) -> None:
    _frames_use.update(prefixes)


def is_for_frames(path: str) -> bool:
    """A route that no app has named is closed to a frame that its host has signed in."""
    return path.startswith(tuple(_frames_use))


def is_for_agents(method: str, path: str) -> bool:
    """A route that no app has named is closed to agents, even for reading."""
    # The built-in Manager itself refuses what an agent writes in the user's name.
    if policy.is_manager_path(path) or path in _agents_use:
        return True
    return method in _READS and path in _agents_read


def needed(method: str, path: str, action: str) -> Role:
    """A route that no app has named is for operators as soon as it writes."""
    if method in _READS:
        return Role.VIEWER
    for key in ((path, action.strip().lower()), (path, "")):
        if key in _to_write:
            return _to_write[key]
    for prefix, role in _to_write_below.items():
        if path.startswith(prefix):
            return role
    return Role.OPERATOR
