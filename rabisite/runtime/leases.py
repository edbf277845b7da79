"""Leases, which keep background tasks to one process at a time."""

import uuid
from datetime import datetime, timedelta

from django.conf import settings
from django.db.models import Q

from rabisite.runtime import services
from rabisite.runtime.models import Lease

PERIOD = timedelta(seconds=30)
PROCESS = uuid.uuid4().hex


def hold(name: str, holder: str, now: datetime) -> bool:
    """Take or renew the lease. False while another holder's has not run out."""
    until = now + PERIOD
    mine_or_free = Lease.objects.filter(Q(holder=holder) | Q(expires_at__lte=now), name=name)
    if mine_or_free.update(holder=holder, expires_at=until):
        return True
    return Lease.objects.get_or_create(name=name, defaults={"holder": holder, "expires_at": until})[1]


def release(name: str, holder: str) -> None:
    Lease.objects.filter(name=name, holder=holder).delete()


def is_alone() -> bool:
    """With the in-memory channel layer, this process is the only one that serves."""
    return bool(settings.CHANNEL_LAYERS["default"]["BACKEND"] == services.IN_MEMORY)


def release_leftovers() -> None:
    if is_alone():
        Lease.objects.exclude(holder=PROCESS).delete()
