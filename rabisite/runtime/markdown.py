"""Markdown from models and strangers, as HTML that can do nothing but be read."""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import nh3
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from rabisite.runtime import cleaning

# Longer text is shown plain: the parser's worst cases would hold a thread for seconds.
LIMIT = 200_000

_NESTING = 20  # The work for each bracket grows with this.
_BLANK_LINE = re.compile(r"\n[ \t]*\n")
_TAGS = {"a", "blockquote", "br", "code", "em", "hr", "li", "ol", "p", "pre", "s", "strong", "ul"}
_TAGS |= {"h1", "h2", "h3", "h4", "h5", "h6", "table", "tbody", "td", "th", "thead", "tr"}
_CLEANER = nh3.Cleaner(
    tags=_TAGS,
    attributes={"a": {"href"}, "ol": {"start"}},
    set_tag_attribute_values={"a": {"target": "_blank"}, "pre": {"tabindex": "0"}},
    url_schemes={"http", "https", "mailto"},
    url_relative="deny",
    link_rel="noopener noreferrer nofollow",
)
_BOLD_BEFORE_CHINESE = re.compile(r"\*\*([^*\s][^*\n]{0,200}[：。，！？；、）」”])\*\*(?=\w)")


def _image_as_link(renderer: Any, tokens: Sequence[Token], index: int, *unused: Any) -> str:
    """Loading an image would tell its host who is reading, so it becomes a link."""
    address = str(tokens[index].attrGet("src") or "")
    return f'<a href="{escape(address)}">{escape(tokens[index].content or address)}</a>'


def _chinese_bold(state: StateInline, silent: bool) -> bool:
    """CommonMark wants a space after `**注意：**`, and Chinese has none."""
    match = _BOLD_BEFORE_CHINESE.match(state.src, state.pos, state.posMax)
    if not match:
        return False
    if not silent:
        state.push("strong_open", "strong", 1)
        state.push("text", "", 0).content = match[1]
        state.push("strong_close", "strong", -1)
    state.pos = match.end()
    return True


def _new_parser(*disabled: str) -> MarkdownIt:
    # A reference's definition is invisible, and one long address could be repeated thousands of times.
    parser = MarkdownIt("js-default", {"breaks": True, "maxNesting": _NESTING}).disable(["reference", *disabled])
    parser.add_render_rule("image", _image_as_link)
    parser.inline.ruler.before("emphasis", "chinese_bold", _chinese_bold)
    return parser


_parser, _parser_without_tables = _new_parser(), _new_parser("table")


def _parser_for(text: str) -> MarkdownIt:
    """A table's short rows are filled up with cells, so a few characters could stand for thousands of those."""
    blocks = (block.split("\n") for block in _BLANK_LINE.split(cleaning.lines(text)))
    cells = sum(len(lines) * max(line.count("|") for line in lines) for lines in blocks)
    return _parser if cells <= len(text) else _parser_without_tables


def _html(text: str) -> str:
    return _CLEANER.clean(_parser_for(text).render(text))


_short_html = lru_cache(maxsize=512)(_html)


def _words_in(inline: Sequence[Token]) -> str:
    return "".join("\n" if each.type.endswith("break") else each.content for each in inline)


def plain(text: str, *, with_code: bool = True, read: Callable[[Sequence[Token]], str] = _words_in) -> str:
    """The words without their Markdown, a line for each paragraph, item or row. `read` gives those of one."""
    if len(text) > LIMIT:
        return text
    parts = []
    for token in _parser_for(text).parse(text):
        if token.type == "inline":
            parts.append(read(token.children or ()))
        elif token.type in ("fence", "code_block") and with_code:
            parts.append(token.content)
        elif token.type.endswith("_close"):
            parts.append(", " if token.tag in ("td", "th") else "\n")
    return "\n".join(filter(None, (line.strip(" ,") for line in "".join(parts).split("\n"))))


def render(text: str) -> SafeString:
    if len(text) > LIMIT:
        return mark_safe(f'<pre tabindex="0">{escape(text)}</pre>')
    return mark_safe(_short_html(text) if len(text) < 2000 else _html(text))
