from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save
from django.utils.translation import gettext_lazy as _


class ToolsConfig(AppConfig):
    name = "rabisite.tools"
    label = "agent"  # Stored tables, backups and migrations go by this name.
    verbose_name = _("Agent hooks")

    def ready(self) -> None:
        from rabisite.access import backends, roles
        from rabisite.agents.dsh import link
        from rabisite.agents.dsh.install import AGENT_PLUGIN, package
        from rabisite.runtime import retention
        from rabisite.tools import context, dsh_config, hooks, records, required, resources, skills, tools
        from rabisite.tools.models import RequiredPersona

        roles.let_agents_use(
            "/agent/hook", "/agent/received", "/agent/token", "/agent/tool", "/agent/usage", "/agent/wait"
        )
        package.extend(dsh_config.at_install, replaces=AGENT_PLUGIN)
        retention.register(records.expired)
        backends.grant_to_admins(*(f"agent.{verb}_requiredpersona" for verb in ("view", "add", "change", "delete")))
        for signal in (post_save, post_delete):
            signal.connect(required.announce, RequiredPersona)
        link.run_while_connected(dsh_config.post)
        link.run_while_connected(context.post)
        link.run_while_connected(required.post)
        link.on_event("prompted", str, context.note_prompt)
        link.on_call("tool", tools.Invocation, tools.run)
        link.on_call("hook", hooks.HookEvent, hooks.run)
        link.on_call("gate", resources.Attempt, resources.gate)
        link.on_call("skills", str, skills.for_host)
        link.on_call("skill", skills.SkillCall, skills.load_for_host)
