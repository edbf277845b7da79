from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BuiltinConfig(AppConfig):
    name = "rabisite.builtin"
    verbose_name = _("Built-in Manager")

    def ready(self) -> None:
        from rabisite.builtin import delivery
        from rabisite.builtin.retention import expired
        from rabisite.host.models import message_changed
        from rabisite.runtime import retention

        message_changed.connect(delivery.note_change)
        retention.register(expired)
