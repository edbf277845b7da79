"""What a person changed in a plan."""

from datetime import datetime, timedelta
from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from plans.models.base import PlanKey, Sourced
from rabisite.manager import wire
from rabisite.runtime import quick_sql


class PlanEdit(Sourced):
    """It says who edited, and holds what an Undo needs."""

    UNDO_OFFERED = timedelta(hours=1)

    key = models.CharField(max_length=64, unique=True)  # A form that is posted twice is one edit.
    role_id = models.CharField(max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT, db_index=True)
    who = models.CharField(_("who"), max_length=200)
    at = models.DateTimeField(_("time"), default=timezone.now)
    # Two outlines, dumped, and the whole plan as the Manager had it before.
    before = models.TextField()
    after = models.TextField()
    former_plan = models.TextField()
    session_id = models.CharField(max_length=wire.ID_LIMIT, blank=True)  # that was told, if its writer chose one
    is_an_undo = models.BooleanField(default=False)
    is_told = models.BooleanField(default=False)  # A message is on its way, or there is no session to tell.

    class Meta:
        verbose_name = _("plan edit")
        verbose_name_plural = _("plan edits")

    def __str__(self) -> str:
        return f"{self.plan_id} · {self.who}"

    @classmethod
    def latest_of(cls, plan: PlanKey) -> Self | None:
        if not quick_sql.has_rows(cls, **plan._asdict()):
            return None
        return cls.objects.filter(**plan._asdict()).defer("before", "after", "former_plan").order_by("pk").last()

    def is_recent(self, now: datetime) -> bool:
        return self.at > now - self.UNDO_OFFERED
