"""Markdown as it is read aloud. Pure.

A voice passes over most signs in silence, so `~/build/*` would sound like `/build`. Those that carry meaning get names.
"""

import re
from collections.abc import Sequence

from markdown_it.token import Token

from rabisite.runtime import markdown
from speech.pieces import is_speakable

# In English and in Chinese.
_NAMES = {
    "||": ("or else", "否则"),
    "&&": ("and then", "然后"),
    "!=": ("not equal to", "不等于"),
    "<=": ("less than or equal to", "小于等于"),
    ">=": ("greater than or equal to", "大于等于"),
    "->": ("arrow", "箭头"),
    "=>": ("arrow", "箭头"),
    "~": ("tilde", "波浪号"),
    "*": ("star", "星号"),
    "|": ("pipe", "管道符"),
    "<": ("less than", "小于号"),
    ">": ("greater than", "大于号"),
    "#": ("hash", "井号"),
    "$": ("dollar", "美元符"),
    "^": ("caret", "脱字符"),
    "\\": ("backslash", "反斜杠"),
    "/": ("slash", "斜杠"),
    ".": ("dot", "点"),
    "-": ("dash", "横杠"),
    "_": ("underscore", "下划线"),
    "&": ("ampersand", "与号"),
    "!": ("exclamation mark", "感叹号"),
    "?": ("question mark", "问号"),
    ";": ("semicolon", "分号"),
    "=": ("equals", "等于"),
}
_OPERATORS = r"\|\||&&|!=|<=|>=|->|=>"
# Between letters, a dot, a dash and an underscore only join words.
_JOINER = r"(?<![A-Za-z0-9])[._-]|[._-](?![A-Za-z0-9])"
_IN_CODE = re.compile(rf"{_OPERATORS}|[~*|<>#$^\\/&!?;=]|{_JOINER}")
_IN_PROSE = re.compile(rf"{_OPERATORS}|[~*|<>#^]")
# A path, a pattern, an option or a variable that is written without backticks, less the sentence's own punctuation.
_BARE_CODE = re.compile(
    r"(?<![!#-&*-Z\\^-z|~])"
    r"(?:~?/(?=[\w.*])|~/|\.\.?/|\.(?=[A-Za-z])|--?(?=[A-Za-z])|\$(?=[A-Za-z{(])|[A-Za-z]:\\|_+(?=[A-Za-z])|[\w./-]*/\*|\*\.|\*+/)"
    r"[!-~]*?(?=[.,;:!?)\"']?(?:[^!-~]|\Z))"
    r"|(?<= )(?:\.\.?|/)(?= |$)",
    re.ASCII | re.MULTILINE,
)
# It ends where a shell would end it.
_ADDRESS = re.compile(
    r"\bhttps?://(?:www\.)?([\w.-]*\w)[!-~]*?(?=[.,;:!?)]*(?:[^!-~]|\Z)|&&|[|;<>\"'`])",
    re.ASCII,
)
_CHECKBOX = re.compile(r"^\[[ xX]\] ")
# Markdown that was never closed.
_LEFT_OVER = re.compile(r"`+|(?<!\S)(?:\*\*+|~~)(?=\w)|(?<=\w)\*\*+(?!\S)|(?<!\w)_+|_+(?!\w)")
# Signs beside numbers, with what they mean in English and in Chinese.
_WITH_NUMBERS = (
    (re.compile(r"(?<=\d)(?:[~～]| [~～] )(?=\d)"), " to ", "到"),
    (re.compile(r"(?<![A-Za-z0-9])[~～] ?(?=[$¥€£]?\d)"), "about ", "约"),
    (re.compile(r"(?<![A-Za-z0-9])#(?=\d)"), "number ", "编号"),
)
# One star between numbers. Markdown would take two of those for emphasis.
_TIMES = re.compile(r"(?<=\d) ?\* ?(?=\d)")
_CODE_SPAN = re.compile(r"(`[^`\n]*`)")
_CHINESE = re.compile(r"[\u4e00-\u9fff]")
_ENDED = tuple(".!?:;,。！？：；，")


def spoken(written: str) -> str:
    """Without its code blocks. An address is read as its host, and a heading or an item ends like a sentence."""
    plain = markdown.plain("\n".join(map(_prepared, written.split("\n"))), with_code=False, read=_read)
    lines = (re.sub(r" (?=[.,;:!?](?: |$))", "", " ".join(line.split())) for line in plain.split("\n"))
    return "\n".join(line if line.endswith(_ENDED) else f"{line}." for line in lines if is_speakable(line))


def with_literal_stars(text: str) -> str:
    """For a text that is shown character for character, where `*cache*` is a pattern and no emphasis."""
    parts = _CODE_SPAN.split(text)
    return "".join(part if part.startswith("`") else re.sub(r"(?<!\d)\*|\*(?!\d)", r"\\*", part) for part in parts)


def _prepared(line: str) -> str:
    """Keeps Markdown from taking a sign for its own: a star between numbers, and a pipe in a table's code."""
    times = "乘" if _CHINESE.search(line) else " times "
    parts = []
    for part in _CODE_SPAN.split(line):
        if not part.startswith("`"):
            parts.append(_TIMES.sub(times, part))
        elif line.lstrip().startswith("|"):
            parts.append(re.sub(r"\\?\|", r"\\|", part))
        else:
            parts.append(part)
    return "".join(parts)


def _read(inline: Sequence[Token]) -> str:
    is_chinese = any(_CHINESE.search(each.content) for each in inline)
    parts, prose = [], ""
    for token, text in zip(inline, _texts_of(inline), strict=True):
        if token.type == "code_inline":
            code = _ADDRESS.sub(r"\1", text)
            parts += [_prose(prose, is_chinese), _named(_IN_CODE, code, is_chinese)]
            prose = ""
        else:
            prose += text
    return "".join([*parts, _prose(prose, is_chinese)])


def _texts_of(inline: Sequence[Token]) -> list[str]:
    """Markdown takes the stars in `src/*/*.tmp` for emphasis, and the lines in `__pycache__`. They are put back.

    What is struck through is left out, since a voice cannot strike it.
    """
    texts = ["\n" if each.type.endswith("break") else each.content for each in inline]
    opened: list[int] = []
    for place, token in enumerate(inline):
        if token.type in ("em_open", "strong_open", "s_open"):
            opened.append(place)
        elif token.type == "s_close" and opened:
            start = opened.pop()
            texts[start:place] = [""] * (place - start)
        elif token.type in ("em_close", "strong_close") and opened:
            start = opened.pop()
            before = texts[start - 1] if start else ""
            is_name = token.markup == "__" and texts[start + 1].isidentifier()
            is_pattern = token.markup == "*" and texts[start + 1].startswith((".", "/"))
            if is_name or is_pattern or before.endswith(("/", "\\")):
                texts[start] = texts[place] = token.markup
    return texts


def _prose(text: str, is_chinese: bool) -> str:
    text = _ADDRESS.sub(r"\1", _CHECKBOX.sub("", text)).replace("C#", "C sharp")
    text = _BARE_CODE.sub(lambda found: _named(_IN_CODE, found[0], is_chinese), text)
    for pattern, english, chinese in _WITH_NUMBERS:
        text = pattern.sub(chinese if is_chinese else english, text)
    return _named(_IN_PROSE, _LEFT_OVER.sub(" ", text), is_chinese)


def _named(signs: re.Pattern[str], text: str, is_chinese: bool) -> str:
    return signs.sub(lambda found: f" {_NAMES[found[0]][is_chinese]} ", text)
