"""The turns that the site has watched, and how the files stood at their edges."""

from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire


class Turn(models.Model):
    """One stretch of work in a session, from a prompt until the agent stops."""

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    number = models.IntegerField()  # among those of its session that the site has watched
    title = models.TextField(blank=True)  # The start of its prompt. Only the owner may see it.
    is_unprompted = models.BooleanField(default=False, editable=False)  # Work in the background began it.
    after_seq = models.BigIntegerField(null=True)  # The session's `ended_seq`, which changes when this turn ends.
    started_at = models.DateTimeField(_("time"))
    ended_at = models.DateTimeField(_("ended"), null=True)
    ending = models.CharField(max_length=30, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["session_id", "number"], name="one_turn_a_number"),
            models.UniqueConstraint(fields=["session_id"], condition=models.Q(ended_at=None), name="one_open_turn"),
        ]
        verbose_name = _("recorded turn")
        verbose_name_plural = _("recorded turns")

    def __str__(self) -> str:
        return f"{self.session_id} · {self.number}"


class SpanQuerySet(models.QuerySet["Span"]):
    def of_plan(self, source: str, plan_id: str, role_id: str = "") -> Self:
        found = self.filter(plan_id=plan_id, source=source)
        return found.filter(role_id=role_id) if role_id else found


class Span(models.Model):
    """The part of a turn that was spent on one step. What differs between its two snapshots is its work."""

    class Obstacle(models.TextChoices):
        NO_GIT = "no_git", _("git is not installed, so changes cannot be shown.")
        NO_REPOSITORY = "no_repository", _("This folder is not a git repository, so changes cannot be shown.")
        GONE = "gone", _("The folder is no longer there.")
        ELSEWHERE = "elsewhere", _("This session works on another machine, whose files cannot be read from here.")
        TOO_MANY = "too_many", _("Too many files are new or changed. List what is generated in .gitignore.")
        LOST = "lost", _("The snapshots of these turns are no longer kept.")
        FAILED = "failed", _("git could not read these changes. The site's log says why.")

    class Doubt(models.TextChoices):
        LATE = "late", _("The start or the end of a turn was seen late. Edits may be missing, or be someone else's.")
        BACKGROUND = "background", _("Work went on in the background between turns. Your edits of that time count too.")

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="spans")
    started_at = models.DateTimeField(_("time"))
    ended_at = models.DateTimeField(_("ended"), null=True)
    # The plan and the step. An agent's own to-do is a step without a plan.
    source = models.CharField(max_length=400, blank=True)
    role_id = models.CharField(max_length=wire.ID_LIMIT, blank=True)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT, blank=True, db_index=True)
    step_id = models.CharField(max_length=wire.ID_LIMIT, blank=True)
    step_title = models.TextField(blank=True)
    # The top of the checkout, and two trees among its snapshots.
    folder = models.TextField(_("folder"), blank=True)
    before = models.CharField(max_length=64, blank=True)
    after = models.CharField(max_length=64, blank=True)
    obstacle = models.CharField(max_length=20, choices=Obstacle, blank=True)
    doubt = models.CharField(max_length=20, choices=Doubt, blank=True)

    objects = SpanQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["ended_at"], name="spans_by_end")]
        verbose_name = _("part of a turn")
        verbose_name_plural = _("parts of turns")

    def __str__(self) -> str:
        return f"{self.turn} · {self.step_title}"
