from typing import NamedTuple

from django.db import models
from django.utils.translation import gettext_lazy as _


class PlanKey(NamedTuple):
    source: str
    role_id: str
    plan_id: str


class Sourced(models.Model):
    source = models.CharField(_("source"), max_length=400)

    class Meta:
        abstract = True
