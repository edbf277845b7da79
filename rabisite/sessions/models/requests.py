"""What an agent itself asks of a person."""

from functools import cached_property
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.sessions import asks


class RequestQuerySet(models.QuerySet["Request"]):
    def waiting(self) -> Self:
        """Those that still hold a session up, oldest first."""
        return self.filter(state__in=(Request.State.OPEN, Request.State.SENDING)).order_by("pk")

    def waiting_in(self, *session_ids: str) -> Self:
        return self.waiting().filter(session_id__in=session_ids)


class Request(models.Model):
    """A permission, a question or a proposed plan, with a fixed content. The agent owns the truth."""

    class Kind(models.TextChoices):
        QUESTION = "question", _("Question")
        PERMISSION = "permission", _("Permission")
        REVIEW = "review", _("Proposed plan")

    class State(models.TextChoices):
        OPEN = "open", _("Waits for your answer")
        SENDING = "sending", _("Sending")
        ANSWERED = "answered", _("Answered")
        ELSEWHERE = "elsewhere", _("Answered elsewhere")
        WITHDRAWN = "withdrawn", _("Withdrawn")

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, db_index=True)
    fingerprint = models.CharField(max_length=20, editable=False)  # of one time of asking
    kind = models.CharField(_("kind"), max_length=20, choices=Kind)
    content = models.TextField(_("text"))  # an `AgentAsk`, dumped
    state = models.CharField(_("state"), max_length=10, choices=State, db_index=True)
    verdict = models.CharField(_("Decision"), max_length=20, blank=True)
    changed_at = models.DateTimeField(_("updated"), default=timezone.now)
    # The user must be told that the terminal overtook their answer.
    needs_notice = models.BooleanField(default=False, db_index=True, editable=False)
    asked_at = models.DateTimeField(null=True, editable=False)
    call_key = models.CharField(max_length=64, blank=True, editable=False)  # of the tool call that it is about
    has_run = models.BooleanField(default=False, editable=False)  # A hook has reported the end of that call.
    is_a_subagents = models.BooleanField(default=False, editable=False)
    reply = models.TextField(blank=True, editable=False)  # an `AgentAnswer`, dumped
    # How an answer from here reaches the agent. Empty if none can.
    channel = models.CharField(max_length=10, blank=True, editable=False)
    listening_until = models.DateTimeField(null=True, editable=False)  # while a hook waits for the answer

    objects = RequestQuerySet.as_manager()

    class Meta:
        # The fingerprint comes first, because a waiting hook names its request by that alone.
        constraints = [models.UniqueConstraint(fields=["fingerprint", "session_id"], name="one_agent_request")]
        verbose_name = _("request")
        verbose_name_plural = _("requests")

    def __str__(self) -> str:
        return f"{self.get_kind_display()} {self.agent_ask.tool}".strip()

    @cached_property
    def agent_ask(self) -> asks.AgentAsk:
        return wire.load(self.content, asks.AgentAsk)

    @property
    def agent_answer(self) -> asks.AgentAnswer:
        return wire.load(self.reply, asks.AgentAnswer)

    @property
    def can_be_answered_here(self) -> bool:
        has_lapsed = self.listening_until and self.listening_until < timezone.now()
        return bool(self.channel) and not has_lapsed

    @property
    def can_be_allowed_here(self) -> bool:
        """What was not shown whole can only be refused."""
        return self.can_be_answered_here and not self.agent_ask.is_partial

    @property
    def is_open(self) -> bool:
        return self.state == self.State.OPEN
