from datetime import datetime
from typing import Any

from axes.models import AccessAttempt
from django.contrib.admin.models import LogEntry
from django.contrib.sessions.models import Session
from django.db.models import QuerySet
from django.utils import timezone

from rabisite.access.models import Act, SignInLink


def expired(before: datetime) -> list[QuerySet[Any]]:
    return [
        Act.objects.filter(at__lt=before),
        LogEntry.objects.filter(action_time__lt=before),
        AccessAttempt.objects.filter(attempt_time__lt=before),
        Session.objects.filter(expire_date__lt=timezone.now()),
        SignInLink.objects.filter(expires_at__lt=timezone.now()),
    ]
