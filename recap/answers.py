"""From what a model said to a recap. Pure."""

import re
import zlib
from collections.abc import Sequence

from rabisite.manager import wire
from recap.errors import RecapError, RecapFault

_TAG = re.compile(r"<\s{0,20}(/?)\s{0,20}(?:think|thinking|thought|reasoning)\s{0,20}>", re.IGNORECASE)
_SENTENCE_END = re.compile(r"[。！？；]|[.!?;](?=\s|\Z)")
_WINDOW_KEY = re.compile(r'"(?:historySummary|recent|role)"\s?:')
_MARKUP = re.compile(r"(?:```\w*\s?)?(?:\{\s?\"|\[\s?\{|<!doctype|<html)", re.IGNORECASE)
_UNREADABLE = re.compile("[\x00-\x1f\x7f-\x9f\ufffd]")

# A recap under the first length may match its input by chance. Of a longer one, the second length is compared.
_ECHO_LENGTHS = (60, 300)
_LOOP_LENGTH, _LOOP_RATIO = 150, 0.2  # Prose of that length compresses to no less than half.


class ModelAnswer(wire.Wire, frozen=True):
    text: str
    finish: str  # stop, max-tokens, or why it failed
    code: str = ""
    message: str = ""


def without_thinking(text: str) -> str:
    kept: list[str] = []
    start: int | None = 0  # None inside a block
    for tag in _TAG.finditer(text):
        if tag[1]:
            if start is not None:  # Some servers put the opening tag into the prompt.
                kept.clear()
            start = tag.end()
        elif start is not None:
            kept.append(text[start : tag.start()])
            start = None
    joined = "".join([*kept, "" if start is None else text[start:]])
    return _TAG.split(joined)[0]  # The halves around a block can meet as a tag.


def recap_of(answer: ModelAnswer, limit: int, stops: Sequence[str] = ()) -> str:
    """At most `limit` characters. It fails with `BUDGET` where more tokens could help."""
    if answer.finish not in ("stop", "max-tokens"):
        raise RecapError(RecapFault.REFUSED, answer.message or answer.finish)
    text = without_thinking(answer.text).lstrip()
    stop = min((text.index(each) for each in stops if each in text), default=None)
    is_finished = answer.finish == "stop" or stop is not None
    text = " ".join(text[:stop].split())
    if is_finished and not text:
        raise RecapError(RecapFault.SILENCE)
    if is_finished and len(text) <= limit:
        return text
    # The character after the cut decides whether a full stop before it ends a sentence.
    ends = [each.end() for each in _SENTENCE_END.finditer(text[: limit + 1]) if each.end() <= limit]
    if ends:
        return text[: ends[-1]]
    if is_finished:
        return text[:limit].rstrip()
    raise RecapError(RecapFault.BUDGET)


def refuse_an_echo(text: str, asked: str) -> None:
    said = " ".join(without_thinking(text).split())
    shortest, enough = _ECHO_LENGTHS
    if len(_WINDOW_KEY.findall(said)) > 1 or (len(said) >= shortest and said[:enough] in " ".join(asked.split())):
        raise RecapError(RecapFault.ECHO)


def refuse_garbage(recap: str) -> None:
    encoded = recap.encode()
    is_loop = len(recap) >= _LOOP_LENGTH and len(zlib.compress(encoded)) < _LOOP_RATIO * len(encoded)
    is_noise = len(_UNREADABLE.findall(recap)) > len(recap) / 20 or sum(map(str.isalpha, recap)) < len(recap) / 4
    if is_loop or is_noise or _MARKUP.match(recap):
        raise RecapError(RecapFault.GARBAGE)
