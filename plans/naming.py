"""How session titles are shown. Pure."""

import re

_PREFIXES = re.compile(r"(?:\s*\[[^\]\r\n]+\]){1,2}\s*")


def short_title(title: str, *, bound: bool = True) -> str:
    """A session's title without up to two `[category]` prefixes, whose place its badge takes."""
    prefixes = _PREFIXES.match(title) if bound else None
    rest = title[prefixes.end() :] if prefixes else title
    return rest if rest.strip() else title
