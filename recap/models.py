"""Each session's current recap, and where the user is."""

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.manager import key_of, wire
from rabisite.sessions.models import Session
from recap.errors import RecapError, RecapFault


class Sidecar(models.Model):
    """What is known of a session after one turn, or while one waits. It goes when the session moves on."""

    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    turn_seq = models.BigIntegerField(_("last event"), null=True)  # the one that ended that turn
    asked_at = models.DateTimeField(null=True, editable=False)  # Set if it is about a turn that waits for the user.
    text = models.TextField(_("recap"), blank=True)  # Empty while there is only the digest.
    at = models.DateTimeField(_("time"), default=timezone.now)
    # The digest's part of the conversation.
    request = models.TextField(_("Last request"), blank=True)
    reply = models.TextField(_("Last reply"), blank=True)
    # The last attempt, if it failed.
    fault = models.CharField(_("cause"), max_length=20, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    failures = models.IntegerField(_("failed attempts"), default=0)
    retry_at = models.DateTimeField(_("next attempt"), null=True)
    # The claim of the process that is writing one, and whether a person has asked for that.
    writing_until = models.DateTimeField(null=True, editable=False)
    is_asked = models.BooleanField(default=False, editable=False)
    # What changed while the user was away: [{"kind", "text": {"en", "zh"}}].
    changes = models.JSONField(default=list, editable=False)
    dismissed = models.CharField(max_length=64, blank=True, editable=False)  # the `key` that it then had
    saved_at = models.DateTimeField(auto_now=True)

    class Meta:
        verbose_name = _("recap")
        verbose_name_plural = _("recaps")

    def __str__(self) -> str:
        return self.session_id

    def is_current_in(self, session: Session) -> bool:
        if self.turn_seq != session.ended_seq or self.asked_at != session.waits_since:
            return False
        return self.asked_at is not None or not session.is_in_turn

    @property
    def is_being_written(self) -> bool:
        return bool(self.writing_until and self.writing_until > timezone.now())

    @property
    def failure(self) -> RecapError | None:
        return RecapError(RecapFault(self.fault), self.detail) if self.fault else None

    @property
    def key(self) -> str:
        """Changes when there is something new to read. A further failed attempt does not change it."""
        return key_of(self.turn_seq, self.text and self.at.timestamp(), self.changes)


class Page(models.Model):
    """The latest presence report of one browser page for one session, a task or the list."""

    session_id = models.CharField(max_length=wire.ID_LIMIT)  # Empty for a task or the list.
    client_id = models.CharField(max_length=128)
    seq = models.BigIntegerField()
    is_active = models.BooleanField()
    seen_at = models.DateTimeField()
    # See `plans.alerts.attention` for the first two, and `looks` for the others.
    person = models.CharField(max_length=64, blank=True)
    place = models.CharField(max_length=64, blank=True)
    looked_at = models.DateTimeField(null=True)
    touched_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["session_id", "place", "client_id"], name="one_page")]

    def __str__(self) -> str:
        return self.client_id


class Absence(models.Model):
    """Since when the user has not been in a session, and how its plans then stood."""

    session_id = models.CharField(max_length=wire.ID_LIMIT, unique=True)
    since = models.DateTimeField()
    plans = models.JSONField(default=dict)  # See `changes.standing`.

    def __str__(self) -> str:
        return self.session_id
