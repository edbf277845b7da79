"""What the user typed, in a prompt as an agent has stored it. Pure."""

import re

from rabisite.agents.shared.records import Said
from rabisite.sessions import titles


def preamble_of(tags: str) -> re.Pattern[str]:
    """Matches one element that an agent or an editor has put ahead of the user's words."""
    return re.compile(rf"\s*<({tags})(?:\s[^>]{{0,200}})?>.*?(?:</\1>|\Z)", re.DOTALL)


def without(preamble: re.Pattern[str], prompt: str) -> str:
    start = 0
    while found := preamble.match(prompt, start):
        start = found.end()
    return prompt[start:].strip()


def title_in(said: Said | None) -> str:
    """The title that an entry would give its session."""
    if not said or said["role"] != "user" or said.get("is_aside"):
        return ""
    if said["text"].startswith("/") and " " not in said["text"]:  # A bare command says nothing.
        return ""
    return titles.of_session(said["text"])
