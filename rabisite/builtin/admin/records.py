"""What the built-in Manager records by itself."""

from typing import Any
from urllib.parse import quote

from django.contrib import admin
from django.db.models import QuerySet
from django.db.models.functions import Length
from django.http import HttpRequest
from django.template.defaultfilters import filesizeformat
from django.utils.html import format_html
from django.utils.translation import gettext_lazy as _

from rabisite.builtin import models
from rabisite.runtime.admin import ReadOnlyAdmin, read_only


@admin.register(models.File)
class FileAdmin(ReadOnlyAdmin):
    list_display = ["name", "plan", "mime_type", "size", "download"]
    search_fields = ["name", "plan__title"]

    def get_queryset(self, request: HttpRequest) -> QuerySet[models.File]:
        return models.File.objects.select_related("plan__persona").defer("content").annotate(size=Length("content"))

    @admin.display(description=_("size"), ordering="size")
    def size(self, file: Any) -> str:
        return filesizeformat(file.size)

    @admin.display(description=_("file"))
    def download(self, file: models.File) -> str:
        plan = file.plan
        address = f"/api/roles/{plan.persona.role_id}/plans/{plan.plan_id}/attachments/{file.attachment_id}"
        return format_html('<a href="{}">{}</a>', quote(address), _("Download"))


read_only(
    models.Feedback,
    list_display=["created_at", "plan", "author", "kind", "text"],
    list_filter=["author", "kind"],
    search_fields=["text", "plan__title"],
)
read_only(
    models.HistoryRecord,
    list_display=["recorded_at", "plan", "kind"],
    list_filter=["kind"],
    search_fields=["plan__title"],
    ordering=["-pk"],
)
read_only(models.StoredReply, list_display=["created_at", "key", "path", "status"], search_fields=["key", "path"])
read_only(models.Event, list_display=["created_at", "name", "data"], list_filter=["name"])
read_only(models.Identity, list_display=["guid"], readonly_fields=["guid"])
