from django.contrib import admin
from django.utils.translation import gettext_lazy as _

from rabisite.host.models import Host, Prompt, Session
from rabisite.runtime.admin import ReadOnlyAdmin


@admin.register(Host)
class HostAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "agent_type", "connected", "origins", "bridge_version", "objection"]

    @admin.display(description=_("connected"), boolean=True)
    def connected(self, host: Host) -> bool:
        return host.is_connected


@admin.register(Session)
class SessionAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "cwd", "reported", "turns", "ending", "updated_at"]
    list_filter = ["reported", "ending", "host"]
    search_fields = ["session_id", "title", "cwd"]
    ordering = ["-updated_at"]


@admin.register(Prompt)
class PromptAdmin(ReadOnlyAdmin):
    list_display = ["started_at", "prompt_id", "session_id", "state", "fault"]
    list_filter = ["state"]
    search_fields = ["prompt_id", "session_id"]
    ordering = ["-pk"]
