from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext_lazy as _


class ToolsConfig(AppConfig):
    name = "rabisite.tools"
    label = "agent"  # Stored tables, backups and migrations go by this name.
    verbose_name = _("Agent hooks")

    def ready(self) -> None:
        from rabisite.access import backends, roles
        from rabisite.agents import dsh
        from rabisite.runtime import retention
        from rabisite.tools import context, dsh_config, hooks, records, required, resources, skills, tools
        from rabisite.tools.models import RequiredPersona

        roles.let_agents_use(
            "/agent/hook",
            "/agent/listen",
            "/agent/received",
            "/agent/token",
            "/agent/tool",
            "/agent/usage",
            "/agent/wait",
        )
        dsh.extend_package(dsh_config.at_install, replaces=dsh.AGENT_PLUGIN)
        retention.register(records.expired)
        backends.grant_to_admins(*(f"agent.{verb}_requiredpersona" for verb in ("view", "add", "change", "delete")))
        for signal in (post_save, post_delete):
            signal.connect(required.announce, RequiredPersona)
        dsh.run_while_connected(dsh_config.post)
        dsh.run_while_connected(context.post)
        dsh.run_while_connected(required.post)
        dsh.on_event("prompted", str, context.note_prompt)
        dsh.on_call("tool", tools.Invocation, tools.run)
        dsh.on_call("hook", hooks.HookEvent, hooks.run)
        dsh.on_call("gate", resources.Attempt, resources.gate)
        dsh.on_call("skills", str, skills.for_host)
        dsh.on_call("skill", skills.SkillCall, skills.load_for_host)
