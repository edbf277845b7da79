from django.utils.translation import gettext_lazy as _

from rabisite.runtime import options
from rabisite.runtime.options import Between, Option, switch

ENFORCE = Option(
    "enforce_agent_communication",
    True,
    switch,
    _("Keep messages between agents out of the shell"),
    _("Denies shell commands that name the routes for prompting sessions and sending messages."),
    owner_only=True,
)
HOOKS = Option("agent_hooks_enabled", True, switch, _("Tell the Manager of prompts, tool calls and finished turns"))
HOOK_DEADLINE = Option(
    "hook_timeout_ms",
    60_000,
    Between(100, 120_000),
    _("Hook deadline (ms)"),
    _("After a timeout, that session's hooks are skipped until the Manager answers again."),
)
CONTEXT = Option("plan_context_enabled", True, switch, _("Show each session its plans"))
CONTEXT_PLANS = Option("plan_context_max_plans", 16, Between(1, 64), _("Plans at most"))
CONTEXT_TEXT = Option("plan_context_text_limit", 300, Between(20, 2000), _("Characters in a field"))
SKILLS = Option("workspace_skills_enabled", True, switch, _("Offer the skills of the workspace's personas"))
SKILL_CACHE = Option("workspace_skill_cache_ms", 30_000, Between(100, 3_600_000), _("Keep the list (ms)"))

options.register(options.Section("tools", _("Agent tools"), [ENFORCE], order=16, is_for_rabi_or_dsh=True))
options.register(options.Section("hooks", _("Hooks"), [HOOKS, HOOK_DEADLINE], order=16, is_for_rabi_or_dsh=True))
options.register(options.Section("context", _("Plan context"), [CONTEXT, CONTEXT_PLANS, CONTEXT_TEXT], order=16))
options.register(
    options.Section("skills", _("Workspace skills"), [SKILLS, SKILL_CACHE], order=16, is_for_rabi_or_dsh=True)
)
