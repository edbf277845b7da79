"""The search index, on SQLite's FTS5.

Its tokenizers cannot find a Chinese word inside a sentence, or any text of under three characters. So
each word is stored as its overlapping pairs of characters and its last one, in hexadecimal. One
character is then a prefix and more are a phrase, and nothing that a user types can be an operator.
"""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence

from django.db import connection
from django.db.models.expressions import RawSQL

_TEXT_LIMIT = 2000  # characters indexed for one plan


def words_of(text: str) -> list[str]:
    """Without letter case or width."""
    return unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold()).split()


def tokens_of(texts: Iterable[str], ids: Iterable[str]) -> str:
    """Any part of a text is found. An id is found only whole, or one letter would match every UUID."""
    words = dict.fromkeys(words_of(" ".join(texts)[:_TEXT_LIMIT]))
    pairs = (_hex(word[start : start + 2]) for word in words for start in range(len(word)))
    return " ".join([*pairs, *(_whole(word) for each in ids for word in words_of(each))])


def put(tokens: Mapping[int, str]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("INSERT OR REPLACE INTO plans_search (rowid, tokens) VALUES (%s, %s)", list(tokens.items()))


def drop(pks: Iterable[int]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM plans_search WHERE rowid = %s", [(pk,) for pk in pks])


def matching(words: Sequence[str]) -> RawSQL:
    """The primary keys of the plans that have all of `words`, in any order."""
    wanted = " AND ".join(f"({_part(word)} OR {_whole(word)})" for word in words)
    return RawSQL("SELECT rowid FROM plans_search WHERE plans_search MATCH %s", [wanted])


def _part(word: str) -> str:
    if len(word) == 1:
        return f"{_hex(word)}*"
    return '"' + " ".join(_hex(word[start : start + 2]) for start in range(len(word) - 1)) + '"'


def _whole(word: str) -> str:
    return f"x{_hex(word)}"


def _hex(text: str) -> str:
    return text.encode(errors="replace").hex()
