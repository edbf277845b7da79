from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from rabisite.access.models import Act, PushSubscription, SignInLink, Token
from rabisite.runtime.admin import ReadOnlyAdmin, read_only


@admin.register(Token)
class TokenAdmin(ReadOnlyAdmin):
    """`rabisite token` makes them. Only the role can be changed."""

    allows = ["change", "delete"]
    list_display = ["name", "role", "created_at"]
    fields = ["name", "role", "created_at"]
    readonly_fields = ["name", "created_at"]


@admin.register(Act)
class ActAdmin(ReadOnlyAdmin):
    list_display = ["at", "who", "kind", "subject", "beginning"]
    list_filter = ["kind", "who"]
    search_fields = ["who", "subject", "detail"]

    @admin.display(description=_("detail"))
    def beginning(self, act: Act) -> str:
        return act.detail[:80]


read_only(PushSubscription, list_display=["created_at"], fields=["created_at"])
# Deleting a link revokes it.
read_only(SignInLink, list_display=["created_at", "expires_at", "user"], allows=["delete"])
