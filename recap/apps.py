from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RecapConfig(AppConfig):
    name = "recap"
    verbose_name = _("Recaps")

    def ready(self) -> None:
        from rabisite.host import link
        from rabisite.host.install import RECAP_PLUGIN, package
        from rabisite.runtime import tasks
        from recap import hosted, schedule

        package.extend(hosted.at_install, replaces=RECAP_PLUGIN)
        tasks.register("recaps", schedule.run, leased=True)
        link.accompany(hosted.post)
        link.on_call("page.presence", hosted.Presence, hosted.note_presence)
        link.on_call("page.recap", hosted.Asked, hosted.start)
        link.on_call("page.dismiss", hosted.Dismissed, hosted.dismiss)
        link.on_call("recap", str, hosted.answer_command)
