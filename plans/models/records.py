"""What the user did on this site. It is no part of the cache."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Self

from django.db import models, transaction
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import PlanKey, Sourced
from rabisite.access.models import Act
from rabisite.manager import Cause, Problem, wire
from rabisite.runtime import live
from rabisite.runtime.sending import Send

_MARGIN = timedelta(seconds=5)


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


class FormerBinding(Sourced):
    """What a plan said of a session that was taken off it. Without a host, nothing else knows that."""

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT)
    body = models.TextField()
    saved_at = models.DateTimeField(_("time"), auto_now=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "session_id"], name="one_former_binding")]
        verbose_name = _("detached session")
        verbose_name_plural = _("detached sessions")

    def __str__(self) -> str:
        return self.session_id

    @property
    def binding(self) -> wire.Binding:
        return wire.load(self.body, wire.Binding)

    @classmethod
    def keep(cls, source: str, binding: wire.Binding) -> None:
        cls.objects.update_or_create(
            source=source, session_id=binding.session_id, defaults={"body": wire.dump(binding)}
        )


class SubmissionQuerySet(models.QuerySet["Submission"]):
    def of_plan(self, plan: PlanKey) -> Self:
        return self.filter(**plan._asdict()).order_by("started_at")

    def unsettled(self) -> Self:
        return self.filter(state__in=Submission.UNSETTLED)

    def settle_by_reading(self, thread: Sequence[wire.Feedback]) -> None:
        """Mark as done each send that the plan's thread shows to have arrived."""
        updated_at = {record.id: record.updated_at for record in thread}
        for row in self.unsettled():
            if row.feedback_id in updated_at and (not row.basis or updated_at[row.feedback_id] != row.basis):
                row.move(Submission.State.DONE, Submission.UNSETTLED, problem="")

    def dismiss(self, key: str, now: datetime) -> None:
        """A person says that an uncertain send did not arrive. The same text may then be sent again."""
        for row in self.unsettled().filter(key=key):
            if row.is_uncertain(now):
                row.move(Submission.State.DISMISSED, Submission.UNSETTLED, problem="")


class Submission(Sourced, Send):
    """Feedback that the site sent to a Manager, or tried to. The unique key is what prevents a second send."""

    class State(models.TextChoices):
        SENDING = "sending", _("Sending")
        DONE = "done", _("Done")
        REFUSED = "refused", _("Refused")
        UNCERTAIN = "uncertain", _("Uncertain")
        DISMISSED = "dismissed", _("Dismissed")

    UNSETTLED = (State.SENDING, State.UNCERTAIN)

    key = models.CharField(_("key"), max_length=100, unique=True)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT)
    feedback_id = models.CharField(_("feedback id"), max_length=wire.ID_LIMIT)
    text = models.TextField(_("text"))
    # For "Send again": the record's `updatedAt` beforehand. Any other value shows that the send arrived.
    basis = models.TextField(blank=True)
    state = models.CharField(_("state"), max_length=10, choices=State)
    problem = models.TextField(blank=True)
    language = models.CharField(max_length=10, blank=True, editable=False)  # of the page that it was written on
    # The session that its writer chose, where there was a choice.
    session_id = models.CharField(max_length=wire.ID_LIMIT, blank=True, editable=False)
    # The Manager was told not to deliver it, and its message has not been queued yet.
    owes_message = models.BooleanField(default=False, db_index=True, editable=False)

    objects = SubmissionQuerySet.as_manager()

    class Meta:
        indexes = [models.Index(fields=["source", "role_id", "plan_id"])]
        verbose_name = _("sent feedback")
        verbose_name_plural = _("sent feedback")

    def __str__(self) -> str:
        return self.feedback_id

    @transaction.atomic
    def claim(self, now: datetime, seconds: float, act: Act | None = None) -> tuple["Submission", bool]:
        """The stored row with this key, and whether the caller has the right to send it. If so, `act` is saved."""
        names = (*PlanKey._fields, "feedback_id", "text", "basis", "language", "session_id")
        fields = {name: getattr(self, name) for name in names}
        budget = timedelta(seconds=seconds) + _MARGIN
        first = {"state": self.State.SENDING, "started_at": now, "deadline": now + budget}
        row, is_ours = Submission.objects.get_or_create(key=self.key, defaults=fields | first)
        if not is_ours:  # Nothing came of a refused one, and a person has settled a dismissed one.
            is_ours = row.begin((self.State.REFUSED, self.State.DISMISSED), now, budget, problem="", **fields)
        if is_ours and act:
            act.save()
        return row, is_ours

    def settle(self, state: str, problem: Problem | None) -> None:
        """Record the outcome, unless reading back has shown it or a later attempt has begun."""
        self.move(state, [self.State.SENDING], problem=problem.dump() if problem else "")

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
    """One piece of news for the webhook or for one browser. Its key, of both, prevents a second message."""

    key = models.CharField(_("key"), max_length=64, unique=True)
    # Shared by those that went in one message, and so are tried again together. An older row has none.
    message_key = models.CharField(max_length=64, blank=True, editable=False)
    kind = models.CharField(_("kind"), max_length=20)
    is_push = models.BooleanField(default=False, editable=False)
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


class AlertReceiver(models.Model):
    """Since when the webhook, or one browser, has been listening. What ended before that is old news to it."""

    name = models.CharField(max_length=40, primary_key=True)
    since = models.DateTimeField()

    def __str__(self) -> str:
        return self.name


class TimeAway(models.Model):
    """A time in which a person looked at no page, and what ended in it. Dismissing its card deletes it."""

    person = models.CharField(max_length=200)
    left_at = models.DateTimeField()
    back_at = models.DateTimeField()
    endings = models.JSONField(default=list)  # See `plans.alerts.endings.Ending`.
    is_settled = models.BooleanField(default=False)  # No more of them are looked for.

    def __str__(self) -> str:
        return f"{self.person} {self.left_at}"
