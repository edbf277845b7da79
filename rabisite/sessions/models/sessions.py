"""Hosts, and the catalogue of their sessions."""

from datetime import datetime, timedelta

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite import manager
from rabisite.access import audience
from rabisite.manager import wire
from rabisite.runtime import cleaning, paths
from rabisite.sessions import drivers, todos
from rabisite.sessions.todos import TodoList

SILENCE = timedelta(hours=3)  # An agent that was killed never says that its turn is over.

_ID_SHOWN = 6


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
    def is_in_use(self) -> bool:
        """One that another Manager than the current one relayed is not."""
        return self.target in ("", manager.config.target().key)

    @property
    def kind(self) -> str:
        return self.driver.kind_of(self)

    @property
    def agent_name(self) -> str:
        return self.driver.name_of(self)

    @property
    def is_connected(self) -> bool:
        # Its sessions call in by themselves, so there is no connection to lose.
        if not self.driver.has_connection:
            return True
        return bool(self.connected_until and self.connected_until > timezone.now())


class Session(models.Model):
    """What a host last said of a session. The conversation itself stays with the host."""

    class State(models.TextChoices):
        IDLE = "idle", _("Your turn")
        BUSY = "busy", _("Working")
        WAITING = "waiting", _("Blocked on you")
        ENDED = "ended", _("Ended")
        ARCHIVED = "archived", _("Archived")
        UNKNOWN = "unknown", _("State unknown")

    FAILURES = ("error", "interrupted")

    host = models.ForeignKey(Host, models.CASCADE, related_name="sessions", verbose_name=_("host"))
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    stored_title = models.TextField(_("title"), blank=True)  # Pages use `title`.
    # Someone gave it that title. Any other was taken from the conversation, and is the owner's to read.
    is_named = models.BooleanField(default=False, editable=False)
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

    repository = models.TextField(_("repository"), blank=True)  # the main checkout; outside git, `cwd`
    repository_key = models.TextField(blank=True, editable=False)  # in normal form
    branch = models.TextField(_("branch"), blank=True)
    is_worktree = models.BooleanField(default=False, editable=False)
    forked_from = models.CharField(max_length=wire.ID_LIMIT, blank=True, editable=False, db_index=True)
    has_inherited = models.BooleanField(default=False, editable=False)  # the plans of `forked_from`
    last_words = models.TextField(blank=True, editable=False)  # Only the owner may see them.
    stored_todos = models.JSONField(default=list, editable=False)
    search_text = models.TextField(blank=True, editable=False)
    # A person dismissed the last failure, or put the session away. Both lapse with its next turn.
    dismissed_at = models.DateTimeField(null=True, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False)

    # Of an agent with hooks, on this machine: its process, and how much of its transcript has been seen.
    process = models.JSONField(default=dict, editable=False)
    transcript_size = models.BigIntegerField(default=-1, editable=False)
    state_at = models.DateTimeField(null=True, editable=False)  # when `reported` was last set
    listening_until = models.DateTimeField(null=True, editable=False)  # while a hook waits to wake it, or a run lives
    # Of an ACP agent, which knows the session by an id of its own.
    agent_session_id = models.TextField(blank=True, editable=False)

    class Meta:
        indexes = [
            models.Index(fields=["reported", "updated_at"], name="sessions_by_state"),
            models.Index(fields=["is_worktree"], condition=models.Q(is_worktree=True), name="sessions_in_worktrees"),
        ]
        verbose_name = _("session")
        verbose_name_plural = _("sessions")

    def __str__(self) -> str:
        return self.title or self.session_id

    @property
    def title(self) -> str:
        """As the present audience may see it."""
        return self.stored_title if audience.is_owner() else self.public_title

    @property
    def public_title(self) -> str:
        """For a text that is stored, or that others get."""
        if self.is_named or not self.stored_title:
            return self.stored_title
        return " · ".join(filter(None, [self.repository_name, self.session_id[-_ID_SHOWN:]]))

    @property
    def hides_its_title(self) -> bool:
        return self.title != self.stored_title

    @property
    def state(self) -> "Session.State":
        if self.is_unheard:
            return self.State.UNKNOWN
        if self.host.is_connected or self.reported == self.State.ARCHIVED:
            return self.State(self.reported)
        return self.State.UNKNOWN

    @property
    def is_unheard(self) -> bool:
        """Nothing watches its process, and it has been silent for too long to be believed."""
        if self.host.driver.has_connection or self.process or not self.updated_at or self.reported == self.State.ENDED:
            return False
        now = timezone.now()
        # A waiting hook calls again at once, unless its machine has gone to sleep.
        if self.listening_until and self.updated_at < self.listening_until:
            return self.listening_until < now
        return self.is_in_turn and now - self.updated_at > SILENCE

    @property
    def is_in_turn(self) -> bool:
        return self.reported in (self.State.BUSY, self.State.WAITING)

    @property
    def waits_since(self) -> datetime | None:
        """A turn that waits for the user stands still, as a session does between turns."""
        return self.asked_at if self.reported == self.State.WAITING else None

    @property
    def is_at_rest(self) -> bool:
        return self.state in (self.State.IDLE, self.State.ENDED)

    @property
    def has_failed(self) -> bool:
        is_dismissed = self.dismissed_at and not (self.ended_at and self.ended_at > self.dismissed_at)
        return self.reported == self.State.IDLE and self.ending in self.FAILURES and not is_dismissed

    @property
    def can_be_woken(self) -> bool:
        return self.host.driver.can_wake(self)

    @property
    def can_be_stopped(self) -> bool:
        return self.state in (self.State.BUSY, self.State.WAITING) and self.host.driver.can_stop(self)

    @property
    def places(self) -> set[str]:
        """The workspaces whose rules may apply to it. A worktree belongs to its repository."""
        return {self.workspace, self.repository_key} if self.is_worktree else {self.workspace}

    @property
    def plans_from(self) -> str:
        """The session whose plans a fork shares until they are its own."""
        return "" if self.has_inherited else self.forked_from

    @property
    def repository_name(self) -> str:
        return paths.workspace_name(self.repository or self.cwd)

    @property
    def todos(self) -> TodoList:
        return todos.load(self.stored_todos)

    def words_to_find(self) -> str:
        """What `search_text` should hold. The title has a line of its own, since some may not search it."""
        titles = [each["title"] for each in self.stored_todos]
        lines = (" ".join([self.repository_name, self.branch, *titles]), self.stored_title)
        return "\n".join(" ".join(cleaning.words_of(line)) for line in lines)
