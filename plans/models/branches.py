"""The work of tasks that have a worktree, and its merges. This is the only copy."""

from datetime import datetime, timedelta
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans.models.tasks import Task
from rabisite.machine.work import Workplace

KEPT_FOR = timedelta(days=30)


def shelf_folder() -> Path:
    return Path(settings.DATA_DIR, "discarded")


class Branch(models.Model):
    """A task's branch and worktree. git has the truth about their content."""

    class State(models.TextChoices):
        MAKING = "making", _("Being made")
        OPEN = "open", _("Not merged")
        MERGED = "merged", _("Merged")
        EMPTY = "empty", _("Nothing to merge")
        DISCARDED = "discarded", _("Discarded")

    class Action(models.TextChoices):
        MERGE = "merge", _("Merging…")
        PUSH = "push", _("Pushing…")
        RESOLVE = "resolve", _("Handing over…")
        REMOVE = "remove", _("Removing…")
        DISCARD = "discard", _("Discarding…")
        RESTORE = "restore", _("Restoring…")

    task = models.OneToOneField(Task, models.CASCADE, related_name="branch", verbose_name=_("task"))
    name = models.TextField(_("branch"))
    checkout = models.TextField(_("folder"))  # the one that it was made from
    worktree = models.TextField(_("Worktree"))
    base = models.CharField(max_length=64, blank=True, editable=False)  # the checkout's commit at that time
    target = models.TextField(_("Merge into"), blank=True)  # Empty until it is chosen, if HEAD was detached.

    state = models.CharField(_("state"), max_length=10, choices=State, default=State.MAKING)
    has_worktree = models.BooleanField(default=True, editable=False)
    is_restorable = models.BooleanField(default=False, editable=False)  # Discard has put its worktree away.
    removed_at = models.DateTimeField(null=True, editable=False)
    # Setting it is what claims the branch. After a crash it says what has to be settled.
    action = models.CharField(max_length=10, choices=Action, blank=True, editable=False)
    problem = models.TextField(blank=True, editable=False)  # why the last action was not carried out
    must_finish_plan = models.BooleanField(default=False, editable=False)

    choices = models.JSONField(default=dict, editable=False)  # the side that settles each conflict
    amendments = models.JSONField(default=dict, editable=False)  # by a result, the tree that the hooks made of it
    conflicts_seen_at = models.DateTimeField(null=True, editable=False)  # So that no list has to run git.

    class Meta:
        verbose_name = _("branch")
        verbose_name_plural = _("branches")

    def __str__(self) -> str:
        return self.name

    @classmethod
    def of(cls, task: Task | None) -> "Branch | None":
        return cls.objects.select_related("task").filter(task=task).first() if task else None

    @property
    def place(self) -> Workplace:
        return Workplace(Path(self.checkout), Path(self.worktree), self.name)

    @property
    def box(self) -> Path:
        """Where its worktree is kept once that is discarded."""
        return shelf_folder() / Path(self.worktree).name

    @property
    def kept_until(self) -> datetime | None:
        """Until when it can be restored."""
        if not (self.is_restorable and self.removed_at):
            return None
        until = self.removed_at + KEPT_FOR
        return until if until > timezone.now() else None

    def last_landing(self) -> "Merge | None":
        return self.merges.filter(state=Merge.State.LANDED).last()

    def change(self, only_if: models.Q | None = None, **values: object) -> bool:
        """Returns whether the row still met the condition."""
        if not Branch.objects.filter(only_if or models.Q(), pk=self.pk).update(**values):
            return False
        self.__dict__.update(values)
        self.task.announce()
        return True


class Inclusion(models.Model):
    """A branch began from work of another. If the target lacks that work, it lands too."""

    branch = models.ForeignKey(Branch, models.CASCADE, related_name="inclusions")
    source = models.ForeignKey(Branch, models.CASCADE, related_name="uses")
    commit = models.CharField(max_length=64, blank=True)  # Format 2 did not record it.

    class Meta:
        verbose_name = _("included work")
        verbose_name_plural = _("included work")

    def __str__(self) -> str:
        return f"{self.source} → {self.branch}"


class Merge(models.Model):
    """One press of Merge. A branch that is worked on again can land several times."""

    class State(models.TextChoices):
        RUNNING = "running", _("Merging…")
        LANDED = "landed", _("Merged")
        REFUSED = "refused", _("Not merged")
        UNDONE = "undone", _("Undone")  # The user has taken it out of the target again.

    branch = models.ForeignKey(Branch, models.CASCADE, related_name="merges", verbose_name=_("branch"))
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.RUNNING)
    at = models.DateTimeField(_("time"), default=timezone.now)
    is_squash = models.BooleanField(default=True, editable=False)
    message = models.TextField(_("Commit message"), blank=True)

    # What was shown: that tree, onto that commit of that branch.
    version = models.CharField(max_length=64, blank=True, editable=False)
    tree = models.CharField(max_length=64, blank=True, editable=False)
    onto = models.CharField(max_length=64, blank=True, editable=False)
    target = models.TextField(_("Merge into"), blank=True)

    refused_by = models.CharField(max_length=30, blank=True, editable=False)  # a hook's name
    output = models.TextField(blank=True, editable=False)  # of the hooks, the signer and git
    # These are stored before the target moves, so that after a crash git can be asked whether it did.
    commit = models.CharField(_("commit"), max_length=64, blank=True)
    work_commit = models.CharField(max_length=64, blank=True, editable=False)
    covers = models.JSONField(default=list, editable=False)  # the commits of tasks whose work it lands
    left_out = models.JSONField(default=list, editable=False)  # the files whose version in the task was not chosen
    pull_url = models.TextField(blank=True, editable=False)  # of a merge on GitHub, which the target lacks until a pull
    is_partial = models.BooleanField(default=False, editable=False)  # That merge lacked some of the work.

    class Meta:
        ordering = ["pk"]
        verbose_name = _("merge")
        verbose_name_plural = _("merges")

    def __str__(self) -> str:
        return f"{self.branch} → {self.target}"

    @property
    def scratch(self) -> Path:
        return Path(settings.DATA_DIR, "merges", f"{Path(self.branch.worktree).name}-{self.pk}")

    def change(self, **values: object) -> None:
        Merge.objects.filter(pk=self.pk).update(**values)
        self.__dict__.update(values)
