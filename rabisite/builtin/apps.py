from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BuiltinConfig(AppConfig):
    name = "rabisite.builtin"
    verbose_name = _("Built-in Manager")

    def ready(self) -> None:
        from rabisite.builtin import delivery
        from rabisite.runtime import tasks

        tasks.register("builtin-delivery", delivery.run, leased=True)
