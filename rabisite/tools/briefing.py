"""The plan context in a hook's answer. It stays in the conversation, so it is repeated only after a change."""

from rabisite.manager import key_of, wire
from rabisite.runtime.strings import Json
from rabisite.sessions.models import Session
from rabisite.sessions.terminals.replies import HookReply
from rabisite.tools import config, schemas
from rabisite.tools import context as plan_context
from rabisite.tools.models import Briefing


def of(session: Session) -> Briefing:
    return Briefing.objects.filter(pk=session.pk).first() or Briefing(pk=session.pk)


def context(session: Session, reply: HookReply, *, is_fresh: bool) -> str:
    """With `is_fresh`, the model has none of what it was told before."""
    told = of(session)
    plans = _plans(session, config.CONTEXT_PLANS.get())
    key, is_known = key_of(plans.get("key")), bool(told.context_key) and not is_fresh
    if is_known and key == told.context_key:
        return ""
    for count in range(config.CONTEXT_PLANS.get() - 1, -1, -1):
        text = _text(session, plans, is_known=is_known)
        if reply.has_room_for(text):
            Briefing.objects.update_or_create(session=session, defaults={"context_key": key})
            return text
        # There is no room left beside the user's messages, so it goes with the next prompt.
        if reply.messages or not count:
            break
        plans = _plans(session, count)
    return ""


def _plans(session: Session, count: int) -> Json:
    row = plan_context.read([session.session_id], count)[session.session_id] or {}
    return dict(row.get("plans", {}))


def _text(session: Session, plans: Json, *, is_known: bool) -> str:
    if not is_known:
        own = f"[rabisite]\nThis session's id is {wire.dump(session.session_id)}. {schemas.HOW_TO_PLAN}"
        return "\n\n".join(filter(None, [own, plans.get("text")]))
    if config.CONTEXT.get():
        return str(plans.get("text", plan_context.CLEARED))
    return ""
