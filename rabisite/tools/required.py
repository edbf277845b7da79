"""Sessions that must have their persona: when they stop, and what they are told while the Manager is away."""

from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from rabisite import manager
from rabisite.agents.dsh import BridgeLink
from rabisite.manager import key_of
from rabisite.runtime import db, live
from rabisite.tools.models import RequiredPersona

CHANGED: live.Topic = ("required-personas",)

_CONTEXT_LASTS = timedelta(days=1)
_OFFLINE = (
    "[Rabi is unreachable]\n"
    "Your tools are denied until it is back. You may talk, but never make up the persona, its memories or its plans."
)


async def post(bridge: BridgeLink) -> None:
    """The bridge keeps the list, so that these sessions also stop while rabisite is down."""
    with live.Subscription(CHANGED) as changes:
        while True:
            rows = await db.read(list, RequiredPersona.objects.values_list("session_id", "may_talk_offline"))
            await bridge.post("required", {key: {"mayTalk": may_talk} for key, may_talk in rows}, whole=True)
            await changes.take()


def announce(**signal: Any) -> None:
    live.publish_on_commit([CHANGED])


def find(session_id: str) -> RequiredPersona | None:
    return RequiredPersona.objects.filter(session_id=session_id).first()


def objection_to(reply: manager.Reply, required: RequiredPersona) -> str:
    """Why the Manager's answer to a hook does not confirm the persona. Empty if it does."""
    if reply.status >= 400:
        return f"This session requires the persona {required.role_id}, and the Manager refused (HTTP {reply.status})."
    match reply.fields.get("data"):
        case {"binding": {"roleId": str(role_id)}} if role_id == required.role_id:
            return ""
    return (
        f"This session requires the persona {required.role_id}, and the Manager no longer binds it to that. "
        "Bind it again, or change the requirement in rabisite's admin."
    )


def remember(required: RequiredPersona, cwd: str, context: str) -> None:
    if required.may_talk_offline:
        _row(required).update(context=context, context_key=_key(required, cwd), confirmed_at=timezone.now())


def forget(required: RequiredPersona) -> None:
    _row(required).update(context="", context_key="", confirmed_at=None)


def offline_context(required: RequiredPersona, cwd: str) -> str:
    at = required.confirmed_at
    if not (required.context and at and required.context_key == _key(required, cwd)):
        return _OFFLINE
    if not timedelta() <= timezone.now() - at <= _CONTEXT_LASTS:
        return _OFFLINE
    return f"{_OFFLINE}\nIt confirmed this at {at:%Y-%m-%d %H:%M} UTC. It may be out of date.\n\n{required.context}"


def _key(required: RequiredPersona, cwd: str) -> str:
    return key_of(manager.config.target().key, required.role_id, cwd)


def _row(required: RequiredPersona) -> QuerySet[RequiredPersona]:
    return RequiredPersona.objects.filter(pk=required.pk)
