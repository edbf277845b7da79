"""Runs of a repository's set-up and check commands, and the result of a task's work that a check is about."""

import uuid
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.tasks import Task
from rabisite.runtime import live
from rabisite.sessions.models import Session


def scratch_folder() -> Path:
    return Path(settings.DATA_DIR, "checks")


def new_mark() -> str:
    return uuid.uuid4().hex


class TaskResult(models.Model):
    """What a task's work came to when it was last read, so that no list has to run git."""

    task = models.OneToOneField(Task, models.CASCADE, related_name="result", verbose_name=_("task"))
    turn = models.BigIntegerField(null=True, editable=False)  # the `ended_seq` of its session then
    onto = models.CharField(max_length=64, blank=True, editable=False)  # the target's commit
    work_tree = models.CharField(max_length=64, blank=True, editable=False)  # its own files
    # What would land, or without a worktree the checkout's files. Empty while that cannot be said, as in a conflict.
    tree = models.CharField(max_length=64, blank=True, editable=False)
    is_empty = models.BooleanField(default=False, editable=False)  # There is nothing to check.
    added = models.IntegerField(null=True, editable=False)  # lines
    removed = models.IntegerField(null=True, editable=False)
    is_check_wanted = models.BooleanField(default=False, editable=False)  # by the owner

    class Meta:
        verbose_name = _("result of a task")
        verbose_name_plural = _("results of tasks")

    def __str__(self) -> str:
        return self.tree

    def is_behind(self, session: Session | None) -> bool:
        """A turn has ended since it was read."""
        return session is not None and self.turn != session.ended_seq


class CommandRun(models.Model):
    """One set-up or check. Its constraint prevents a second one at the same time."""

    class Kind(models.TextChoices):
        SETUP = "setup"
        CHECK = "check"

    class State(models.TextChoices):
        RUNNING = "running"
        PASSED = "passed"
        FAILED = "failed"
        TOO_SLOW = "too_slow"
        STOPPED = "stopped"  # by the owner
        CUT_OFF = "cut_off"  # by the end of the site, or by newer work

    FAILURES = (State.FAILED, State.TOO_SLOW)
    BY_THE_OWNER = "owner"  # the `hold` of a failure that goes back only at their click

    task = models.ForeignKey(Task, models.CASCADE, related_name="command_runs", verbose_name=_("task"))
    kind = models.CharField(max_length=10, choices=Kind, editable=False)
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.RUNNING)
    mark = models.CharField(max_length=32, unique=True, default=new_mark, editable=False)  # of its processes
    command = models.TextField(editable=False)
    minutes = models.IntegerField(editable=False)  # that it may take
    started_at = models.DateTimeField(default=timezone.now, editable=False)
    ended_at = models.DateTimeField(null=True, editable=False)
    must_stop = models.BooleanField(default=False, editable=False)
    output = models.TextField(blank=True, editable=False)  # its end. Only the owner may see it.
    failed_tests = models.IntegerField(null=True, editable=False)  # if its output says how many
    complaint = models.TextField(blank=True, editable=False)  # the line of its output that says most

    # The rest is of a check. These four are as the `TaskResult` had them.
    turn = models.BigIntegerField(null=True, editable=False)
    onto = models.CharField(max_length=64, blank=True, editable=False)
    work_tree = models.CharField(max_length=64, blank=True, editable=False)
    tree = models.CharField(max_length=64, blank=True, editable=False)
    is_in_setup = models.BooleanField(default=False, editable=False)  # Its checkout is being set up, or was not.
    tries = models.IntegerField(default=0, editable=False)  # that the agent has had to mend it, before this run
    is_for_the_agent = models.BooleanField(default=False, editable=False)  # Its failure is still to go back.
    hold = models.CharField(max_length=30, blank=True, editable=False)  # why it has not gone yet
    hold_subject = models.TextField(blank=True, editable=False)
    sent_at = models.DateTimeField(null=True, editable=False)

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(fields=["task"], condition=models.Q(state="running"), name="one_command_a_task")
        ]
        verbose_name = _("run of a command")
        verbose_name_plural = _("runs of commands")

    def __str__(self) -> str:
        return f"{self.kind} {self.mark}"

    @property
    def is_running(self) -> bool:
        return self.state == self.State.RUNNING

    @property
    def has_passed(self) -> bool:
        return self.state == self.State.PASSED

    @property
    def has_failed(self) -> bool:
        return self.state in self.FAILURES

    @property
    def scratch(self) -> Path:
        """Where a check has its checkout."""
        return scratch_folder() / self.mark[:12]

    def change(self, only_if: models.Q | None = None, **values: object) -> bool:
        """Returns whether the row still met the condition."""
        if not CommandRun.objects.filter(only_if or models.Q(), pk=self.pk).update(**values):
            return False
        self.__dict__.update(values)
        live.publish_on_commit([topics.command(self.task_id)])
        if values.keys() != {"output"}:  # No list shows that.
            self.task.announce()
        return True
