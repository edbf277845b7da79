"""The catalogue of sessions."""

from dataclasses import fields
from datetime import datetime, timedelta

import msgspec
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from rabisite.access import audience
from rabisite.manager import wire
from rabisite.runtime import cleaning, paths
from rabisite.sessions import doing, states, todos
from rabisite.sessions.agents import Agent
from rabisite.sessions.doing import Doing
from rabisite.sessions.gauges import LIMITED
from rabisite.sessions.local.agent import LocalAgent
from rabisite.sessions.local.session import LocalSession
from rabisite.sessions.models.hosts import Host
from rabisite.sessions.steering import SlashCommand
from rabisite.sessions.todos import TodoList

SILENCE = timedelta(hours=3)  # An agent that was killed never says that its turn is over.

# An agent that goes on by itself does so a minute or two after the reset, unless its user has told it not to.
AGENTS_RESUME_WITHIN = timedelta(minutes=5)

_ID_SHOWN = 6


class SessionManager(models.Manager["Session"]):
    def get_queryset(self) -> models.QuerySet["Session"]:
        """With all that its properties need, since async code cannot fetch that later."""
        return super().get_queryset().select_related("host__machine", "whereabouts")


class Session(models.Model):
    """What its agent last said of a session. The conversation itself stays with the agent."""

    State = states.State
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
    state_at = models.DateTimeField(null=True, editable=False)  # when `reported` was last set
    spoke_at = models.DateTimeField(null=True, editable=False)  # when its model last ended a turn or called a tool
    # These three are of the usage limit that ended its last turn, if one did.
    resets_at = models.DateTimeField(null=True, editable=False)
    limit_scope = models.TextField(blank=True, editable=False)
    is_resumed_by_agent = models.BooleanField(default=False, editable=False)
    limits_in_a_row = models.IntegerField(default=0, editable=False)
    # From then on the site is to have it go on. It is set until the next turn begins, or a person cancels that.
    goes_on_at = models.DateTimeField(null=True, editable=False, db_index=True)
    context_percent = models.SmallIntegerField(null=True, editable=False)  # of its model's whole window
    context_at = models.DateTimeField(null=True, editable=False)

    repository = models.TextField(_("repository"), blank=True)  # the main checkout; outside git, `cwd`
    repository_key = models.TextField(blank=True, editable=False)  # in normal form
    branch = models.TextField(_("branch"), blank=True)
    is_worktree = models.BooleanField(default=False, editable=False)
    forked_from = models.CharField(max_length=wire.ID_LIMIT, blank=True, editable=False, db_index=True)
    has_inherited = models.BooleanField(default=False, editable=False)  # the plans of `forked_from`
    last_words = models.TextField(blank=True, editable=False)  # Only the owner may see them.
    stored_todos = models.JSONField(default=list, editable=False)
    stored_doing = models.JSONField(default=dict, editable=False)  # Only the owner may see it.
    search_text = models.TextField(blank=True, editable=False)
    # A person dismissed the last failure, or put the session away. Both lapse with its next turn.
    dismissed_at = models.DateTimeField(null=True, editable=False)
    archived_at = models.DateTimeField(null=True, editable=False)

    objects = SessionManager()

    class Meta:
        indexes = [
            models.Index(fields=["reported", "updated_at"], name="sessions_by_state"),
            models.Index(fields=["is_worktree"], condition=models.Q(is_worktree=True), name="sessions_in_worktrees"),
        ]
        verbose_name = _("session")
        verbose_name_plural = _("sessions")

    def __str__(self) -> str:
        return self.title or self.session_id

    def reload(self) -> None:
        """`refresh_from_db` would drop its whereabouts."""
        vars(self).update(vars(Session.objects.get(pk=self.pk)))

    @property
    def agent(self) -> Agent:
        return self.host.agent

    @property
    def status(self) -> states.Status:
        return states.Status(*(getattr(self, each.name) for each in fields(states.Status)))

    @property
    def where(self) -> "Whereabouts":
        """An unsaved one for a session that has none."""
        return getattr(self, "whereabouts", None) or Whereabouts(session=self)

    @property
    def local(self) -> LocalSession:
        where = self.where
        return LocalSession(
            session_id=self.session_id,
            transcript=where.transcript,
            cwd=self.cwd,
            process=where.process,
            agent_session_id=where.agent_session_id,
            status=self.status,
            todos=self.stored_todos,
            slash_commands=msgspec.convert(where.slash_commands, tuple[SlashCommand, ...]),
            run_settings=where.run_settings,
            is_run_by_site=where.is_run_by_site,
        )

    @property
    def is_run_by_site(self) -> bool:
        """Any other can also be answered in a window of its own."""
        return self.where.is_run_by_site

    @property
    def is_in_terminal(self) -> bool:
        """Only for such a session may a hook speak."""
        return isinstance(self.agent, LocalAgent) and not self.is_run_by_site

    @property
    def works_here(self) -> bool:
        return self.host.is_here and self.agent.has_folders

    @property
    def title(self) -> str:
        """As the present audience may see it."""
        if audience.is_owner():
            return self.stored_title
        return self.public_title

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
    def state(self) -> states.State:
        is_away = not self.host.is_connected and self.reported != self.State.ARCHIVED
        if is_away or self.is_unheard:
            return self.State.UNKNOWN
        return self.State(self.reported)

    @property
    def is_unheard(self) -> bool:
        """Nothing watches its process, and it has been silent for too long to be believed."""
        if self.agent.has_connection or self.where.process or self.reported == self.State.ENDED:
            return False
        if not self.updated_at:
            return False
        now, until = timezone.now(), self.where.listening_until
        # A waiting hook calls again at once, unless its machine has gone to sleep.
        if until and self.updated_at < until:
            return until < now
        return self.is_in_turn and now - self.updated_at > SILENCE

    @property
    def is_in_turn(self) -> bool:
        return self.reported in states.IN_TURN

    @property
    def doing(self) -> Doing:
        """Its calls are words of the conversation, which only the owner may see."""
        state = self.state
        if state == self.State.BUSY:
            return doing.load(self.stored_doing)
        if state == self.State.WAITING:
            return doing.while_waiting(doing.load(self.stored_doing))
        if state == self.State.IDLE:
            return doing.between_turns(doing.load(self.stored_doing))
        return Doing()

    @property
    def falls_silent_at(self) -> datetime | None:
        """When a working session counts as silent, unless it gives a sign before. None if signs cannot be seen."""
        if self.reported != self.State.BUSY:
            return None
        found = self.doing
        if found.heard_at is None or found.may_be_writing:
            return None
        return found.heard_at + doing.SILENCE

    def silent_since(self, now: datetime) -> datetime | None:
        """The time of its last sign, if it works and has given none for too long."""
        silent_at = self.falls_silent_at
        if silent_at is None or now < silent_at:
            return None
        return silent_at - doing.SILENCE

    def has_spoken_since(self, moment: datetime) -> bool:
        return self.spoke_at is not None and self.spoke_at > moment

    def has_ended_since(self, moment: datetime) -> bool:
        return self.ended_at is not None and self.ended_at > moment

    @property
    def waits_since(self) -> datetime | None:
        """A turn that waits for the user stands still, as a session does between turns."""
        if self.reported == self.State.WAITING:
            return self.asked_at
        return None

    @property
    def in_its_state_since(self) -> datetime | None:
        """A site that has just started finds the state now, but the session's own last sign is older."""
        return min(filter(None, [self.state_at, self.updated_at]), default=None)

    @property
    def is_at_rest(self) -> bool:
        return self.state in (self.State.IDLE, self.State.ENDED)

    @property
    def has_failed(self) -> bool:
        is_dismissed = self.dismissed_at and not (self.ended_at and self.ended_at > self.dismissed_at)
        if is_dismissed or self.will_go_on:
            return False
        return self.reported == self.State.IDLE and self.ending in self.FAILURES

    @property
    def has_stopped_at_a_limit(self) -> bool:
        """Also after the reset, until its next turn."""
        return self.reported == self.State.IDLE and self.ending == LIMITED

    @property
    def limited_until(self) -> datetime | None:
        if self.has_stopped_at_a_limit and self.resets_at and self.resets_at > timezone.now():
            return self.resets_at
        return None

    @property
    def is_limited(self) -> bool:
        return self.limited_until is not None

    @property
    def will_go_on(self) -> bool:
        """From a usage limit or an interruption until its next turn begins, unless that is cancelled."""
        if self.goes_on_at:
            return True
        if not (self.has_stopped_at_a_limit and self.is_resumed_by_agent and self.resets_at):
            return False
        return timezone.now() < self.resets_at + AGENTS_RESUME_WITHIN

    @property
    def can_be_told_to_go_on(self) -> bool:
        """Whether a person can have the site send for it after the reset."""
        return self.is_limited and not self.will_go_on and self.can_be_woken

    @property
    def can_be_woken(self) -> bool:
        """Whether the site can start a turn. Otherwise a message waits until the session calls in."""
        if not isinstance(self.agent, LocalAgent):
            return self.agent.wakes_over_connection
        if self.reported == self.State.ENDED:
            return False
        if self.is_run_by_site:
            return True
        if self.where.is_listening:
            return not self.agent.is_paused(self.local)
        return self.agent.can_wake(self.local)

    @property
    def can_be_steered(self) -> bool:
        """Whether a message can enter the turn that is running."""
        if self.state not in states.IN_TURN:
            return False
        if not isinstance(self.agent, LocalAgent):
            return self.agent.steers_over_connection
        if self.is_run_by_site:
            return self.agent.steers_runs
        return self.where.is_listening or self.agent.can_steer(self.local)

    @property
    def can_be_stopped(self) -> bool:
        if self.state not in states.IN_TURN:
            return False
        if not isinstance(self.agent, LocalAgent):
            return self.agent.stops_over_connection
        return self.is_run_by_site or self.where.is_listening or self.agent.can_stop(self.local)

    @property
    def steering_hint(self) -> str:
        """Why its terminal takes no message from here, and what to do about that."""
        is_open = self.state in (self.State.IDLE, *states.IN_TURN)
        if is_open and isinstance(self.agent, LocalAgent) and not self.can_be_woken:
            return self.agent.why_not_listening(self.local)
        return ""

    @property
    def resume_arguments(self) -> list[str]:
        """The command with which a person opens it again in a terminal, if any. It ends with the id."""
        if not (isinstance(self.agent, LocalAgent) and self.agent.resume_command):
            return []
        # An id that begins with a dash would be read as an option.
        if self.session_id.startswith("-") or not (self.where.has_hooks or self.is_run_by_site):
            return []
        return [*self.agent.resume_command, self.session_id]

    @property
    def places(self) -> set[str]:
        """The workspaces whose rules may apply to it. A worktree belongs to its repository."""
        if self.is_worktree:
            return {self.workspace, self.repository_key}
        return {self.workspace}

    @property
    def plans_from(self) -> str:
        """The session whose plans a fork shares until they are its own."""
        if self.has_inherited:
            return ""
        return self.forked_from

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


class Whereabouts(models.Model):
    """Where a session of a `LocalAgent` is on its machine, and how the site reaches it."""

    session = models.OneToOneField(Session, models.CASCADE, primary_key=True, related_name="whereabouts")
    is_run_by_site = models.BooleanField(default=False)
    has_hooks = models.BooleanField(default=False)  # More is known of it than its tool calls.
    # Only on this machine, so that a caller on another cannot make the site read a file on this one.
    transcript = models.TextField(blank=True)
    transcript_size = models.BigIntegerField(default=-1)  # when it was last looked at
    process = models.JSONField(default=dict)
    agent_session_id = models.TextField(blank=True)  # if the agent knows it by an id of its own
    slash_commands = models.JSONField(default=list)  # These two are as in `LocalSession`.
    run_settings = models.JSONField(default=dict)
    listening_until = models.DateTimeField(null=True)  # while a listener waits, or a run lives
    is_stopping = models.BooleanField(default=False)  # Whichever of those two listens is to stop its turn.

    class Meta:
        verbose_name = verbose_name_plural = _("whereabouts of a session")

    def __str__(self) -> str:
        return self.transcript

    @property
    def is_listening(self) -> bool:
        return self.listening_until is not None and self.listening_until > timezone.now()
