"""Telling a command from prose, in what the owner typed. Pure."""

import re
from collections.abc import Sequence

from rabisite.runtime import cleaning
from rabisite.sessions.steering import SlashCommand

_SLASHES = ("/", "／")
_ESCAPES = ("\\", "＼")
# A phone may add the full stop. With a slash or a dot inside, it is a path.
_LIKE_A_NAME = re.compile(r"/[^\W\d_][\w:-]*[.,!?;]?")


class UnknownCommand(Exception):
    def __init__(self, word: str) -> None:
        super().__init__(word)
        self.word = word


def may_be_one(text: str) -> bool:
    return cleaning.trimmed(text).startswith(_SLASHES)


def command_in(text: str, offered: Sequence[SlashCommand]) -> str:
    """The command as its agent spells it, with its arguments. Empty for prose."""
    if not may_be_one(text):
        return ""
    first, *arguments = cleaning.trimmed(text).split(maxsplit=1)
    word = cleaning.narrow(first)
    spellings = [f"/{each.name}" for each in offered]
    matching = [each for each in spellings if each == first]
    matching += [each for each in spellings if cleaning.narrow(each).casefold() == word.casefold()]
    if matching:
        return " ".join([matching[0], *arguments])
    if _LIKE_A_NAME.fullmatch(word):
        raise UnknownCommand(word)
    return ""


def as_prose(text: str) -> str:
    """Without the backslash that keeps it from being a command."""
    if text.startswith(_ESCAPES) and text[1:].startswith(_SLASHES):
        return text[1:]
    return text
