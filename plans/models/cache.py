"""The cache of what a Manager owns, all of which can be deleted at any time."""

from functools import cached_property
from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from plans.models.base import OfAPlan, PlanKey, Sourced
from rabisite.manager import wire


class Link(Sourced):
    """The state of the connection to one target, and the source that last answered there."""

    class Activity(models.TextChoices):
        IDLE = "", _("Idle")
        EVENTS = "events", _("Reading changes")
        SCAN = "scan", _("Scanning")

    target = models.TextField(_("target"), unique=True)
    listed = models.BooleanField(_("personas read"), default=False)
    routes_read = models.BooleanField(_("routes read"), default=False)
    live = models.BooleanField(_("receives plan events"), default=False)
    opened_at = models.DateTimeField(_("stream opened"), null=True)
    checked_at = models.DateTimeField(_("last check"), null=True)
    activity = models.CharField(_("activity"), max_length=10, choices=Activity, blank=True)
    routes_problem = models.TextField(blank=True, editable=False)
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name = _("connection")
        verbose_name_plural = _("connections")

    def __str__(self) -> str:
        return self.target


class Persona(Sourced):
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    name = models.TextField(_("name"), blank=True)
    position = models.IntegerField(default=0)
    # False for one that is known only from a binding or an event, or that the Manager stopped listing.
    listed = models.BooleanField(_("listed"), default=False)
    route_id = models.CharField(_("route"), max_length=wire.ID_LIMIT, blank=True)
    workspaces = models.JSONField(_("workspaces"), default=list)
    wants_scan = models.BooleanField(_("waits for a scan"), default=True)
    verified_at = models.DateTimeField(_("last complete read"), null=True)
    # The newest update that the last complete read saw. A catch-up reads back to here.
    watermark = models.DateTimeField(null=True)
    unreadable = models.IntegerField(_("unreadable plans"), default=0)
    problem = models.TextField(blank=True)

    class Meta:
        ordering = ["position", "role_id"]
        constraints = [models.UniqueConstraint(fields=["source", "role_id"], name="one_cached_persona")]
        verbose_name = _("cached persona")
        verbose_name_plural = _("cached personas")

    def __str__(self) -> str:
        return self.name or self.role_id

    def has_plans(self) -> bool:
        return PlanSummary.objects.of_persona(self.source, self.role_id).exists()


class SessionBinding(Sourced):
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    workspace = models.TextField(_("workspace"), blank=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "session_id"], name="one_cached_session")]
        verbose_name = _("cached persona binding")
        verbose_name_plural = _("cached persona bindings")

    def __str__(self) -> str:
        return self.session_id


class PlanSummaryQuerySet(models.QuerySet["PlanSummary"]):
    def of_persona(self, source: str, role_id: str) -> Self:
        return self.filter(source=source, role_id=role_id)

    def at(self, key: PlanKey) -> Self:
        return self.filter(**key._asdict())


class PlanSummary(OfAPlan):
    title = models.TextField(_("title"))
    status = models.TextField(_("status"))
    is_current = models.BooleanField(_("current"))
    updated_at = models.DateTimeField(_("updated"), null=True)
    body = models.TextField()
    # When the read that gave `body` began. A read that began earlier must not overwrite it.
    read_at = models.DateTimeField(_("read"))
    # When the plan or its feedback was last known to change. A detail read before then is outdated.
    changed_at = models.DateTimeField()

    objects = PlanSummaryQuerySet.as_manager()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "role_id", "plan_id"], name="one_cached_plan")]
        verbose_name = _("cached plan")
        verbose_name_plural = _("cached plans")

    def __str__(self) -> str:
        return self.title

    @cached_property
    def summary(self) -> wire.Summary:
        return wire.load(self.body, wire.Summary)

    @cached_property
    def cached_detail(self) -> "PlanDetail":
        """An empty one if the plan has not been read in full yet."""
        return getattr(self, "detail", None) or PlanDetail()

    @property
    def is_outdated(self) -> bool:
        """Whether the plan is known to have changed since its detail was read."""
        read_at = self.cached_detail.read_at
        return read_at is None or read_at < self.changed_at


class Need(models.TextChoices):
    """Why something waits for the user, the most pressing first."""

    PERMISSION = "permission", _("Permission")
    REVIEW = "review", _("Proposed plan")
    APPROVAL = "approval", _("Approval")
    QUESTION = "question", _("Question")
    ASKING = "asking", _("Question")
    FAILED = "failed", _("Turn failed")
    UNSTARTED = "unstarted", _("Could not start")
    UNCERTAIN = "uncertain", _("Uncertain")
    STALLED = "stalled", _("Stalled")
    UNDELIVERED = "undelivered", _("Not delivered")
    DROPPED = "dropped", _("Request withdrawn")
    UNHEEDED = "unheeded", _("No reaction")
    STUCK = "stuck", _("Not archived")
    OVERDUE = "overdue", _("Overdue")
    BLOCKED = "blocked", _("Blocked")
    CONFLICT = "conflict", _("Multiple plans")


