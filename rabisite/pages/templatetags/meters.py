from django import template
from django.utils import timezone

from rabisite.manager import wire
from rabisite.pages import meters
from rabisite.sessions import topics

register = template.Library()


@register.simple_tag
def agent_meters() -> list[meters.AgentMeters]:
    return meters.every(timezone.now())


@register.simple_tag
def meters_watched() -> str:
    return wire.dump([topics.ALLOWANCES])
