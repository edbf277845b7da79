"""The search index: FTS5 on SQLite, and a GIN index on PostgreSQL.

Their tokenizers cannot find a Chinese word inside a sentence, or any text of under three characters. So
each word is stored as its overlapping pairs of characters and its last one, in hexadecimal. One
character is then a prefix and more are a phrase, and nothing that a user types can be an operator.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from django.db import connection
from django.db.models.expressions import RawSQL

from rabisite.runtime.cleaning import words_of

_TEXT_LIMIT = 2000  # characters indexed for one plan
_KEY_LIMIT = 200


def tokens_of(texts: Iterable[str], ids: Iterable[str]) -> str:
    """Any part of a text is found. An id is found only whole, or one letter would match every UUID."""
    words = dict.fromkeys(words_of(" ".join(texts)[:_TEXT_LIMIT]))
    pairs = (_hex(word[start : start + 2]) for word in words for start in range(len(word)))
    return " ".join([*pairs, *(_whole(word) for each in ids for word in words_of(each))])


def put(tokens: Mapping[int, str]) -> None:
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            sql = "INSERT OR REPLACE INTO plans_search (rowid, tokens) VALUES (%s, %s)"
            cursor.executemany(sql, list(tokens.items()))
        else:
            sql = "INSERT INTO plans_search VALUES (%s, %s, %s::text[]) ON CONFLICT (rowid) DO UPDATE"
            rows: list[Any] = [(pk, f" {words} ", _keys(words.split())) for pk, words in tokens.items()]
            cursor.executemany(f"{sql} SET tokens = EXCLUDED.tokens, keys = EXCLUDED.keys", rows)


def clear() -> None:
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM plans_search")


def drop(pks: Iterable[int]) -> None:
    with connection.cursor() as cursor:
        cursor.executemany("DELETE FROM plans_search WHERE rowid = %s", [(pk,) for pk in pks])


def matching(words: Sequence[str]) -> RawSQL:
    """The primary keys of the plans that have all of `words`, in any order."""
    if connection.vendor != "sqlite":
        return _matching_in_postgresql(words)
    wanted = " AND ".join(f"({_part(word)} OR {_whole(word)})" for word in words)
    return RawSQL("SELECT rowid FROM plans_search WHERE plans_search MATCH %s", [wanted])


def _matching_in_postgresql(words: Sequence[str]) -> RawSQL:
    """The index finds the rows that have the tokens, and `strpos` those that have them in order.

    Its full-text phrases would differ from SQLite's: they know only the first 256 places of a token.
    """
    has = "(keys @> %s::text[] AND strpos(tokens, %s) > 0)"
    values: list[Any] = []
    for word in words:
        pairs = _pairs(word)
        values += [pairs, f" {' '.join(pairs)} "] if pairs else [[_hex(word)], f" {_hex(word)}"]
        values += [_keys([_whole(word)]), f" {_whole(word)} "]
    return RawSQL("SELECT rowid FROM plans_search WHERE " + " AND ".join([f"({has} OR {has})"] * len(words)), values)


def _keys(tokens: Sequence[str]) -> list[str]:
    """The index keys of a text: each pair of characters, and its first character for one-letter searches."""
    firsts = (_hex(bytes.fromhex(each).decode()[0]) for each in tokens if not each.startswith("x"))
    return sorted({*(each[:_KEY_LIMIT] for each in tokens), *firsts})


def _pairs(word: str) -> list[str]:
    return [_hex(word[start : start + 2]) for start in range(len(word) - 1)]


def _part(word: str) -> str:
    if len(word) == 1:
        return f"{_hex(word)}*"
    return '"' + " ".join(_pairs(word)) + '"'


def _whole(word: str) -> str:
    return f"x{_hex(word)}"


def _hex(text: str) -> str:
    return text.encode(errors="replace").hex()
