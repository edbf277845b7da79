"""What the role of admin allows in Django's admin. Each room names its own part."""

from typing import Any

from django.contrib.auth.backends import BaseBackend

from rabisite.access import callers
from rabisite.access.roles import Role

_permissions = {"access.view_act"}


def grant_to_admins(*permissions: str) -> None:
    _permissions.update(permissions)


class Admins(BaseBackend):
    def get_group_permissions(self, user_obj: Any, obj: Any = None) -> set[str]:
        # Cached, because one admin page checks permissions about a hundred times.
        if not hasattr(user_obj, "is_admin"):
            user_obj.is_admin = user_obj.is_active and callers.role_of(user_obj) == Role.ADMIN
        return _permissions if user_obj.is_admin else set()

    def has_module_perms(self, user_obj: Any, app_label: str) -> bool:
        return any(each.startswith(f"{app_label}.") for each in self.get_group_permissions(user_obj))
