"""A branch's pull request: what was pushed for it, and what GitHub last said of it."""

from collections.abc import Iterable
from functools import cached_property

import msgspec
from django.db import models
from django.utils.translation import gettext_lazy as _

from plans.models.branches import Branch
from rabisite.machine.forges import Address
from rabisite.machine.pull_reports import Standing, Talk


class PullRequest(models.Model):
    """A branch has one at a time. After that is merged or closed, the row can stand for another."""

    class State(models.TextChoices):
        UNOPENED = "unopened", _("Not opened")
        OPEN = "open", _("Not merged")
        CLOSED = "closed", _("Closed unmerged")
        MERGED = "merged", _("Merged")

    branch = models.OneToOneField(Branch, models.CASCADE, related_name="pull_request", verbose_name=_("branch"))
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.UNOPENED)
    number = models.IntegerField(_("number"), null=True)
    former_numbers = models.JSONField(default=list, editable=False)

    push_remote = models.TextField(blank=True, editable=False)
    base_remote = models.TextField(blank=True, editable=False)
    # These are empty unless the remotes are on GitHub.
    host = models.TextField(blank=True, editable=False)
    repository = models.TextField(_("repository"), blank=True)
    fork = models.TextField(blank=True, editable=False)

    unsent = models.JSONField(default=dict, editable=False)  # the title or body as typed, until GitHub has it
    # These two are stored before the push, so that the same page can finish one that was cut off.
    version = models.CharField(max_length=64, blank=True, editable=False)  # of the work that was shown
    commit = models.CharField(max_length=64, blank=True, editable=False)  # which was made of that
    is_under_way = models.BooleanField(default=False, editable=False)
    pushed = models.CharField(_("commit"), max_length=64, blank=True)
    pushed_at = models.DateTimeField(null=True, editable=False)
    replaced = models.CharField(max_length=64, blank=True, editable=False)  # GitHub names it for a while after a push.
    foreign_tip = models.CharField(max_length=64, blank=True, editable=False)  # the last that someone else has pushed
    output = models.TextField(blank=True, editable=False)  # of a push that failed
    link = models.TextField(blank=True, editable=False)  # the page on which to open it by hand
    has_unpushed_work = models.BooleanField(default=False, editable=False)  # So that no list has to run git.
    work_seen_at = models.DateTimeField(null=True, editable=False)

    standing_json = models.TextField(default="{}", editable=False)
    talk_json = models.TextField(default="{}", editable=False)
    seen_at = models.DateTimeField(null=True, editable=False)
    trouble = models.TextField(blank=True, editable=False)  # why the last look failed
    due_at = models.DateTimeField(null=True, editable=False)  # Empty while there is nothing to follow.
    is_recorded = models.BooleanField(default=False, editable=False)  # The task has taken note of its merge.
    forwarded = models.JSONField(default=list, editable=False)  # the checks and comments that the agent was sent

    class Meta:
        verbose_name = _("pull request")
        verbose_name_plural = _("pull requests")

    def __str__(self) -> str:
        return f"{self.repository}#{self.number}" if self.number else str(self.branch)

    @classmethod
    def by_branch(cls, branches: Iterable[Branch]) -> dict[int, "PullRequest"]:
        """For a list: in one query, and without the long texts."""
        known = {each.pk: each for each in branches}
        found = list(cls.objects.filter(branch__in=known).defer("talk_json", "unsent", "output", "forwarded", "link"))
        for each in found:
            each.branch = known[each.branch_id]
        return {each.branch_id: each for each in found}

    @classmethod
    def of(cls, branch: Branch) -> "PullRequest | None":
        found = cls.objects.filter(branch=branch).first()
        if found:
            found.branch = branch
        return found

    @cached_property
    def standing(self) -> Standing:
        return msgspec.json.decode(self.standing_json, type=Standing)

    @cached_property
    def talk(self) -> Talk:
        return msgspec.json.decode(self.talk_json, type=Talk)

    @property
    def base_address(self) -> Address:
        return Address(self.host, self.repository)

    @property
    def fork_address(self) -> Address | None:
        return Address(self.host, self.fork) if self.fork else None

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def has_ended(self) -> bool:
        return self.state in (self.State.CLOSED, self.State.MERGED)

    @property
    def has_landed(self) -> bool:
        """It is merged, and GitHub has named the commit, which can come a moment later."""
        return self.state == self.State.MERGED and bool(self.standing.merge_commit)

    @property
    def is_behind(self) -> bool:
        """What GitHub last said is about the commit before the last push."""
        return bool(self.replaced) and self.standing.head == self.replaced

    def begin_another(self) -> None:
        self.change(
            state=self.State.UNOPENED,
            number=None,
            former_numbers=[*self.former_numbers, self.number],
            standing_json="{}",
            talk_json="{}",
            is_recorded=False,
        )

    def change(self, only_if: models.Q | None = None, *, is_news: bool = True, **values: object) -> bool:
        """Returns whether the row still met the condition."""
        if not PullRequest.objects.filter(only_if or models.Q(), pk=self.pk).update(**values):
            return False
        self.__dict__.update(values)
        for decoded in ("standing", "talk"):
            self.__dict__.pop(decoded, None)
        if is_news:
            self.branch.task.announce()
        return True
