from datetime import datetime
from typing import Any

from django.db.models import Q, QuerySet

from rabisite.sessions import local_agents
from rabisite.sessions.models import Message, Request, Session, Turn

# The ids of messages that carry feedback. Each stays for as long as its plan, whose thread shows what became of it.
FEEDBACK_PREFIX = "handed-"


def expired(before: datetime) -> list[QuerySet[Any]]:
    """A message's id prevents a second send for as long as there is a session to send to."""
    is_void = Q(state__in=(Message.State.REFUSED, Message.State.WITHDRAWN))
    is_sent = Q(state__in=Message.WITH_AGENT)
    is_pointless = is_sent & ~Q(session_id__in=Session.objects.values("session_id"))
    messages = Message.objects.filter(is_void | is_pointless, started_at__lt=before, feedback_id="")
    # A host with a connection says itself which sessions it still has.
    silent = Session.objects.filter(updated_at__lt=before, host__agent_type__in=local_agents.keys())
    asked = Request.objects.filter(changed_at__lt=before)
    turns = Turn.objects.filter(ended_at__lt=before)
    return [silent, asked, turns, messages.exclude(message_id__startswith=FEEDBACK_PREFIX)]