class Listing(Sourced):
    """All that lists filter, count and sort a plan by, kept apart from its body so that a pass is quick.

    It has no index on the source on purpose: SQLite would prefer that to the search index.
    """

    plan = models.OneToOneField(PlanSummary, models.CASCADE, primary_key=True, verbose_name=_("plan"))
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    order_id = models.TextField()  # Breaks ties.
    status = models.TextField(_("status"))
    rank = models.BigIntegerField()
    importance = models.IntegerField(_("importance"))
    urgency = models.IntegerField(_("urgency"))
    updated_at = models.DateTimeField(_("updated"), null=True)
    in_current = models.BooleanField(_("current"))
    in_plans = models.BooleanField()
    in_archived = models.BooleanField(_("archived"))
    tags = models.TextField()  # each between line breaks
    tag_keys = models.TextField()  # the same, without letter case
    is_bound = models.BooleanField()
    task_workspace = models.TextField(blank=True)  # in normal form
    secretary_workspace = models.TextField(blank=True)
    is_terse = models.BooleanField()  # Its summary has no progress, so the next four come from its detail.
    step_title = models.TextField(_("step"), blank=True)
    done_steps = models.IntegerField(null=True)
    steps = models.IntegerField(_("steps"), null=True)
    due_at = models.DateTimeField(_("Due"), null=True)
    need = models.CharField(_("needs the user"), max_length=20, choices=Need, blank=True)
    need_version = models.TextField(blank=True)
    need_since = models.DateTimeField(null=True)
    need_text = models.TextField(blank=True)

    class Meta:
        indexes = [
            models.Index(fields=["need"], name="listings_by_need"),
            models.Index(fields=["due_at"], condition=models.Q(due_at__isnull=False), name="listings_that_are_due"),
        ]
        verbose_name = _("cached list row")
        verbose_name_plural = _("cached list rows")

    def __str__(self) -> str:
        return str(self.plan)


class PlanBinding(Sourced):
    """A session that a plan names. A plan that names one session both ways has one row.

    It repeats what sessions are sorted by, which spares the home page a join for every plan.
    """

    plan = models.ForeignKey(PlanSummary, models.CASCADE, related_name="bindings", verbose_name=_("plan"))
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    agent_type = models.TextField(_("kind"), blank=True)
    is_task = models.BooleanField(_("task session"))
    workspace = models.TextField(_("workspace"), blank=True)  # in normal form
    is_current = models.BooleanField(_("current"))
    rank = models.BigIntegerField()
    updated_at = models.DateTimeField(_("updated"), null=True)

    class Meta:
        indexes = [
            models.Index(
                fields=["source", "session_id", "-is_current", "rank", "-updated_at", "is_task", "workspace"],
                name="plans_of_a_session",
            )
        ]
        verbose_name = _("cached plan binding")
        verbose_name_plural = _("cached plan bindings")

    def __str__(self) -> str:
        return self.session_id


class PlanDetail(models.Model):
    """The whole of a plan, kept once someone has opened it."""

    plan = models.OneToOneField(PlanSummary, models.CASCADE, related_name="detail", verbose_name=_("plan"))
    body = models.TextField(blank=True)
    feedback_body = models.TextField(blank=True)
    agents_body = models.TextField(blank=True)
    history_body = models.TextField(blank=True)
    # A digest of `body` as it was when the history was read.
    history_of = models.TextField(blank=True)
    read_at = models.DateTimeField(_("read"), null=True)
    tried_at = models.DateTimeField(null=True)
    problem = models.TextField(blank=True)

    class Meta:
        verbose_name = _("cached plan detail")
        verbose_name_plural = _("cached plan details")

    def __str__(self) -> str:
        return str(self.plan)

    @cached_property
    def whole(self) -> wire.Plan | None:
        return wire.load(self.body, wire.Plan) if self.body else None

    @cached_property
    def feedback(self) -> list[wire.Feedback]:
        """Newest first."""
        return wire.load(self.feedback_body or "[]", list[wire.Feedback])

    @property
    def agents(self) -> wire.PlanAgents:
        return wire.load(self.agents_body or "{}", wire.PlanAgents)
