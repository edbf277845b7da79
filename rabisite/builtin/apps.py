from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BuiltinConfig(AppConfig):
    name = "rabisite.builtin"
    verbose_name = _("Built-in Manager")

    def ready(self) -> None:
        from rabisite import manager
        from rabisite.builtin import delivery
        from rabisite.builtin.api.in_process import InProcessTransport
        from rabisite.builtin.retention import expired
        from rabisite.host.models import message_changed
        from rabisite.runtime import retention, slots

        manager.serve_in_process(InProcessTransport())
        message_changed.connect(delivery.note_change)
        retention.register(expired)
        for slot in ("add_persona", "add_route", "write_plan", "welcome"):
            slots.fill(slot, f"builtin/{slot}.html", when=lambda: manager.config.target().is_in_process)
