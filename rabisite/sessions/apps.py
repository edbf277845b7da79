from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SessionsConfig(AppConfig):
    name = "rabisite.sessions"
    label = "host"  # Stored tables, backups and migrations go by this name.
    verbose_name = _("Agent hosts")

    def ready(self) -> None:
        from django.db.models.signals import post_delete

        from rabisite.access import callers, proofs
        from rabisite.access.models import Token
        from rabisite.agents.dsh import frames, hosts, link, routing, turns, usage
        from rabisite.agents.dsh.driver import DshDriver
        from rabisite.agents.relayed.driver import RelayedDriver
        from rabisite.runtime import live, peers, retention, tasks
        from rabisite.sessions import catalogue, drivers, locate, message_cards, messages, topics
        from rabisite.sessions.hooks import watcher
        from rabisite.sessions.hooks.driver import HooksDriver
        from rabisite.sessions.retention import expired
        from rabisite.sessions.runs import upkeep
        from rabisite.sessions.runs.driver import RunDriver
        from rabisite.sessions.turns import following
        from rabisite.sessions.usage import counting

        for driver in (DshDriver(), HooksDriver(), RelayedDriver(), RunDriver()):
            drivers.register(driver)
        tasks.register("hosts", hosts.follow)
        tasks.register("terminals", watcher.run, leased=True)
        tasks.register("runs", upkeep.run, leased=True)
        tasks.register("turns", following.run, leased=True)
        tasks.register("usage", counting.run, leased=True)
        tasks.register("interrupted-messages", messages.mark_interrupted)
        retention.register(expired)
        live.after_a_gap(topics.HOSTS)
        peers.answer(routing.QUESTION, routing.answer)
        post_delete.connect(hosts.revoke, Token)
        callers.recognise(frames.holder_of)
        callers.recognise(hosts.holder_of)
        proofs.add_installed_tokens(hosts.token_digests)
        link.on_call("signInFrame", str, frames.sign_in)
        link.on_event("sessions", catalogue.Batch, catalogue.receive)
        link.on_event("usage", usage.BridgeLog, usage.receive)
        link.run_while_connected(usage.catch_up)
        link.on_call("turn", turns.TurnCall, turns.begin)
        link.on_call("stopping", str, turns.stop)
        link.on_event("origin", str, hosts.note_origin)
        link.on_call("page.envelope", message_cards.CardCall, message_cards.for_host)
        link.on_call("page.locate", locate.LocateCall, locate.for_host)
