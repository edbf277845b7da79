from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AccessConfig(AppConfig):
    name = "rabisite.access"
    verbose_name = _("Access")

    def ready(self) -> None:
        from rabisite.access import checks, policy  # noqa: F401 - The checks register themselves.
        from rabisite.access.retention import expired
        from rabisite.runtime import options, retention

        options.register(options.Section("embedding", _("Embedding"), [policy.FRAME_ORIGINS], order=40))
        retention.register(expired)
