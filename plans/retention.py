from datetime import datetime
from typing import Any

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from plans.cache import freshness
from plans.models import (
    ArchiveItem,
    ArchiveSession,
    FormerBinding,
    Persona,
    PlanEdit,
    PlanKey,
    PlanRequest,
    PlanSummary,
    Receipt,
    Snooze,
    Stall,
    Submission,
    Task,
    TimeAway,
)
from rabisite.sessions.models import Message, Session


def expired(before: datetime) -> list[QuerySet[Any]]:
    """A finished plan can be reopened, so its receipts go only when the plan itself is known to be gone."""
    gone = _is_gone()
    settled = (Submission.State.DONE, Submission.State.REFUSED, Submission.State.DISMISSED)
    is_finished = Q(state__in=(ArchiveItem.State.DONE, ArchiveItem.State.DISMISSED))
    is_left = ~Q(session_id__in=Session.objects.values("session_id"))
    return [
        Receipt.objects.refused().filter(counted_at__lt=before),
        Receipt.objects.filter(gone, is_open=False, counted_at__lt=before),
        Stall.objects.filter(gone, since__lt=before),
        Submission.objects.filter(state__in=settled, started_at__lt=before),
        Message.objects.filter(gone, started_at__lt=before),
        PlanRequest.objects.filter(gone, changed_at__lt=before),
        ArchiveItem.objects.filter(is_finished | (gone & is_left), created_at__lt=before),
        ArchiveSession.objects.filter(is_left).exclude(session_id__in=ArchiveItem.objects.values("session_id")),
        Task.objects.without_work().filter(gone, created_at__lt=before).exclude(branch__removed_at__gte=before),
        PlanEdit.objects.filter(at__lt=before),
        FormerBinding.objects.filter(saved_at__lt=before),
        TimeAway.objects.filter(back_at__lt=before),
        Snooze.objects.filter(until__lt=timezone.now()),
    ]


def _is_gone() -> Q:
    """Whether the plan is missing from a persona whose plans have all been read."""
    state = freshness.read()
    personas = Persona.objects.filter(source=OuterRef("source"), role_id=OuterRef("role_id"))
    whole = personas.filter(source=state.source, listed=True, verified_at__isnull=False, problem="", unreadable=0)
    cached = PlanSummary.objects.filter(**{name: OuterRef(name) for name in PlanKey._fields})
    return Q(Exists(whole.filter(wants_scan=False)), ~Exists(cached))
