from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RuntimeConfig(AppConfig):
    name = "rabisite.runtime"
    verbose_name = _("Site")

    def ready(self) -> None:
        from rabisite.runtime import options, tasks

        tasks.register("settings", options.follow_changes)
