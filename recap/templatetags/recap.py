from django import template

from rabisite.manager import wire
from rabisite.runtime import preferences
from rabisite.sessions.models import Session
from recap import cards, topics

register = template.Library()
register.filter("chosen", preferences.chosen)


@register.simple_tag
def recap_card(session: Session) -> cards.RecapCard | None:
    return cards.shown(session)


@register.simple_tag
def recap_topics(session_id: str) -> str:
    return wire.dump([topics.card(session_id)])
