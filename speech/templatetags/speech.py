from django import template
from django.utils.html import format_html
from django.utils.translation import gettext as _

from plans.feedback.standing import StepRequests
from speech import reading

register = template.Library()


@register.simple_tag
def speaker(text: str, session_id: str = "") -> str:
    if not text.strip():
        return ""
    markup = '<rabisite-speaker data-key="speaker" text="{}" session="{}"></rabisite-speaker>'
    return format_html(markup, text, session_id)


@register.filter
def as_spoken(standing: StepRequests) -> str:
    """The text of a request as it is read aloud. Files and commands are left out."""
    parts = []
    request = standing.ask.request
    if request and standing.offers_decision:
        advice = ((_("Recommendation"), request.recommendation), (_("Reason"), request.reason))
        parts += [request.request, *(f"{label}:\n\n{text}" for label, text in advice if text)]
    for question in standing.ask.questions:
        parts += [question.prompt, *(option.label for option in question.options)]
    return reading.with_literal_stars("\n\n".join(parts))
