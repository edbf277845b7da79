from django.contrib import admin

from rabisite.runtime.admin import ModelAdmin, ReadOnlyAdmin, read_only
from rabisite.tools.models import Briefing, HookRecord, RequiredPersona

read_only(Briefing)


@admin.register(HookRecord)
class HookRecordAdmin(ReadOnlyAdmin):
    list_display = ["at", "session_id", "turn", "stage", "tool_name", "duration_ms", "status_code", "outcome", "cause"]
    list_filter = ["outcome", "stage", "is_uncertain"]
    search_fields = ["session_id", "tool_name"]
    ordering = ["-at"]
    show_full_result_count = False


@admin.register(RequiredPersona)
class RequiredPersonaAdmin(ModelAdmin):
    list_display = ["session_id", "role_id", "may_talk_offline", "confirmed_at"]
    search_fields = ["session_id", "role_id"]
