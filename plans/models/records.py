"""What the user did on this site. It is no part of the cache."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import Sourced
from rabisite.manager import Cause, Problem, wire
from rabisite.runtime import live
from rabisite.runtime.sending import Send


class Snooze(Sourced):
    """Hides one item of "Needs you" until a time, or until the item changes."""

    key = models.CharField(_("key"), max_length=64)
    version = models.CharField(max_length=64, blank=True)
    until = models.DateTimeField(_("until"))

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="one_snooze")]
        verbose_name = _("snooze")
        verbose_name_plural = _("snoozes")

    def __str__(self) -> str:
        return self.key


class Submission(Sourced, Send):
    """Feedback that the site sent to a Manager, or tried to. The unique key is what prevents a second send."""

    class State(models.TextChoices):
        SENDING = "sending", _("Sending")
        DONE = "done", _("Done")
        REFUSED = "refused", _("Refused")
        UNCERTAIN = "uncertain", _("Uncertain")
        DISMISSED = "dismissed", _("Dismissed")

    key = models.CharField(_("key"), max_length=100, unique=True)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT)
    feedback_id = models.CharField(_("feedback id"), max_length=wire.ID_LIMIT)
    text = models.TextField(_("text"))
    # For "Send again": the record's `updatedAt` beforehand. Any other value shows that the send arrived.
    basis = models.TextField(blank=True)
    state = models.CharField(_("state"), max_length=10, choices=State)
    problem = models.TextField(blank=True)
    # The Manager was told not to deliver it, and its message has not been queued yet.
    owes_message = models.BooleanField(default=False, db_index=True, editable=False)

    class Meta:
        indexes = [models.Index(fields=["source", "role_id", "plan_id"])]
        verbose_name = _("sent feedback")
        verbose_name_plural = _("sent feedback")

    def __str__(self) -> str:
        return self.feedback_id

    def announce(self) -> None:
        live.publish_on_commit([topics.detail(self.role_id, self.plan_id)])

    @property
    def reason(self) -> Problem:
        return Problem.load(self.problem) or Problem(Cause.INTERRUPTED)


class SentFile(models.Model):
    """A copy of a file that went with feedback to a Manager that does not give such files back."""

    submission = models.ForeignKey(Submission, models.CASCADE, related_name="files", verbose_name=_("feedback"))
    position = models.IntegerField(_("order"))
    content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["submission", "position"], name="one_sent_file")]
        verbose_name = _("sent file")
        verbose_name_plural = _("sent files")

    def __str__(self) -> str:
        return f"{self.submission} {self.position}"


class Alert(models.Model):
    """A message to the webhook. Its key stands for one need, and is what prevents a second message."""

    key = models.CharField(_("key"), max_length=64, unique=True)
    kind = models.CharField(_("kind"), max_length=20)
    attempts = models.IntegerField(_("attempts"), default=0)
    tried_at = models.DateTimeField(_("time"), null=True)
    due_at = models.DateTimeField(_("next attempt"))
    sent_at = models.DateTimeField(_("Sent"), null=True)
    problem = models.CharField(_("problem"), max_length=100, blank=True)

    class Meta:
        verbose_name = _("webhook message")
        verbose_name_plural = _("webhook messages")

    def __str__(self) -> str:
        return self.key
