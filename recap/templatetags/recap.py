from django import template

from rabisite.manager import wire
from rabisite.runtime import preferences
from recap import cards, topics

register = template.Library()
register.filter("chosen", preferences.chosen)
register.simple_tag(cards.shown, name="recap_card")
register.simple_tag(cards.under_a_conversation, name="short_recap_card")


@register.simple_tag
def recap_topics(session_id: str) -> str:
    return wire.dump([topics.card(session_id)])
