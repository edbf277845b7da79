from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class PlansConfig(AppConfig):
    name = "plans"
    verbose_name = _("Plans: rules, receipts and the cache")

    def ready(self) -> None:
        from plans import retention as own_retention
        from plans import topics
        from plans.advance import automation, receipts, resuming
        from plans.alerts import returns, watch
        from plans.archive import delivery
        from plans.branches import upkeep
        from plans.cache import backfill, details, follower, placing, polling
        from plans.checks import watch as checks
        from plans.feedback import sending
        from plans.lookup import steps as plan_steps
        from plans.pulls import following
        from plans.sidebar import badges, waiting
        from plans.starting import queueing, repeating
        from plans.writing import forks
        from rabisite.access import backends, roles
        from rabisite.agents import dsh
        from rabisite.runtime import live, retention, tasks
        from rabisite.sessions import going_on, sender
        from rabisite.sessions.models import message_changed
        from rabisite.sessions.turns import steps

        tasks.register("plan-cache", follower.follow, leased=True)
        tasks.register("plan-backfill", backfill.run, leased=True)
        tasks.register("plan-placing", placing.run, leased=True)
        tasks.register("plan-attention", polling.keep_fresh)
        tasks.register("plan-advance", automation.run, leased=True)
        tasks.register("going-on", resuming.run, leased=True)
        tasks.register("plan-archive", delivery.run, leased=True)
        tasks.register("plan-alerts", watch.run, leased=True)
        tasks.register("plan-returns", returns.run, leased=True)
        tasks.register("plan-forks", forks.run, leased=True)
        tasks.register("task-queue", queueing.run, leased=True)
        tasks.register("task-repeats", repeating.run, leased=True)
        tasks.register("task-branches", upkeep.run, leased=True)
        tasks.register("task-checks", checks.run, leased=True)
        tasks.register("task-pulls", following.run, leased=True)
        tasks.register("interrupted-feedback", sending.finish_interrupted, leased=True)
        sender.plans = sending.Plans()
        going_on.is_a_task = resuming.is_a_task
        steps.register(plan_steps.current)
        message_changed.connect(details.note_delivery)
        message_changed.connect(receipts.note_change)
        editing = (
            f"plans.{verb}_{model}" for verb in ("view", "add", "change", "delete") for model in ("policy", "rule")
        )
        backends.grant_to_admins(*editing, "plans.view_receipt")
        roles.require_below(roles.Role.ADMIN, "/advance/settings/")
        roles.require(roles.Role.ADMIN, "/rabiroute/plan-advance")
        roles.require(roles.Role.VIEWER, "/rabiroute/plan-advance", action="check")
        roles.require(roles.Role.OPERATOR, "/rabiroute/plan-advance", action="run")
        roles.let_agents_read(
            "/rabiroute/plan-events", "/rabiroute/plan-panel", "/rabiroute/plan-statuses", "/rabiroute/workspace-plans"
        )
        roles.let_frames_use("/panel/", "/workspace/", "/advance/", "/ws/events/")
        retention.register(own_retention.expired)
        live.after_a_gap(topics.STATE, topics.RECEIPTS, topics.RELEASED)
        dsh.run_while_connected(badges.post)
        dsh.run_while_connected(badges.post_site)
        dsh.run_while_connected(badges.end_looking)
        dsh.run_while_connected(waiting.post)
        dsh.on_event("looking", bool, badges.note_looking)
        dsh.on_call("page.workspace", str, badges.is_routed)
