"""Tags that every template has."""

from datetime import datetime
from typing import Any

from django import template
from django.templatetags.static import static
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _

from rabisite.runtime import exact, health, markdown, slots

register = template.Library()
register.filter("markdown", markdown.render)
register.filter("exact", exact.render)
register.simple_tag(health.problems, name="site_problems")


@register.filter
def in_words(value: Any) -> str:
    """One side of a difference."""
    if isinstance(value, bool):
        return _("On") if value else _("Off")
    return "—" if value in (None, "") else str(value)


@register.simple_tag(takes_context=True)
def link(context: template.Context, name: str, /, *parts: str, **query: Any) -> str:
    """The address of a named route, keeping the page's language, theme and embedding."""
    return str(context["prefs"].link(reverse(name, args=parts), **query))


@register.simple_tag(takes_context=True)
def query_of(context: template.Context, /, **query: Any) -> str:
    """The end of such an address alone."""
    return str(context["prefs"].link("", **query))


@register.simple_tag(takes_context=True)
def slot(context: template.Context, name: str, /, **values: Any) -> str:
    """Includes the templates that higher apps have put into this place."""
    assert context.template
    engine = context.template.engine
    with context.push(**values):
        parts = [engine.get_template(each).render(context) for each in slots.templates_in(name)]
    return SafeString("".join(parts))  # Each template has escaped its own values.


@register.simple_tag
def icon(name: str) -> SafeString:
    sprite = static("runtime/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


@register.simple_tag
def when(moment: datetime | None, style: str = "ago") -> str:
    """A time that the browser rewrites in its own zone: as a distance from now, or as a `date`.

    An `age` is that distance in its shortest form, and `for` is how long something has lasted.
    """
    if moment is None:
        return ""
    plain = timezone.localtime(moment).strftime("%H:%M" if style in ("age", "for") else "%Y-%m-%d %H:%M %Z")
    return format_html('<time datetime="{}" data-style="{}">{}</time>', moment.isoformat(), style, plain)
