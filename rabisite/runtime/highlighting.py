"""Source code with its keywords, strings and comments marked. Every character stays text."""

import time
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from operator import itemgetter
from pathlib import PureWindowsPath
from typing import Any

from django.utils.html import format_html
from django.utils.safestring import SafeString, mark_safe
from pygments import lexers
from pygments.lexer import Lexer
from pygments.token import Token, is_token_subtype
from pygments.util import ClassNotFound

from rabisite.runtime import exact

# Some of Pygments' patterns take very long on odd input, so long or slow code is left plain.
_LINE_LIMIT, _SECONDS = 500, 0.3
_CLASSES = (
    (Token.Comment, "comment"),
    (Token.String, "string"),
    (Token.Number, "number"),
    (Token.Keyword, "keyword"),
    (Token.Operator.Word, "keyword"),
    (Token.Name.Tag, "keyword"),
    (Token.Name.Function, "title"),
    (Token.Name.Class, "title"),
    (Token.Generic.Heading, "title"),
)
_BLANKS = {" ": "spaces", "\t": "tabs"}

Span = tuple[int, int]  # from one character of a line up to another
Piece = tuple[str, str]  # a class, and the text that has it


def render(path: str, lines: list[str], changed: Sequence[Sequence[Span]] = ()) -> list[SafeString]:
    """One piece of markup for each line. `changed` has the words to mark in each."""
    changed = changed or [()] * len(lines)
    return [_marked(pieces, spans) for pieces, spans in zip(_pieces_of(path, lines), changed, strict=True)]


@lru_cache(maxsize=256)
def class_of(kind: Any) -> str:
    return next((name for parent, name in _CLASSES if is_token_subtype(kind, parent)), "")


def coloured(pieces: Iterable[Piece]) -> SafeString:
    drawn = []
    for name, alike in groupby(pieces, key=itemgetter(0)):
        markup = exact.marked("".join(text for _, text in alike))
        if name and markup:
            markup = format_html('<span class="{}">{}</span>', name, markup)
        drawn.append(markup)
    return mark_safe("".join(drawn))


def _pieces_of(path: str, lines: list[str]) -> list[list[Piece]]:
    lexer = _lexer_for(PureWindowsPath(path).name)  # It knows both kinds of slash.
    is_safe = all(len(each) <= _LINE_LIMIT for each in lines)
    tokens = _tokens(lexer, "".join(f"{each}\n" for each in lines)) if lexer and is_safe else None
    if tokens is None:
        return [[("", each)] for each in lines]
    found: list[list[Piece]] = [[]]
    for name, text in tokens:
        for place, part in enumerate(text.split("\n")):
            if place:
                found.append([])
            found[-1].append((name, part))
    return found[:-1]


def _marked(pieces: list[Piece], spans: Sequence[Span]) -> SafeString:
    """A changed word has no colour of its own, because few colours can be read on its mark."""
    line = "".join(text for _, text in pieces)
    drawn, done = [], 0
    for start, end in spans:
        drawn += [coloured(_between(pieces, done, start)), _changed(line[start:end])]
        done = end
    drawn.append(coloured(_between(pieces, done, len(line))))
    return mark_safe("".join(drawn))


def _between(pieces: list[Piece], start: int, end: int) -> Iterator[Piece]:
    offset = 0
    for name, text in pieces:
        yield name, text[max(start - offset, 0) : max(end - offset, 0)]
        offset += len(text)


def _changed(words: str) -> SafeString:
    markup = exact.marked(words)
    if words.isspace():  # Spaces and tabs would look alike.
        markup = coloured((_BLANKS.get(each, ""), each) for each in words)
    return format_html('<mark class="changed">{}</mark>', markup)


def _tokens(lexer: Lexer, code: str) -> list[Piece] | None:
    """Unprocessed, because Pygments would otherwise change line ends and drop a BOM."""
    deadline = time.thread_time() + _SECONDS
    found: list[Piece] = []
    for _offset, kind, text in lexer.get_tokens_unprocessed(code):
        found.append((class_of(kind), text))
        if time.thread_time() > deadline:
            return None
    return found if "".join(text for _, text in found) == code else None  # A few lexers drop or move text.


@lru_cache(maxsize=256)
def _lexer_for(name: str) -> Lexer | None:
    try:
        return lexers.get_lexer_for_filename(name)
    except ClassNotFound:
        return None
