"""Rules that move idle sessions forward, and the record of every send. This is the only copy."""

from datetime import datetime
from functools import cached_property
from typing import Any, Self

from django.core.validators import MaxLengthValidator, MaxValueValidator, MinValueValidator
from django.db import models, transaction
from django.db.models import Q
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import OfAPlan, PlanKey, Sourced
from rabisite.access.callers import THIS_MACHINE
from rabisite.access.models import Act
from rabisite.manager import wire
from rabisite.runtime import live, paths, preferences
from rabisite.sessions import catalogue
from rabisite.sessions.models import Message, Session

# The status of the rule for a session's own to-do list. No Manager has it.
TODOS = "@todos"


def todos_status() -> wire.Status:
    name = preferences.in_both(lambda: gettext("Open to-dos"))
    meaning = preferences.in_both(lambda: gettext("A session has no current plan, and its own to-do list is not done."))
    return wire.Status(TODOS, name["zh"], name["en"], meaning["zh"], meaning["en"], role="todos")


def _between(low: float, high: float) -> list[MinValueValidator | MaxValueValidator]:
    return [MinValueValidator(low), MaxValueValidator(high)]


class Condition(models.TextChoices):
    CHANGED = "changed", _("The plan has changed")
    FEEDBACK = "feedback", _("Your feedback has not reached it")
    DUE = "due", _("The plan is due")


class Action(models.TextChoices):
    INSPECT = "inspect", _("Check and update the plan only")
    CONTINUE = "continue", _("Go on with authorised work")


class Trigger(models.TextChoices):
    MANUAL = "manual", _("By hand")
    CHANGE = "change", _("After a change")
    IDLE = "idle", _("After a turn")
    STOP = "stop", _("When the session stopped")
    STARTUP = "startup", _("At start-up")
    DUE = "due", _("When due")
    QUEUE = "queue", _("From the queue")
    CHECK = "check", _("After a failed check")
    RESET = "reset", _("After a usage limit")
    RESTART = "restart", _("After a restart")


class Policy(Sourced):
    """The rules of one persona in one workspace."""

    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    path = models.CharField(_("workspace"), max_length=1000)
    workspace = models.CharField(max_length=1000, editable=False)  # `path` in normal form
    enabled = models.BooleanField(_("Advance automatically"), default=False)
    events = models.BooleanField(_("After changes, feedback and finished turns"), default=True)
    startup = models.BooleanField(_("After a start or a reconnection"), default=False)
    due = models.BooleanField(_("Every minute, for plans that are due"), default=False)
    dry_run = models.BooleanField(_("Dry run: record, but send nothing"), default=False)
    daily_budget = models.IntegerField(_("Sends in 24 hours"), default=50, validators=_between(1, 100_000))
    quiet_from = models.TimeField(_("Quiet from"), null=True, blank=True)
    quiet_until = models.TimeField(_("Quiet until"), null=True, blank=True)
    time_zone = models.CharField(_("Time zone"), max_length=60, default="UTC")
    # It rises with every save, and an editor names the one that they began from.
    revision = models.IntegerField(default=0, editable=False)
    # What the Manager last said: its statuses, and whether it advances this workspace itself.
    statuses_body = models.TextField(default="[]", editable=False)
    rabi_advances = models.BooleanField(default=False, editable=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "role_id", "workspace"], name="one_policy")]
        verbose_name = verbose_name_plural = _("advancement rules")

    def __str__(self) -> str:
        return f"{self.role_id} · {paths.workspace_name(self.path)}"

    @property
    def statuses(self) -> dict[str, wire.Status]:
        """All that can have a rule: the Manager's statuses, and the agents' own to-dos."""
        known = {each.key: each for each in self.managers_statuses}
        return known | {TODOS: todos_status()} if known else known

    @property
    def managers_statuses(self) -> list[wire.Status]:
        return wire.load(self.statuses_body, list[wire.Status])

    @property
    def worktrees(self) -> "models.QuerySet[Session, str]":
        """The worktrees of its workspace that have no rules of their own in use. It can stand inside a query."""
        own = Policy.objects.filter(source=self.source, role_id=self.role_id, enabled=True)
        return catalogue.worktrees_of(self.workspace).exclude(workspace__in=own.values("workspace"))

    @cached_property
    def places(self) -> set[str]:
        return {self.workspace, *self.worktrees}

    @cached_property
    def by_status(self) -> dict[str, "Rule"]:
        return {rule.status: rule for rule in self.rules.all()} if self.pk else {}


