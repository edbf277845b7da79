from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RuntimeConfig(AppConfig):
    name = "rabisite.runtime"
    verbose_name = _("Site")

    def ready(self) -> None:
        from rabisite.runtime import daily_backups, health, live, options, peers, retention, tasks

        tasks.register("peers", peers.relay_notices)
        tasks.register("health", health.run)
        tasks.register("daily-backups", daily_backups.run, leased=True)
        tasks.register("retention", retention.run, leased=True)
        live.after_a_gap(options.CHANGED)
        tasks.register("settings", options.follow_changes)
