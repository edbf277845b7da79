from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from rabisite.runtime.admin import ReadOnlyAdmin, read_only
from rabisite.sessions import models

_TOKENS = ["__str__", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "cost"]


@admin.register(models.Host)
class HostAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "agent_type", "machine", "connected"]

    @admin.display(description=_("connected"), boolean=True)
    def connected(self, host: models.Host) -> bool:
        return host.is_connected


read_only(
    models.Session,
    list_display=["__str__", "cwd", "reported", "turns", "ending", "updated_at"],
    list_filter=["reported", "ending", "host"],
    search_fields=["session_id", "stored_title", "cwd"],
    ordering=["-updated_at"],
)
read_only(
    models.Message,
    list_display=["started_at", "message_id", "kind", "session_id", "state", "fault"],
    list_filter=["state", "kind"],
    search_fields=["message_id", "session_id", "plan_id"],
    ordering=["-pk"],
)
read_only(
    models.Request,
    list_display=["changed_at", "__str__", "kind", "session_id", "state", "verdict"],
    list_filter=["state", "kind"],
    search_fields=["content", "session_id"],
    ordering=["-pk"],
)
read_only(
    models.Span,
    list_display=["__str__", "started_at", "plan_id", "folder"],
    list_select_related=["turn"],
    search_fields=["turn__session_id", "plan_id"],
)
read_only(models.Machine, list_display=["__str__", "is_here"])
read_only(models.Whereabouts, list_display=["session", "transcript", "is_run_by_site"])
read_only(models.Run, list_display=["session_id", "pid"])
read_only(models.Offer, list_display=["run", "state"], list_select_related=["run"])
read_only(models.Turn, list_display=["__str__", "started_at", "ended_at"], search_fields=["session_id"])
read_only(models.ModelReply, list_display=_TOKENS, search_fields=["session_id"])
read_only(models.Spending, list_display=_TOKENS, search_fields=["session_id"])
read_only(models.Bookmark, search_fields=["name"])
