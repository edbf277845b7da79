from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class RecapConfig(AppConfig):
    name = "recap"
    verbose_name = _("Recaps")

    def ready(self) -> None:
        from plans.alerts import attention
        from rabisite.access import roles
        from rabisite.agents import dsh
        from rabisite.runtime import slots, tasks
        from recap import bridge_calls, looks, other_profiles, schedule

        roles.require(roles.Role.VIEWER, "/recap/presence/")
        roles.let_frames_use("/recap/")
        roles.let_agents_use(other_profiles.PATH)
        slots.fill("panel.head", "recap/head.html")
        slots.fill("session.buttons", "recap/button.html")
        slots.fill("session.top", "recap/card.html")
        dsh.extend_package(bridge_calls.at_install, replaces=dsh.RECAP_PLUGIN)
        attention.last_looks = looks.last
        tasks.register("recaps", schedule.run, leased=True)
        dsh.run_while_connected(bridge_calls.post)
        dsh.on_call("page.presence", bridge_calls.Presence, bridge_calls.note_presence)
        dsh.on_call("page.recap", bridge_calls.RecapCall, bridge_calls.start)
        dsh.on_call("page.dismiss", bridge_calls.Dismissed, bridge_calls.dismiss)
        dsh.on_call("recap", str, bridge_calls.answer_command)
