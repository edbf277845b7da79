from collections.abc import Container
from typing import TYPE_CHECKING, Any

from django.contrib import admin
from django.db.models import Model, QuerySet
from django.http import HttpRequest
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.forms import MergingForm
from rabisite.runtime.models import Lease, Setting

# Django's classes are generic only to the type checker.
if TYPE_CHECKING:
    ModelAdmin = admin.ModelAdmin[Any]
    TabularInline = admin.TabularInline[Any, Any]
else:
    ModelAdmin, TabularInline = admin.ModelAdmin, admin.TabularInline


class ReadOnlyAdmin(ModelAdmin):
    """For rows that the site writes itself: caches and records."""

    allows: Container[str] = ()  # "change" or "delete", for those who have that permission

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "change" in self.allows and super().has_change_permission(request, obj)

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return "delete" in self.allows and super().has_delete_permission(request, obj)


def read_only(model: type[Model], **attributes: Any) -> None:
    """Register a model whose admin needs only attributes, such as `list_display`."""
    admin.site.register(model, ReadOnlyAdmin, **attributes)


class SettingForm(MergingForm):
    def clean_value(self) -> str:
        option = options.registered().get(self.instance.name)
        value: str = self.cleaned_data["value"]
        return str(option.parse(value)) if option else value


@admin.register(Setting)
class SettingAdmin(ReadOnlyAdmin):
    allows = ["change"]
    form = SettingForm
    list_display = ["name", "meaning", "value", "changed_at"]
    readonly_fields = ["name", "meaning", "changed_at"]
    fields = ["name", "meaning", "value", "changed_at"]

    @admin.display(description=_("meaning"))
    def meaning(self, setting: Setting) -> str:
        option = options.registered().get(setting.name)
        return str(option.label) if option else ""

    def get_queryset(self, request: HttpRequest) -> QuerySet[Setting]:
        secrets = [name for name, option in options.registered().items() if option.field == "secret"]
        return super().get_queryset(request).exclude(name__in=secrets)

    def save_model(self, request: HttpRequest, obj: Setting, form: Any, change: bool) -> None:
        options.save({obj.name: obj.value})


read_only(Lease, list_display=["name", "holder", "expires_at"])
