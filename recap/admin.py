from django.contrib import admin

from rabisite.runtime.admin import ReadOnlyAdmin
from recap.models import Sidecar


@admin.register(Sidecar)
class SidecarAdmin(ReadOnlyAdmin):
    list_display = ["session_id", "at", "text", "fault", "retry_at"]
    search_fields = ["session_id", "text"]
