"""Who may do what. Pure."""

from dataclasses import dataclass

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
    name: str  # as records give it; empty for the site itself
    role: Role
    token_digest: str = ""  # of a revocable token
    is_program: bool = False

    @property
    def is_agent(self) -> bool:
        return self.role == Role.AGENT

    @property
    def may_act_as_agent(self) -> bool:
        """Whether hooks, the MCP server and the bridge can work with this caller's token."""
        return self.is_program and (self.is_agent or self.role >= Role.OPERATOR)


# These take a POST, and change nothing that others see. Django's admin has permissions of its own.
_FOR_VIEWERS = (
    "/sign-out/",
    "/settings/appearance/",
    "/recap/presence/",
    "/rabiroute/speech",
    "/rabiroute/speech/pieces",
)
_FOR_ADMINS = ("/advance/settings/", "/settings/", "/sample/")  # and all below them
_ADVANCE = {"check": Role.VIEWER, "run": Role.OPERATOR}

_READS = ("GET", "HEAD", "OPTIONS")
_AGENTS_READ = (
    "/rabiroute/plan-events",
    "/rabiroute/plan-panel",
    "/rabiroute/plan-statuses",
    "/rabiroute/workspace-plans",
)
_AGENTS_USE = (
    "/agent/hook",
    "/agent/received",
    "/agent/token",
    "/agent/tool",
    # The bridge relays these for its host's pages.
    "/rabiroute/speech",
    "/rabiroute/speech/asr",
    "/rabiroute/speech/pieces",
)


def is_for_agents(method: str, path: str) -> bool:
    """A route that is not named here is closed to agents, even for reading."""
    # The built-in Manager itself refuses what an agent writes in the user's name.
    if policy.is_manager_path(path) or path in _AGENTS_USE:
        return True
    return method in _READS and path in _AGENTS_READ


def needed(method: str, path: str, action: str) -> Role:
    """A route that is not named here is for operators as soon as it writes."""
    if method in _READS or path in _FOR_VIEWERS or path.startswith("/admin/"):
        return Role.VIEWER
    if path == "/rabiroute/plan-advance":
        return _ADVANCE.get(action.strip().lower(), Role.ADMIN)
    return Role.ADMIN if path.startswith(_FOR_ADMINS) else Role.OPERATOR
