from django.contrib import admin

from rabisite.agents.models import Bridge
from rabisite.runtime.admin import ReadOnlyAdmin


@admin.register(Bridge)
class BridgeAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "origins", "version", "objection"]
