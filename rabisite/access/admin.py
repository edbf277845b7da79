from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from rabisite.access.models import Act, PushSubscription, SignInLink, Token
from rabisite.runtime.admin import ReadOnlyAdmin


@admin.register(SignInLink)
class SignInLinkAdmin(ReadOnlyAdmin):
    list_display = ["created_at", "expires_at", "user"]

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Deleting a link revokes it."""
        return request.user.has_perm("access.delete_signinlink")


@admin.register(PushSubscription)
class PushSubscriptionAdmin(ReadOnlyAdmin):
    list_display = ["created_at"]
    fields = ["created_at"]


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    """`rabisite token` makes them. Only the role can be changed."""

    list_display = ["name", "role", "created_at"]
    fields = ["name", "role", "created_at"]
    readonly_fields = ["name", "created_at"]

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("access.change_token")

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return request.user.has_perm("access.delete_token")


@admin.register(Act)
class ActAdmin(ReadOnlyAdmin):
    list_display = ["at", "who", "kind", "subject", "beginning"]
    list_filter = ["kind", "who"]
    search_fields = ["who", "subject", "detail"]

    @admin.display(description=_("detail"))
    def beginning(self, act: Act) -> str:
        return act.detail[:80]
