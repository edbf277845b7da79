from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class HostConfig(AppConfig):
    name = "rabisite.host"
    verbose_name = _("Agent hosts")

    def ready(self) -> None:
        from rabisite.host import catalogue, hosts, link, locate, presenting, prompts
        from rabisite.runtime import tasks

        tasks.register("hosts", hosts.follow)
        tasks.register("orphaned-prompts", prompts.doubt_the_orphans)
        link.accompany(prompts.settle_all)
        link.on_event("sessions", catalogue.Batch, catalogue.receive)
        link.on_event("origin", str, hosts.note_origin)
        link.on_call("page.envelope", presenting.Asked, presenting.for_host)
        link.on_call("page.locate", locate.Wanted, locate.for_host)
