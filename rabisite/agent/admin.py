from django.contrib import admin

from rabisite.agent.models import HookRecord
from rabisite.runtime.admin import ReadOnlyAdmin


@admin.register(HookRecord)
class HookRecordAdmin(ReadOnlyAdmin):
    list_display = ["at", "session_id", "turn", "stage", "tool_name", "duration_ms", "status_code", "outcome", "cause"]
    list_filter = ["outcome", "stage", "is_uncertain"]
    search_fields = ["session_id", "tool_name"]
    ordering = ["-at"]
    show_full_result_count = False
