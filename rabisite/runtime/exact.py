"""Text that a person decides on, or wrote, drawn so that every character of it can be seen."""

import unicodedata

import regex
from django.utils.html import escape
from django.utils.safestring import SafeString, mark_safe

# What Unicode itself lists as drawn without a shape, and the blanks that pass for a space. Braille has one too.
_INVISIBLE = r"[\p{Default_Ignorable_Code_Point}\p{Other}\p{Separator}\u2800\ufffc]"
# A space, a tab, a line break and the Chinese space look like what they are.
_HARMLESS = r"[ \t\n\u3000]|\r\n"
# These two only choose how the emoji beside them is drawn.
_EMOJI = r"[\p{Extended_Pictographic}\p{Emoji_Modifier}]"
_IN_AN_EMOJI = rf"(?<={_EMOJI})\ufe0f|(?<={_EMOJI}\ufe0f?)\u200d(?={_EMOJI})"
_HIDDEN = regex.compile(rf"(?!{_HARMLESS}|{_IN_AN_EMOJI}){_INVISIBLE}")


def render(text: object) -> SafeString:
    return mark_safe(f'<span class="exact">{marked(str(text))}</span>')


def marked(text: str) -> SafeString:
    """Escaped, with a mark in place of each character that has no shape."""
    return mark_safe(_HIDDEN.sub(_mark, escape(text)))


def _mark(found: regex.Match[str]) -> str:
    name = unicodedata.name(found[0], "")
    return f'<mark class="invisible" title="{name}">U+{ord(found[0]):04X}</mark>'
