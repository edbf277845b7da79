from typing import Any

from django.contrib import admin
from django.http import HttpRequest

from rabisite.access.models import SignInLink
from rabisite.runtime.admin import ReadOnlyAdmin


@admin.register(SignInLink)
class SignInLinkAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "expires_at"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deleting a link revokes it."""
        return request.user.has_perm("access.delete_signinlink")
