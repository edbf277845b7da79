from django import template

from rabisite.sessions import limit_words

register = template.Library()
register.filter("clock", limit_words.clock)
register.filter("limit_state", limit_words.state_of)


@register.filter
def rounded(tokens: int) -> str:
    """As short as a row has room for: 950, 12.3k, 4.5M."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if tokens >= size * 0.99995:  # So that 999,999 is not 1000.0k.
            return f"{tokens / size:.1f}{letter}"
    return str(tokens)
