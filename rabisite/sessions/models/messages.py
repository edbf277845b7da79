"""Text on its way to a session."""

from collections.abc import Collection
from datetime import datetime
from typing import Any, Self

from django.db import models, transaction
from django.dispatch import Signal
from django.utils import translation
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.runtime import live
from rabisite.runtime.pictures import Pictures
from rabisite.runtime.sending import Send
from rabisite.sessions import topics
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.models.sessions import Session

# Sent with `message`, in the transaction that changed it.
message_changed = Signal()


class MessageQuerySet(models.QuerySet["Message"]):
    def under_way(self) -> Self:
        """Messages that were sent and are not yet received or refused. Those without a body are not traced."""
        state = Message.State
        is_followed = models.Q(state=state.HANDED) & ~models.Q(body="")
        return self.filter(is_followed | models.Q(state__in=(state.SENDING, state.UNCERTAIN)))

    def pending(self, source: str) -> Self:
        """Those that are queued or under way, in the order in which they were written."""
        # A message about another Manager's plan waits until that Manager is back.
        queued = self.filter(state=Message.State.QUEUED, source__in=("", source))
        return (self.under_way() | queued).order_by("pk")


class Message(Send):
    """A decision, comment or prompt for a session. Its unique id is what prevents a second send."""

    class State(models.TextChoices):
        QUEUED = "queued", _("Queued")
        SENDING = "sending", _("Sending")
        HANDED = "handed", _("Handed over")
        RECEIVED = "received", _("Delivered")
        REFUSED = "refused", _("Refused")
        WITHDRAWN = "withdrawn", _("Withdrawn")
        UNCERTAIN = "uncertain", _("Uncertain")

    class Kind(models.TextChoices):
        DECISION = "decision", _("Decision")
        ANSWER = "answer", _("Answer")
        COMMENT = "comment", _("Comment")
        PROMPT = "prompt", _("Prompt")
        REPLY = "reply", _("Reply")

    class Place(models.TextChoices):
        """Where the agent has a message that the model has not answered yet."""

        OFFERED = "offered"  # not yet: a hook that waits to wake the session may take it
        QUEUE = "queue"  # behind the present turn
        STOPPED = "stopped"  # in a queue that nothing takes up
        CONVERSATION = "conversation"  # in the turn that is running
        UNANSWERED = "unanswered"  # in a turn that ended before the model spoke

    class Showing(models.TextChoices):
        """What has become of its pictures. A hook carries only text, so they may come later than the words."""

        DUE = "due"
        SHOWN = "shown"
        FAILED = "failed"

    WITH_AGENT = (State.HANDED, State.RECEIVED)

    message_id = models.CharField(_("id"), max_length=wire.ID_LIMIT, unique=True)
    # The id that the agent knows it by. An agent may drop a repeat of one that it has cancelled.
    delivery_id = models.CharField(max_length=wire.ID_LIMIT, db_index=True, editable=False)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, blank=True)
    kind = models.CharField(_("kind"), max_length=10, choices=Kind, default=Kind.PROMPT)
    body = models.TextField(blank=True, editable=False)  # Kept only for as long as it may have to be sent again.
    sender = models.JSONField(default=dict, editable=False)  # as a Manager's `messageSource`
    digest = models.CharField(max_length=64, editable=False)  # of the session and the body
    state = models.CharField(_("state"), max_length=10, choices=State, db_index=True)
    place = models.CharField(max_length=20, choices=Place, blank=True, editable=False)
    fault = models.CharField(_("cause"), max_length=20, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    # An agent has taken it at some time, even if that agent has lost it since.
    was_handed = models.BooleanField(default=False, editable=False)
    # Whether it goes again by itself if it provably never arrived. It does so once.
    may_resend = models.BooleanField(default=False, editable=False)
    language = models.CharField(max_length=10, blank=True, editable=False)  # of its writer
    # Its writer chose "Send now", so it enters a running turn.
    is_urgent = models.BooleanField(default=False, editable=False)
    # What was typed, if the agent is to run it as a command. No transcript names it, so it is not traced.
    command = models.TextField(blank=True, editable=False)
    # The files of a reply. Each has a name, and a path if its session can open that.
    attachments = models.JSONField(default=list, editable=False)
    # Each has a position and a name. One that went with feedback also has an id.
    picture_files = models.JSONField(default=list, editable=False)
    showing = models.CharField(max_length=10, choices=Showing, blank=True, editable=False)  # Empty without pictures.
    # This one carries only the pictures of that one, so that they are traced like any message.
    pictures_of = models.ForeignKey("self", models.CASCADE, null=True, related_name="followers", editable=False)
    # Its writer has decided otherwise since, so it must not reach the model any more.
    is_replaced = models.BooleanField(default=False, editable=False)
    # Its session was stopped since, so it leaves only when a person sends it again.
    is_kept_back = models.BooleanField(default=False, editable=False)
    # A later message left before it.
    is_late = models.BooleanField(default=False, editable=False)
    # Its writer chose the session, so it does not follow its plan to another.
    is_addressed = models.BooleanField(default=False, editable=False)
    # The feedback that it carries, if it does.
    source = models.CharField(_("source"), max_length=400, blank=True)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT, blank=True)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT, blank=True)
    feedback_id = models.CharField(_("feedback id"), max_length=wire.ID_LIMIT, blank=True)

    objects = MessageQuerySet.as_manager()

    pictures = Pictures()  # The sender loads them for an agent that takes them with a prompt.

    class Meta:
        indexes = [models.Index(fields=["source", "role_id", "plan_id"], name="messages_of_a_plan")]
        verbose_name = _("message")
        verbose_name_plural = _("messages")

    def __str__(self) -> str:
        return self.message_id

    @transaction.atomic
    def move(self, state: str, only_from: Collection[str], **fields: Any) -> bool:
        """One that was replaced or kept back stops as soon as the site has it, however it came back."""
        if state in self.WITH_AGENT:
            fields["was_handed"] = True
            if self.command:  # The agent runs it, so there is no model to wait for.
                state, fields["body"] = self.State.RECEIVED, ""
        if not super().move(state, only_from, **fields):
            return False
        if self.is_replaced and self.state in (self.State.QUEUED, self.State.REFUSED):
            super().move(self.State.WITHDRAWN, [self.state], fault=Fault.REPLACED, detail="")
        elif self.is_kept_back and self.state == self.State.QUEUED:
            super().move(self.State.REFUSED, [self.state], fault=Fault.STOPPED, detail="")
        return True

    def note_pictures(self, *, are_shown: bool) -> None:
        showing = self.Showing.SHOWN if are_shown else self.Showing.FAILED
        Message.objects.filter(pk=self.pk).update(showing=showing)
        self.refresh_from_db()
        self.announce()

    def note_carried_pictures(self) -> None:
        """The agent has taken `pictures` together with the words."""
        if self.pictures.shown or self.pictures.left_out:
            self.note_pictures(are_shown=not self.pictures.left_out)

    @property
    def text(self) -> str:
        """What the model gets."""
        return "\n\n".join(filter(None, [self.body, self._about_files(), self.lateness]))

    def _about_files(self) -> str:
        if not self.attachments:
            return ""
        with translation.override(self.language or "en"):
            lines = [str(_("Attached:"))]
            lines += [f"- {each['path'] or each['name']}" for each in self.attachments]
            if self.picture_files and not self.pictures.shown:
                lines.append(
                    str(_("If you do not see the pictures with this message, call read_plan first. It shows them."))
                )
        return "\n".join(lines)

    @property
    def lateness(self) -> str:
        if not self.is_late:
            return ""
        with translation.override(self.language or "en"):
            return str(_("This was written before messages that you already have. Where they differ, those count."))

    @property
    def error(self) -> AgentError:
        return AgentError(Fault(self.fault or Fault.INTERRUPTED), self.detail)

    @property
    def waits_for_turns_end(self) -> bool:
        """Its writer chose that, so nothing may take it into a running turn."""
        return self.kind == self.Kind.REPLY and not self.is_urgent

    @property
    def is_with_agent(self) -> bool:
        """The agent has taken it, which does not mean that its model has."""
        return self.state in self.WITH_AGENT

    @property
    def is_void(self) -> bool:
        """The agent certainly does not have it, and it is not on its way."""
        return self.state in (self.State.REFUSED, self.State.WITHDRAWN)

    @property
    def is_in_agents_queue(self) -> bool:
        return self.state == self.State.HANDED and self.place in (self.Place.QUEUE, self.Place.STOPPED)

    @property
    def is_stranded(self) -> bool:
        """The agent has it, but gives it to the model only when something wakes the session."""
        return self.state == self.State.HANDED and self.place in (self.Place.STOPPED, self.Place.UNANSWERED)

    @property
    def delivery_status(self) -> str:
        """In the words of a Manager's feedback."""
        if self.state == self.State.RECEIVED:
            return "delivered"
        if self.is_void:
            return "failed"
        return "pending"

    def is_stuck(self, session: Session | None, now: datetime) -> bool:
        """Whether it will not reach the model until a person does something."""
        if self.is_stranded and session and session.will_go_on:
            return False
        if self.state == self.State.REFUSED or self.is_uncertain(now) or self.is_stranded:
            return True
        if not (self.state == self.State.QUEUED or self.is_in_agents_queue):
            return False
        if session is None or not session.host.is_connected:
            return True
        return not session.can_be_woken and session.state not in (Session.State.BUSY, Session.State.WAITING)

    def announce(self) -> None:
        live.publish_on_commit([topics.message(self.session_id)])
        message_changed.send(Message, message=self)
