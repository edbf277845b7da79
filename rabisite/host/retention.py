from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from rabisite.host.models import Prompt, Session

# A hook may offer the same feedback to any later session of its plan, for as long as the plan lasts.
HANDED = "handed-"


def expired(before: datetime) -> list[QuerySet[Any]]:
    """A prompt's id prevents a second send for as long as there is a session to send to."""
    is_pointless = Q(state=Prompt.State.DONE) & ~Q(session_id__in=Session.objects.values("session_id"))
    prompts = Prompt.objects.filter(Q(state=Prompt.State.REFUSED) | is_pointless, started_at__lt=before)
    silent = Session.objects.filter(updated_at__lt=before).exclude(host__agent_type="dsh")
    return [silent, prompts.exclude(prompt_id__startswith=HANDED)]
