from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class AgentConfig(AppConfig):
    name = "rabisite.agent"
    verbose_name = _("Agent hooks")

    def ready(self) -> None:
        from rabisite.access import roles
        from rabisite.agent import context, dsh_config, hooks, records, resources, skills, tools
        from rabisite.host.dsh import link
        from rabisite.host.install import AGENT_PLUGIN, package
        from rabisite.runtime import retention

        roles.let_agents_use("/agent/hook", "/agent/received", "/agent/token", "/agent/tool", "/agent/wait")
        package.extend(dsh_config.at_install, replaces=AGENT_PLUGIN)
        retention.register(records.expired)
        link.run_while_connected(dsh_config.post)
        link.run_while_connected(context.post)
        link.on_event("prompted", str, context.note_prompt)
        link.on_call("tool", tools.Invocation, tools.run)
        link.on_call("hook", hooks.HookEvent, hooks.run)
        link.on_call("gate", resources.Attempt, resources.gate)
        link.on_call("skills", str, skills.for_host)
        link.on_call("skill", skills.SkillCall, skills.load_for_host)
