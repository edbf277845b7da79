"""Titles for sessions and turns that have no name of their own. Pure."""

from rabisite.sessions import envelopes

_SHORT, _LONG = 60, 500


def of_turn(text: str) -> str:
    """The start of what its user, a rule or another agent wrote."""
    if envelope := envelopes.parse_plain(text) or envelopes.parse(text):
        return shortened(envelope.body)
    return shortened(text)


def of_session(text: str) -> str:
    """Only what the user typed names a session."""
    if envelopes.is_wrapped(text):
        return ""
    return shortened(text)


def shortened(typed: str) -> str:
    line = one_line(typed)
    if len(line) <= _SHORT:
        return line
    return line[: _SHORT - 1] + "…"


def one_line(name: str) -> str:
    return " ".join(name[:_LONG].split())