class Rule(models.Model):
    policy = models.ForeignKey(Policy, models.CASCADE, related_name="rules")
    status = models.CharField(_("status"), max_length=100)
    enabled = models.BooleanField(_("Use this rule"), default=False)
    prompt = models.TextField(_("Prompt"), blank=True, validators=[MaxLengthValidator(8000)])
    condition = models.CharField(_("Send when"), max_length=10, choices=Condition, default=Condition.CHANGED)
    action = models.CharField(_("The agent may"), max_length=10, choices=Action, default=Action.INSPECT)
    cooldown_minutes = models.IntegerField(_("Cooldown (minutes)"), default=10, validators=_between(1, 10_080))
    max_runs_per_step = models.IntegerField(_("Sends for one step"), default=3, validators=_between(1, 20))
    # What the turns that it starts may use in 24 hours.
    budget_usd = models.FloatField(_("Budget in 24 hours (USD)"), null=True, blank=True, validators=_between(0.01, 1e6))
    budget_tokens = models.BigIntegerField(
        _("Budget in 24 hours (tokens)"), null=True, blank=True, validators=_between(1, 10**12)
    )

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["policy", "status"], name="one_rule_a_status")]
        verbose_name = _("rule")
        verbose_name_plural = _("rules")

    def __str__(self) -> str:
        return self.status

    @property
    def has_budget(self) -> bool:
        return self.budget_usd is not None or self.budget_tokens is not None


class ReceiptQuerySet(models.QuerySet["Receipt"]):
    """The states of `Receipt.state`, for queries."""

    def sent(self) -> Self:
        """Those whose prompt has left or may have, which is what counts against a limit."""
        return self.filter(Q(is_open=True) | ~Q(ending=""))

    def accepted(self) -> Self:
        return self.sent().filter(Q(is_open=False) | Q(message=None) | Q(message__was_handed=True))

    def uncertain(self) -> Self:
        return self.filter(is_open=True, message__was_handed=False, message__state=Message.State.UNCERTAIN)

    def refused(self) -> Self:
        return self.filter(is_open=False, ending="", is_dry=False).exclude(kind=Receipt.Kind.INHERITED)


class Receipt(OfAPlan):
    """Committed with its message, before the send. Its two constraints are what prevent a second one.

    While it is open, its message says how the send stands. It is closed with an `ending` after
    its turn, or without one if nothing was sent. So its outcome outlasts the message.
    """

    class Kind(models.TextChoices):
        RULE = "rule"
        START = "start"  # of a task
        CHECK = "check"  # A task's check has failed.
        RESUME = "resume"  # after a usage limit, or a restart of the site
        INHERITED = "inherited"  # Rabi's own advancement has sent this change.

    class State(models.TextChoices):
        SENDING = "sending", _("Sending")
        ACCEPTED = "accepted", _("Sent")
        UNCERTAIN = "uncertain", _("Uncertain")
        REFUSED = "refused", _("Not sent")
        RECORDED = "recorded", _("Dry run")
        INHERITED = "inherited", _("Left to Rabi's own advancement")

    receipt_id = models.CharField(_("id"), max_length=60, unique=True)
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.RULE, editable=False)
    message = models.OneToOneField(Message, models.SET_NULL, null=True, related_name="+", editable=False)
    workspace = models.CharField(_("workspace"), max_length=1000)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    status = models.CharField(_("status"), max_length=100)  # of the plan, whose rule's budget it counts against
    trigger = models.CharField(_("trigger"), max_length=10, choices=Trigger)
    # The rule as it was, and the change that it was sent for. A start has none of these.
    condition = models.CharField(_("Send when"), max_length=10, choices=Condition, blank=True)
    action = models.CharField(_("The agent may"), max_length=10, choices=Action, blank=True)
    step_id = models.CharField(_("step id"), max_length=wire.ID_LIMIT, blank=True)
    # Null keeps a start out of `one_send_a_change`.
    fingerprint = models.CharField(max_length=64, null=True, editable=False)  # noqa: DJ001
    standing = models.CharField(max_length=64, editable=False)  # of the plan's status, step and progress
    prompt = models.TextField(_("Prompt"))
    # Dry runs are counted apart, so that they use up no budget or cooldown.
    is_dry = models.BooleanField(_("Dry run"), default=False)
    # From the claim until the turn is over, or until it is known that nothing was sent.
    is_open = models.BooleanField(_("open"), default=False)
    ending = models.CharField(_("turn ended"), max_length=30, blank=True)
    created_at = models.DateTimeField(_("time"))
    # What cooldowns and budgets count from: `created_at`, unless the clock has been set back past that.
    counted_at = models.DateTimeField(editable=False, db_index=True)
    ended_at = models.DateTimeField(_("ended"), null=True, db_index=True)

    objects = ReceiptQuerySet.as_manager()

    class Meta:
        ordering = ["-created_at"]
        constraints = [
            models.UniqueConstraint(
                fields=["source", "role_id", "plan_id", "condition", "fingerprint", "is_dry"], name="one_send_a_change"
            ),
            models.UniqueConstraint(fields=["session_id"], condition=Q(is_open=True), name="one_open_a_session"),
        ]
        verbose_name = _("dispatch receipt")
        verbose_name_plural = _("dispatch receipts")

    def __str__(self) -> str:
        return self.receipt_id

    @property
    def state(self) -> "Receipt.State":
        if self.kind == self.Kind.INHERITED:
            return self.State.INHERITED
        if self.is_dry:
            return self.State.RECORDED
        if not self.is_open:
            return self.State.ACCEPTED if self.ending else self.State.REFUSED
        # A message is dropped only once it is settled, and a refusal would have closed the receipt.
        if self.message is None or self.message.was_handed:
            return self.State.ACCEPTED
        if self.message.state == Message.State.UNCERTAIN:
            return self.State.UNCERTAIN
        return self.State.SENDING

    @property
    def reason(self) -> str:
        if self.message and self.state in (self.State.REFUSED, self.State.UNCERTAIN):
            return str(self.message.error)
        return ""

    @property
    def is_a_start(self) -> bool:
        return self.kind == self.Kind.START

    @property
    def has_failed(self) -> bool:
        return self.ending in Session.FAILURES


