from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from rabisite.runtime.admin import ReadOnlyAdmin
from rabisite.sessions.models import (
    Bookmark,
    Host,
    Machine,
    Message,
    ModelReply,
    Request,
    Run,
    Session,
    Span,
    Spending,
    Turn,
    Whereabouts,
)


@admin.register(Machine)
class MachineAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "is_here"]


@admin.register(Host)
class HostAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "agent_type", "machine", "connected"]

    @admin.display(description=_("connected"), boolean=True)
    def connected(self, host: Host) -> bool:
        return host.is_connected


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "cwd", "reported", "turns", "ending", "updated_at"]
    list_filter = ["reported", "ending", "host"]
    search_fields = ["session_id", "stored_title", "cwd"]
    ordering = ["-updated_at"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["session_id", "pid"]


@admin.register(Message)
class MessageAdmin(ReadOnlyAdmin):
    list_display = ["started_at", "message_id", "kind", "session_id", "state", "fault"]
    list_filter = ["state", "kind"]
    search_fields = ["message_id", "session_id", "plan_id"]
    ordering = ["-pk"]


@admin.register(Request)
class RequestAdmin(ReadOnlyAdmin):
    list_display = ["changed_at", "__str__", "kind", "session_id", "state", "verdict"]
    list_filter = ["state", "kind"]
    search_fields = ["content", "session_id"]
    ordering = ["-pk"]


@admin.register(Turn)
class TurnAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "started_at", "ended_at"]
    search_fields = ["session_id"]


@admin.register(Span)
class SpanAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "started_at", "plan_id", "folder"]
    list_select_related = ["turn"]
    search_fields = ["turn__session_id", "plan_id"]


@admin.register(ModelReply, Spending)
class TokensAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"]
    search_fields = ["session_id"]


@admin.register(Whereabouts)
class WhereaboutsAdmin(ReadOnlyAdmin):
    list_display = ["session", "transcript", "is_run_by_site"]


@admin.register(Bookmark)
class BookmarkAdmin(ReadOnlyAdmin):
    search_fields = ["name"]
