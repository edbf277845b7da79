"""What the role of admin allows in Django's admin. Each room names its own part."""

from typing import Any

from django.contrib.auth.backends import BaseBackend

from rabisite.access import callers
from rabisite.access.roles import Role

_permissions = {"access.view_act"}


def grant_to_admins(*permissions: str) -> None:
    _permissions.update(permissions)


def is_admin(user: Any) -> bool:
    # Cached, because one admin page checks permissions about a hundred times.
    if not hasattr(user, "is_admin"):
        user.is_admin = user.is_active and callers.role_of(user) == Role.ADMIN
    return bool(user.is_admin)


class Admins(BaseBackend):
    def get_group_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        return _permissions if is_admin(user_obj) else set()

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return any(each.startswith(f"{app_label}.") for each in self.get_group_permissions(user_obj))
