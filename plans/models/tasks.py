"""Plans that the site starts itself. This is the only copy."""

from typing import Any, Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import OfAPlan, PlanKey
from rabisite.manager import wire
from rabisite.runtime import live, paths
from rabisite.sessions.choices import Choices


class TaskQuerySet(models.QuerySet["Task"]):
    def at(self, key: PlanKey) -> Self:
        return self.filter(**key._asdict())

    def unfinished(self) -> Self:
        """Those that have not started, or still have a worktree."""
        return self.filter(~models.Q(state=Task.State.STARTED) | models.Q(branch__has_worktree=True)).order_by("pk")

    def without_work(self) -> Self:
        """Those that have neither a worktree nor one that is being put away."""
        return self.exclude(branch__has_worktree=True).exclude(branch__action__gt="")


class Order(models.Model):
    """What is to be done, where and by which agent. A repeating task hands this on to each of its runs."""

    title = models.TextField(_("title"))
    text = models.TextField(_("text"), blank=True)  # As it was typed. Empty for a plan that was written elsewhere.
    language = models.CharField(max_length=10, editable=False)
    agent = models.CharField(_("Agent"), max_length=100)
    folder = models.TextField(_("folder"))
    repository_key = models.TextField(editable=False)
    # In the agent's own words. What is empty is as the user's terminal would have it.
    model = models.TextField(_("Model"), blank=True)
    effort = models.TextField(_("Effort"), blank=True)
    mode = models.TextField(_("Permissions"), blank=True)
    base_branch = models.TextField(_("Base branch"), blank=True)  # Empty for the one that is checked out at its start.
    wants_worktree = models.BooleanField(default=False, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return self.title

    @property
    def order(self) -> dict[str, Any]:
        return {each.name: getattr(self, each.name) for each in Order._meta.fields}

    @property
    def choices(self) -> Choices:
        return Choices(self.model, self.effort, self.mode)

    @property
    def folder_name(self) -> str:
        return paths.workspace_name(self.folder)


class Task(OfAPlan, Order):
    """Where and by whom a plan is to be carried out. Changing `state` from waiting is what claims its one start."""

    class State(models.TextChoices):
        KEPT = "kept", _("Not started")
        QUEUED = "queued", _("Queued")
        STARTING = "starting", _("Starting")
        STARTED = "started", _("Started")
        FAILED = "failed", _("Could not start")

    WAITING = (State.KEPT, State.QUEUED, State.FAILED)

    # Of the plan that `text` became. Once that has been edited, the agent is given the plan instead.
    outline_key = models.CharField(max_length=64, blank=True, editable=False)
    # Of the plan as its owner last saved or saw it. The task starts on no other.
    agreed_key = models.CharField(max_length=64, blank=True, editable=False)
    not_before = models.DateTimeField(_("Start at"), null=True, blank=True)
    repeat = models.ForeignKey("Repeat", models.SET_NULL, related_name="runs", null=True, editable=False)
    due_at = models.DateTimeField(null=True, editable=False)  # the time for which `repeat` made it
    after = models.JSONField(default=list, editable=False)  # the persona and id of each plan that it waits for
    created_at = models.DateTimeField(_("created"), default=timezone.now)

    state = models.CharField(_("state"), max_length=10, choices=State, db_index=True)
    hold = models.CharField(max_length=30, blank=True, editable=False)  # why it is still queued
    hold_subject = models.TextField(blank=True, editable=False)
    problem = models.TextField(blank=True, editable=False)  # why it could not start
    attempt = models.IntegerField(default=0, editable=False)
    is_by_hand = models.BooleanField(default=False, editable=False)
    holder = models.CharField(max_length=64, blank=True, editable=False)  # the site's process that starts it
    claimed_at = models.DateTimeField(null=True, editable=False)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, blank=True, db_index=True)
    receipt_id = models.CharField(max_length=60, blank=True, editable=False)

    objects = TaskQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "role_id", "plan_id"], name="one_task_a_plan"),
            models.UniqueConstraint(fields=["repeat", "due_at"], name="one_task_a_due_time"),
        ]
        verbose_name = _("task")
        verbose_name_plural = _("tasks")

    @property
    def awaited(self) -> list[PlanKey]:
        return [PlanKey(self.source, *each) for each in self.after]

    @property
    def is_waiting(self) -> bool:
        return self.state in self.WAITING

    @property
    def has_plan(self) -> bool:
        return bool(self.outline_key or not self.text)

    def change(self, only_if: models.Q | None = None, **values: object) -> bool:
        """Returns whether the row still met the condition."""
        if not Task.objects.filter(only_if or models.Q(), pk=self.pk).update(**values):
            return False
        self.__dict__.update(values)
        self.announce()
        return True

    def announce(self) -> None:
        live.publish_on_commit([topics.TASKS, topics.LISTING, topics.detail(self.role_id, self.plan_id)])


class TrustedRepository(models.Model):
    """The owner lets this agent start here, although the agent itself has not been told to trust the folder."""

    agent = models.CharField(_("Agent"), max_length=100)
    repository_key = models.TextField(_("repository"))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "repository_key"], name="trusted_once")]
        verbose_name = _("trusted repository")
        verbose_name_plural = _("trusted repositories")

    def __str__(self) -> str:
        return f"{self.agent}: {self.repository_key}"


class LastChoices(models.Model):
    """What the owner last chose for an agent in a repository. The next task there begins with it."""

    agent = models.CharField(_("Agent"), max_length=100)
    repository_key = models.TextField(_("repository"))
    model = models.TextField(_("Model"), blank=True)
    effort = models.TextField(_("Effort"), blank=True)
    mode = models.TextField(_("Permissions"), blank=True)  # Never one that asks nothing.
    base_branch = models.TextField(_("Base branch"), blank=True)  # The same for every agent of the repository.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["agent", "repository_key"], name="last_choices_once")]
        verbose_name = _("remembered choices")
        verbose_name_plural = _("remembered choices")

    def __str__(self) -> str:
        return f"{self.agent}: {self.repository_key}"

    @classmethod
    def of(cls, agent: str, repository_key: str) -> "LastChoices":
        """It is unsaved if this agent has had no task there."""
        here = cls.objects.filter(repository_key=repository_key)
        base_branch = here.values_list("base_branch", flat=True).first() or ""
        return here.filter(agent=agent).first() or cls(
            agent=agent, repository_key=repository_key, base_branch=base_branch
        )
