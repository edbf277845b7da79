"""Source code with its keywords, strings and comments marked. Every character stays text."""

import time
from functools import lru_cache
from pathlib import PurePosixPath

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


def render(path: str, lines: list[str]) -> list[SafeString]:
    """One piece of markup for each line."""
    lexer = _lexer_for(PurePosixPath(path).name)
    is_safe = all(len(each) <= _LINE_LIMIT for each in lines)
    tokens = _tokens(lexer, "".join(f"{each}\n" for each in lines)) if lexer and is_safe else None
    if tokens is None:
        return list(map(exact.marked, lines))
    drawn = [""]
    for name, text in tokens:
        for place, part in enumerate(text.split("\n")):
            if place:
                drawn.append("")
            marked = exact.marked(part)
            drawn[-1] += format_html('<span class="{}">{}</span>', name, marked) if name and part else marked
    return list(map(mark_safe, drawn[:-1]))


def _tokens(lexer: Lexer, code: str) -> list[tuple[str, str]] | None:
    """Each with its class. Unprocessed, because Pygments would otherwise change line ends and drop a BOM."""
    deadline = time.thread_time() + _SECONDS
    found: list[tuple[str, str]] = []
    for _offset, kind, text in lexer.get_tokens_unprocessed(code):
        name = next((name for parent, name in _CLASSES if is_token_subtype(kind, parent)), "")
        if found and found[-1][0] == name:
            text = found.pop()[1] + text
        found.append((name, text))
        if time.thread_time() > deadline:
            return None
    return found if "".join(text for _, text in found) == code else None  # A few lexers drop or move text.


@lru_cache(maxsize=256)
def _lexer_for(name: str) -> Lexer | None:
    try:
        return lexers.get_lexer_for_filename(name)
    except ClassNotFound:
        return None
