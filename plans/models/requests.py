"""What a plan asks of a person."""

from functools import cached_property

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans.models.base import OfAPlan
from rabisite.manager import decisions, wire


class PlanRequest(OfAPlan):
    """An approval or a question with a fixed content. Any change to that makes another request.

    The plan owns the truth. The rows keep what it forgets: the text that a decision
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

    fingerprint = models.CharField(max_length=20, editable=False)  # of the content
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    content = models.TextField(_("text"))  # an `Ask`, dumped
    state = models.CharField(_("state"), max_length=10, choices=State)
    verdict = models.CharField(_("Decision"), max_length=20, blank=True)
    changed_at = models.DateTimeField(_("updated"), default=timezone.now)
    # The user must be told that this gate was taken out of its plan.
    needs_notice = models.BooleanField(default=False, db_index=True, editable=False)

    # Set on a request that was just read from its plan.
    answer: wire.Feedback | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "role_id", "plan_id", "fingerprint"], name="one_plan_request")
        ]
        verbose_name = _("request")
        verbose_name_plural = _("requests")

    def __str__(self) -> str:
        if self.ask.request:
            return self.ask.request.request
        return self.ask.questions[0].prompt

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

    @property
    def is_taken_back(self) -> bool:
        """The user withdrew their answer before the model had it. Its note, which may be a condition, went with it."""
        return self.answer is not None and self.answer.delivery_status == "withdrawn"

    @property
    def lets_agent_go_on(self) -> bool:
        return self.is_approved and not self.is_taken_back
