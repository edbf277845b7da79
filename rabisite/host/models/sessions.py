"""Hosts, and the catalogue of their sessions."""

from datetime import timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.host import drivers
from rabisite.manager import wire

_SILENCE = timedelta(hours=3)  # An agent that was killed never says that its turn is over.


class Host(models.Model):
    """A source of sessions: a DSH with the bridge, a DSH relayed by the Manager `target`, or another agent."""

    class Objection(models.TextChoices):
        PROTOCOL = "protocol", _("The bridge is of another version. Run `rabisite install-bridge`, then restart DSH.")
        SECOND = "second", _("A second DSH with the same DSH_HOME tried to connect, and was refused.")
        MALFORMED = "malformed", _("The bridge sent a malformed message, and was disconnected.")
        TOO_LARGE = "too_large", _("The bridge sent an oversized message, and was disconnected.")

    agent_type = models.CharField(_("kind"), max_length=20, default="dsh")
    home = models.TextField(_("folder"), blank=True)
    token_digest = models.CharField(max_length=64, blank=True, editable=False)
    target = models.TextField(_("Manager"), blank=True)
    origins = models.TextField(_("addresses"), blank=True)  # separated by spaces
    bridge_version = models.CharField(_("bridge version"), max_length=100, blank=True)
    executable = models.TextField(_("program"), blank=True)
    # One run of the bridge, and how far its changes have been stored. Together they say what was missed.
    instance = models.CharField(max_length=100, blank=True, editable=False)
    cursor = models.BigIntegerField(default=0, editable=False)
    listed = models.BooleanField(_("sessions read"), default=False)
    connected_until = models.DateTimeField(null=True, editable=False)
    process = models.CharField(max_length=64, blank=True, editable=False)  # of the site, that it is connected to
    created_at = models.DateTimeField(_("created"), default=timezone.now)
    objection = models.CharField(_("last refusal"), max_length=20, choices=Objection, blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["agent_type", "home", "target"], name="one_host")]
        verbose_name = _("host")
        verbose_name_plural = _("hosts")

    def __str__(self) -> str:
        return self.home or self.target or self.agent_type

    @property
    def is_elsewhere(self) -> bool:
        """It is on another machine, and known by the name of its token."""
        return self.home.endswith(" (token)")

    @property
    def driver(self) -> drivers.Driver:
        return drivers.of(self)

    @property
    def is_connected(self) -> bool:
        # Its sessions call in by themselves, so there is no connection to lose.
        if not self.driver.has_connection:
            return True
        return bool(self.connected_until and self.connected_until > timezone.now())


class Session(models.Model):
    """What a host last said of a session. The conversation itself stays with the host."""

    class State(models.TextChoices):
        IDLE = "idle", _("Idle")
        BUSY = "busy", _("Working")
        WAITING = "waiting", _("Waits for your answer")
        ARCHIVED = "archived", _("Archived")
        UNKNOWN = "unknown", _("State unknown")

    FAILURES = ("error", "interrupted")

    host = models.ForeignKey(Host, models.CASCADE, related_name="sessions", verbose_name=_("host"))
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    title = models.TextField(_("title"), blank=True)
    cwd = models.TextField(_("workspace"), blank=True)
    workspace = models.TextField(blank=True, editable=False)  # `cwd` in normal form
    reported = models.CharField(_("state"), max_length=10, choices=State, default=State.IDLE)
    is_blank = models.BooleanField(_("has no turn yet"), default=False)
    turns = models.IntegerField(_("completed turns"), default=0)
    # How the last turn ended, in the host's word, with its error code if it had one.
    ending = models.CharField(_("last turn"), max_length=30, blank=True)
    ending_code = models.CharField(_("error code"), max_length=100, blank=True)
    ended_at = models.DateTimeField(_("last turn ended"), null=True)
    ended_seq = models.BigIntegerField(null=True, editable=False)  # the event that ended the last turn
    asked_at = models.DateTimeField(null=True, editable=False)
    seq = models.BigIntegerField(_("last event"), default=-1)
    # The last event with an attachment or a changed file.
    resource_seq = models.BigIntegerField(default=-1, editable=False, db_index=True)
    updated_at = models.DateTimeField(_("updated"), null=True)
    # Of an agent with hooks: its transcript's file, and the plan context that it was last given.
    transcript = models.TextField(blank=True, editable=False)
    context_key = models.CharField(max_length=64, blank=True, editable=False)
    spoke_at = models.DateTimeField(null=True, editable=False)  # when its model last ended a turn or called a tool
    # By plan: the steps as the tools last numbered them for the model.
    shown_steps = models.JSONField(default=dict, editable=False)

    class Meta:
        verbose_name = _("session")
        verbose_name_plural = _("sessions")

    def __str__(self) -> str:
        return self.title or self.session_id

    @property
    def state(self) -> "Session.State":
        is_silent = self.updated_at and timezone.now() - self.updated_at > _SILENCE
        if self.is_in_turn and is_silent and not self.host.driver.has_connection:
            return self.State.UNKNOWN
        is_known = self.host.is_connected or self.reported == self.State.ARCHIVED
        return self.State(self.reported) if is_known else self.State.UNKNOWN

    @property
    def is_in_turn(self) -> bool:
        return self.reported in (self.State.BUSY, self.State.WAITING)

    @property
    def has_failed(self) -> bool:
        return self.reported == self.State.IDLE and self.ending in self.FAILURES