class StallQuerySet(models.QuerySet["Stall"]):
    def resume(self, now: datetime) -> None:
        """A person lets these plans be sent again, although they have not changed."""
        self.release(resumptions=models.F("resumptions") + 1, resumed_at=now)

    @transaction.atomic
    def release(self, **more: Any) -> None:
        for stall in self.filter(is_holding=True):
            Stall.objects.filter(pk=stall.pk).update(is_holding=False, **more)
            announce_change(stall.key)


class Stall(OfAPlan):
    """A plan that its sends did not change. It holds while the plan's `standing` is the same, or until resumed."""

    standing = models.CharField(max_length=64, editable=False)
    is_holding = models.BooleanField(_("holds"), default=True)
    after_failure = models.BooleanField(_("after a failed turn"), default=False)
    since = models.DateTimeField(_("time"))
    # Part of a change's fingerprint, so that a resumed plan can be sent again without having changed.
    resumptions = models.IntegerField(default=0, editable=False)
    resumed_at = models.DateTimeField(_("resumed"), null=True)

    objects = StallQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "role_id", "plan_id"], name="one_stall")]
        verbose_name = _("stalled plan")
        verbose_name_plural = _("stalled plans")

    def __str__(self) -> str:
        return self.plan_id


class Brake(models.Model):
    """The one row that can halt all advancement. Every claim reads it."""

    is_stopped = models.BooleanField(_("stopped by a person"), default=False)
    is_paused = models.BooleanField(_("paused after failed turns"), default=False)
    failures = models.IntegerField(_("failed turns in a row"), default=0)

    class Meta:
        verbose_name = verbose_name_plural = _("stop-all switch")

    def __str__(self) -> str:
        return str(self._meta.verbose_name)

    @classmethod
    def lock(cls) -> "Brake":
        return cls.objects.select_for_update().get_or_create(pk=1)[0]

    @classmethod
    @transaction.atomic
    def switch(cls, *, stop: bool, now: datetime, who: str = THIS_MACHINE) -> None:
        """Stop or resume all advancement. Resuming also releases plans whose turns failed."""
        brake = cls.lock()
        brake.is_stopped = stop
        if not stop:
            if brake.is_paused:
                Stall.objects.filter(after_failure=True).resume(now)
            brake.is_paused, brake.failures = False, 0
        brake.save()
        Act.objects.create(who=who, kind=Act.Kind.STOPPED if stop else Act.Kind.RESUMED)
        live.publish_on_commit([topics.RECEIPTS, topics.RELEASED])


def announce_change(key: PlanKey) -> None:
    """Tell the plan's panel and the automation that one of its receipts, or its stall, changed."""
    live.publish_on_commit([topics.detail(*key[1:]), topics.recheck(*key[1:]), topics.RECEIPTS])
