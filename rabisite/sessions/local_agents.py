"""The registered agents whose sessions are files and processes."""

from rabisite.sessions import agents
from rabisite.sessions.local.agent import LocalAgent


def every() -> list[LocalAgent]:
    return [each for each in agents.every() if isinstance(each, LocalAgent)]


def keys() -> list[str]:
    return [each.key for each in every()]


def named(key: str) -> LocalAgent | None:
    return next((each for each in every() if each.key == key), None)
