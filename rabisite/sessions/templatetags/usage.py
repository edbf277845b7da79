from django import template

register = template.Library()


@register.filter
def rounded(tokens: int) -> str:
    """As short as a row has room for: 950, 12.3k, 4.5M."""
    for size, letter in ((10**9, "B"), (10**6, "M"), (10**3, "k")):
        if tokens >= size * 0.99995:  # So that 999,999 is not 1000.0k.
            return f"{tokens / size:.1f}{letter}"
    return str(tokens)
