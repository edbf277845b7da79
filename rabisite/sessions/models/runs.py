"""The processes of the agents that the site runs."""

from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire
from rabisite.runtime import leases

# A run that has not been heard from for this long has died with its process of the site.
RUN_BELIEVED = timedelta(seconds=30)


class RunQuerySet(models.QuerySet["Run"]):
    def orphaned(self, now: datetime) -> Self:
        others = self.exclude(holder=leases.PROCESS)
        if leases.is_alone():
            return others
        return others.filter(alive_until__lt=now)


class Run(models.Model):
    """The row lasts as long as the process. Its unique session is what prevents a second one."""

    mark = models.CharField(max_length=32, unique=True, editable=False)
    session_id = models.CharField(_("session id"), max_length=wire.ID_LIMIT, unique=True)
    holder = models.CharField(max_length=64, editable=False)  # the site's process
    alive_until = models.DateTimeField(editable=False)
    pid = models.IntegerField(null=True)  # of the agent
    idle_since = models.DateTimeField(null=True, editable=False)  # the end of its last turn, until the next
    is_leaving = models.BooleanField(default=False, editable=False)  # It begins no further turn.
    # The reply that the model is writing. Only the owner may see it.
    draft = models.TextField(blank=True, editable=False)
    draft_key = models.CharField(max_length=32, blank=True, editable=False)

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name = _("running agent")
        verbose_name_plural = _("running agents")

    def __str__(self) -> str:
        return self.session_id


class Offer(models.Model):
    """A prompt for a run that another process of the site holds, and what came of it."""

    class State(models.TextChoices):
        WAITING = "waiting"
        TAKEN = "taken"
        SETTLED = "settled"

    run = models.ForeignKey(Run, models.CASCADE, related_name="offers", editable=False)
    prompt = models.TextField(editable=False)  # as JSON, until it is taken
    state = models.CharField(_("state"), max_length=10, choices=State, default=State.WAITING)
    took_pictures = models.BooleanField(default=False, editable=False)
    # These three are of the `AgentError`, if there was one.
    fault = models.CharField(_("cause"), max_length=20, blank=True)
    detail = models.TextField(_("detail"), blank=True)
    is_uncertain = models.BooleanField(default=False, editable=False)

    class Meta:
        verbose_name = _("prompt for a running agent")
        verbose_name_plural = _("prompts for running agents")

    def __str__(self) -> str:
        return self.state
