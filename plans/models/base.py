from typing import NamedTuple

from django.db import models
from django.utils.translation import gettext_lazy as _

from rabisite.manager import wire


class PlanKey(NamedTuple):
    source: str
    role_id: str
    plan_id: str


class Sourced(models.Model):
    source = models.CharField(_("source"), max_length=400)

    class Meta:
        abstract = True


class OfAPlan(Sourced):
    """It names its plan by id, and so needs no other row of the cache."""

    role_id = models.CharField(_("persona id"), max_length=wire.ID_LIMIT)
    plan_id = models.CharField(_("plan id"), max_length=wire.ID_LIMIT)

    class Meta:
        abstract = True

    @property
    def key(self) -> PlanKey:
        return PlanKey(self.source, self.role_id, self.plan_id)
