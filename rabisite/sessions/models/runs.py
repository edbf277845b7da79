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

    objects = RunQuerySet.as_manager()

    class Meta:
        verbose_name = _("running agent")
        verbose_name_plural = _("running agents")

    def __str__(self) -> str:
        return self.session_id
