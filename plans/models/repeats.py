"""Tasks that repeat. Their text is in no plan, so no agent can change it."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from plans import topics
from plans.models.base import Sourced
from plans.models.tasks import Order
from rabisite.manager import wire
from rabisite.runtime import live


class Repeat(Sourced, Order):
    """Each due time makes one `Task` of it, which is one of its `runs`."""

    public_id = models.CharField(max_length=40, unique=True, editable=False)
    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    line = models.CharField(_("Cron line"), max_length=200)
    zone = models.CharField(_("Time zone"), max_length=100)
    next_at = models.DateTimeField(_("Next run"), null=True)  # None while it is paused.
    skipped_at = models.DateTimeField(null=True, editable=False)  # a due time since its last run that made no task

    class Meta:
        verbose_name = _("repeating task")
        verbose_name_plural = _("repeating tasks")

    @property
    def is_paused(self) -> bool:
        return self.next_at is None

    def change(self, **values: object) -> None:
        Repeat.objects.filter(pk=self.pk).update(**values)
        self.__dict__.update(values)
        self.announce()

    def announce(self) -> None:
        live.publish_on_commit([topics.TASKS, topics.LISTING])
