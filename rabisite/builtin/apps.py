from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class BuiltinConfig(AppConfig):
    name = "rabisite.builtin"
    verbose_name = _("Built-in Manager")

    def ready(self) -> None:
        from django.db.models.signals import post_delete

        from rabisite import manager
        from rabisite.builtin import delivery, store
        from rabisite.builtin.api.in_process import InProcessTransport
        from rabisite.builtin.models import Persona
        from rabisite.builtin.retention import expired
        from rabisite.builtin.sample.agent import Sample
        from rabisite.runtime import retention, slots
        from rabisite.sessions import agents
        from rabisite.sessions.models import message_changed

        manager.serve_in_process(InProcessTransport())
        agents.register(Sample())
        message_changed.connect(delivery.note_change)
        post_delete.connect(store.delete_rules, Persona)
        retention.register(expired)
        for slot in ("add_persona", "add_route", "write_plan", "welcome"):
            slots.fill(slot, f"builtin/{slot}.html", when=lambda: manager.config.target().is_in_process)
