"""Something that waits for a person."""

from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.manager import decisions, wire


class Request(models.Model):
    """One approval or one question, with a fixed content. Any change to that makes another request.

    Whoever asked owns the truth. The rows keep what a plan itself forgets: the text that a decision
    covered, and that a request went away unanswered.
    """

    class Kind(models.TextChoices):
        APPROVAL = "approval", _("Approval")
        QUESTION = "question", _("Question")

    class State(models.TextChoices):
        AHEAD = "ahead", _("Not reached yet")
        OPEN = "open", _("Waits for your answer")
        ANSWERED = "answered", _("Answered")
        ELSEWHERE = "elsewhere", _("Answered elsewhere")
        REPLACED = "replaced", _("Replaced")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    source = models.CharField(_("source"), max_length=400)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT)
    fingerprint = models.CharField(max_length=20, editable=False)  # of the content
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    content = models.TextField(_("text"))  # an `Ask`, dumped
    state = models.CharField(_("state"), max_length=10, choices=State)
    verdict = models.CharField(_("Decision"), max_length=20, blank=True)
    changed_at = models.DateTimeField(_("updated"), default=timezone.now)
    # A gate that was taken out of the plan stays in the user's way until they have seen that.
    needs_notice = models.BooleanField(default=False, db_index=True, editable=False)

    # Set on a request that was just read from its plan.
    answer: wire.Feedback | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "role_id", "plan_id", "fingerprint"], name="one_request")
        ]
        verbose_name = _("request")
        verbose_name_plural = _("requests")

    def __str__(self) -> str:
        return self.ask.request.request if self.ask.request else self.ask.questions[0].prompt

    @cached_property
    def ask(self) -> decisions.Ask:
        return wire.load(self.content, decisions.Ask)

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN

    @property
    def is_unanswered(self) -> bool:
        return self.state in (self.State.AHEAD, self.State.OPEN)

    @property
    def is_approved(self) -> bool:
        return self.verdict == decisions.Verdict.APPROVED
