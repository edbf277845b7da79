"""Who may do what. Pure."""

from dataclasses import dataclass

from django.db import models
from django.utils.translation import gettext_lazy as _


class Role(models.IntegerChoices):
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


def needed(method: str, path: str, action: str) -> Role:
    """A route that is not named here is for operators as soon as it writes."""
    if method in ("GET", "HEAD", "OPTIONS") or path in _FOR_VIEWERS or path.startswith("/admin/"):
        return Role.VIEWER
    if path == "/rabiroute/plan-advance":
        return _ADVANCE.get(action.strip().lower(), Role.ADMIN)
    return Role.ADMIN if path.startswith(_FOR_ADMINS) else Role.OPERATOR
