"""Lexers that know where one command of a line ends.

Pygments' own for these shells only colour, and do so wrongly where it matters here. They take the `#` in
`"a"#; rm x` for a comment, and end a here-document at the first mention of its word.
"""

import re
from collections.abc import Iterator
from typing import Any

from pygments.lexer import ExtendedRegexLexer, LexerContext, RegexLexer, include, words
from pygments.token import Comment, Keyword, Name, Operator, String, Text, Token

Separator = Token.Separator  # between two commands, outside all quotes and substitutions

Tokens = Iterator[tuple[int, Any, str]]

_POSIX_KEYWORDS = ("if", "then", "elif", "else", "fi", "for", "while", "until", "do", "done", "case", "esac")
_POWERSHELL_KEYWORDS = ("if", "elseif", "else", "foreach", "for", "while", "try", "catch", "finally", "function")
_SINGLE, _DOUBLE = "'\u2018\u2019\u201a\u201b", '"\u201c\u201d\u201e'  # PowerShell takes curly quotes too.


class Reading(LexerContext):
    def __init__(self, text: str) -> None:
        super().__init__(text, 0)
        # The line that ends each here-document which has been announced.
        self.endings: list[re.Pattern[str]] = []
        self.escape_ends_at = -1


def _separator(lexer: Any, found: re.Match[str], reading: Reading) -> Tokens:
    # What followed a break here would look like the here-document's first line.
    yield found.start(), Operator if reading.endings else Separator, found[0]
    reading.pos = found.end()


def _announcement(lexer: Any, found: re.Match[str], reading: Reading) -> Tokens:
    word = re.sub(r"""'([^']*)'|"([^"]*)"|\\(.)""", r"\1\2\3", found["word"])
    tabs = r"\t*" if found["dash"] else ""
    reading.endings.append(re.compile(rf"^{tabs}{re.escape(word)}$", re.MULTILINE))
    yield found.start(), String, found[0]
    reading.pos = found.end()


def _line_break(lexer: Any, found: re.Match[str], reading: Reading) -> Tokens:
    end = found.end()
    for ending in reading.endings:
        last_line = ending.search(reading.text, end)
        end = last_line.end() if last_line else len(reading.text)
    reading.endings.clear()
    yield found.start(), Text, "\n"
    yield found.end(), String, reading.text[found.end() : end]
    reading.pos = end


def _escape(lexer: Any, found: re.Match[str], reading: Reading) -> Tokens:
    yield found.start(), Text, found[0]
    reading.pos = reading.escape_ends_at = found.end()


def _comment(lexer: Any, found: re.Match[str], reading: Reading) -> Tokens:
    if reading.escape_ends_at == found.start():  # After an escaped space, the word goes on.
        yield found.start(), Text, "#"
        reading.pos = found.start() + 1
    else:
        yield found.start(), Comment, found[0]
        reading.pos = found.end()


class PosixLexer(ExtendedRegexLexer):
    flags = re.DOTALL
    tokens = {
        "root": [
            (r">\|", Operator),
            (r"&&|\|[|&]?|;;?&?", _separator),
            include("code"),
        ],
        "code": [
            (r"\\.", _escape),
            (r"(?<![^ \t\n;&|(])#[^\n]*", _comment),
            (r"<<<", Operator),
            (r"""<<(?P<dash>-?)[ \t]*(?P<word>(?:'[^'\n]*'|"[^"\n]*"|\\.|[^\s;&|()<>'"\\])+)""", _announcement),
            (r"\n", _line_break),
            (r"\(\(", Operator, ("arithmetic", "arithmetic")),
            (r"[<>@?*+!=]\(", Operator, "parentheses"),
            (r"\[\[(?=\s)", Keyword, "test"),
            include("quotes"),
            (words(_POSIX_KEYWORDS, prefix=r"(?<![^\s;&|(])", suffix=r"(?![^\s;&|)])"), Keyword),
            (r"[\w./-]+|[ \t]+|.", Text),
        ],
        "quotes": [
            (r"\$'(?:[^'\\]|\\.)*+'?", String),
            (r"'[^']*'?", String),
            (r'"', String, "double"),
            include("expansions"),
        ],
        "expansions": [
            (r"\$\(\(", Name.Variable, ("arithmetic", "arithmetic")),
            (r"\$\(", Name.Variable, "parentheses"),
            (r"\$\{", Name.Variable, "braces"),
            (r"\$(?:\w+|[#?$!@*-])", Name.Variable),
            (r"`(?:[^`\\]|\\.)*+`?", Name.Variable),
        ],
        "double": [
            (r'"', String, "#pop"),
            include("expansions"),
            (r'\\.|[^"\\$`]+|.', String),
        ],
        "parentheses": [
            (r"\)", Name.Variable, "#pop"),
            (r"\((?!\()", Operator, "#push"),
            include("code"),
        ],
        "arithmetic": [
            (r"\)", Operator, "#pop"),
            (r"\(", Operator, "#push"),
            include("quotes"),
            (r".", Text),
        ],
        "braces": [
            (r"\}", Name.Variable, "#pop"),
            include("quotes"),
            (r"\\.|.", Name.Variable),
        ],
        "test": [
            (r"(?<=\s)\]\]", Keyword, "#pop"),
            include("code"),
        ],
    }


class PowerShellLexer(RegexLexer):
    flags = re.DOTALL | re.IGNORECASE
    tokens = {
        "root": [
            (r"&&|\|\|?|;", Separator),
            include("code"),
        ],
        "code": [
            (r"`.#?", Text),
            (r"(?<![^\s;|({])(?:<#.*?(?:#>|\Z)|#[^\r\n]*)", Comment),
            (rf"@[{_SINGLE}][ \t]*\r?\n.*?(?:(?<=\n)[{_SINGLE}]@|\Z)", String),
            (rf"@[{_DOUBLE}][ \t]*\r?\n.*?(?:(?<=\n)[{_DOUBLE}]@|\Z)", String),
            (rf"[{_SINGLE}][^{_SINGLE}]*[{_SINGLE}]?", String),
            (rf"[{_DOUBLE}]", String, "double"),
            (r"\$[\w:]+|\$\{[^}]*\}?", Name.Variable),
            (r"[({]", Operator, "brackets"),
            (words(_POWERSHELL_KEYWORDS, prefix=r"(?<![^\s;|({}])", suffix=r"(?![^\s({])"), Keyword),
            (r"[\w./-]+|[ \t]+|.", Text),
        ],
        "double": [
            (rf"[{_DOUBLE}]", String, "#pop"),
            (r"\$\(", Name.Variable, "brackets"),
            (r"\$[\w:]+", Name.Variable),
            (rf"`.|[^{_DOUBLE}`$]+|.", String),
        ],
        "brackets": [
            (r"[)}]", Operator, "#pop"),
            include("code"),
        ],
    }
