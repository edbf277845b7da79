from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BuiltinConfig(AppConfig):
    name = "rabisite.builtin"
    verbose_name = _("Built-in Manager")
