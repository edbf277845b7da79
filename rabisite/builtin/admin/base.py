from typing import Any

from django.contrib import messages
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils.translation import gettext as _

from rabisite.builtin import events
from rabisite.manager import config
from rabisite.runtime.admin import ModelAdmin
from rabisite.runtime.forms import MergingForm


class OwningAdmin(ModelAdmin):
    """For what people edit. Every change is announced, so that open panels follow it."""

    form: Any = MergingForm

    def announce(self, row: Any) -> None:
        events.emit("persona_changed")

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        self.announce(form.instance)

    def delete_model(self, request: HttpRequest, obj: Any) -> None:
        self.announce(obj)
        obj.delete()

    def delete_queryset(self, request: HttpRequest, queryset: QuerySet[Any]) -> None:
        with transaction.atomic():
            for row in queryset:
                self.delete_model(request, row)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        """Allow deleting a plan's records with it, although they cannot be deleted alone."""
        listed, counts, _permissions, protected = super().get_deleted_objects(objs, request)
        return listed, counts, set(), protected

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.method == "GET" and config.target().kind != "builtin":
            messages.warning(request, _("The site is connected to another Manager, so it does not show these."))
        return super().changelist_view(request, extra_context)
