"""Something that waits for a person."""

from functools import cached_property
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.manager import decisions, wire
from rabisite.sessions import asks


class RequestQuerySet(models.QuerySet["Request"]):
    def waiting(self) -> Self:
        """The agents' own requests that still hold a session up, oldest first."""
        return self.filter(source="", state__in=(Request.State.OPEN, Request.State.SENDING)).order_by("pk")

    def waiting_in(self, *session_ids: str) -> Self:
        return self.waiting().filter(session_id__in=session_ids)


class Request(models.Model):
    """Something with a fixed content, that a plan or a session asks. Any change to that makes another request.

    Whoever asked owns the truth. The rows keep what a plan itself forgets: the text that a decision
    covered, and that a request went away unanswered.
    """

    class Kind(models.TextChoices):
        APPROVAL = "approval", _("Approval")
        QUESTION = "question", _("Question")
        PERMISSION = "permission", _("Permission")
        REVIEW = "review", _("Proposed plan")

    class State(models.TextChoices):
        AHEAD = "ahead", _("Not reached yet")
        OPEN = "open", _("Waits for your answer")
        SENDING = "sending", _("Sending")
        ANSWERED = "answered", _("Answered")
        ELSEWHERE = "elsewhere", _("Answered elsewhere")
        REPLACED = "replaced", _("Replaced")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    source = models.CharField(_("source"), max_length=400)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT)
    fingerprint = models.CharField(max_length=20, editable=False)  # of the content
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    content = models.TextField(_("text"))  # an `Ask`, or for a session an `AgentAsk`, dumped
    state = models.CharField(_("state"), max_length=10, choices=State)
    verdict = models.CharField(_("Decision"), max_length=20, blank=True)
    changed_at = models.DateTimeField(_("updated"), default=timezone.now)
    # The user must be told: a gate was taken out of its plan, or the terminal overtook their answer.
    needs_notice = models.BooleanField(default=False, db_index=True, editable=False)

    # Of an agent's own request, which belongs to no plan.
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, blank=True, db_index=True)
    asked_at = models.DateTimeField(null=True, editable=False)
    call_key = models.CharField(max_length=64, blank=True, editable=False)  # of the tool call that it is about
    has_run = models.BooleanField(default=False, editable=False)  # A hook has reported the end of that call.
    is_a_subagents = models.BooleanField(default=False, editable=False)
    reply = models.TextField(blank=True, editable=False)  # an `AgentAnswer`, dumped
    # How an answer from here reaches the agent. Empty if none can.
    channel = models.CharField(max_length=10, blank=True, editable=False)
    listening_until = models.DateTimeField(null=True, editable=False)  # while a hook waits for the answer

    objects = RequestQuerySet.as_manager()

    # Set on a request that was just read from its plan.
    answer: wire.Feedback | None = None

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "role_id", "plan_id", "fingerprint"], name="one_request")
        ]
        indexes = [models.Index(fields=["source", "state"], name="requests_by_state")]
        verbose_name = _("request")
        verbose_name_plural = _("requests")

    def __str__(self) -> str:
        if self.session_id:
            return f"{self.get_kind_display()} {self.agent_ask.tool}".strip()
        return self.ask.request.request if self.ask.request else self.ask.questions[0].prompt

    @cached_property
    def ask(self) -> decisions.Ask:
        return wire.load(self.content, decisions.Ask)

    @cached_property
    def agent_ask(self) -> asks.AgentAsk:
        return wire.load(self.content, asks.AgentAsk)

    @property
    def agent_answer(self) -> asks.AgentAnswer:
        return wire.load(self.reply, asks.AgentAnswer)

    @property
    def can_be_answered_here(self) -> bool:
        has_lapsed = self.listening_until and self.listening_until < timezone.now()
        return bool(self.channel) and not has_lapsed and not self.agent_ask.is_partial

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
