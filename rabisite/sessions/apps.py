from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SessionsConfig(AppConfig):
    name = "rabisite.sessions"
    label = "host"  # Stored tables, backups and migrations go by this name.
    verbose_name = _("Agent hosts")

    def ready(self) -> None:
        from rabisite.runtime import live, retention, tasks
        from rabisite.sessions import drivers, messages, metering, sender, topics
        from rabisite.sessions.retention import expired
        from rabisite.sessions.runs import upkeep
        from rabisite.sessions.runs.driver import RunDriver
        from rabisite.sessions.terminals import listeners, watcher
        from rabisite.sessions.terminals.driver import TerminalDriver
        from rabisite.sessions.turns import following
        from rabisite.sessions.usage import counting

        drivers.for_local_agents.update({True: RunDriver, False: TerminalDriver})
        tasks.register("terminals", watcher.run, leased=True)
        tasks.register("listeners", listeners.keep_believing)
        tasks.register("runs", upkeep.run, leased=True)
        tasks.register("turns", following.run, leased=True)
        tasks.register("usage", counting.run, leased=True)
        tasks.register("messages", sender.run, leased=True)
        tasks.register("usage-resets", metering.announce_resets, leased=True)
        tasks.register("interrupted-messages", messages.mark_interrupted)
        retention.register(expired)
        live.after_a_gap(topics.HOSTS)
