from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AccessConfig(AppConfig):
    name = "rabisite.access"
    verbose_name = _("Access")

    def ready(self) -> None:
        from rabisite.access import policy
        from rabisite.runtime import options

        options.register(options.Section("embedding", _("Embedding"), [policy.FRAME_ORIGINS], order=40))
