"""Which voice reads which sentence. Pure."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

from speech import pieces
from speech.engines.installed import Voice

# By the first word of a letter's Unicode name. Every voice also reads Latin letters, after a fashion.
_LANGUAGES = {
    "CJK": ("zh", "cmn", "ja"),
    "HIRAGANA": ("ja",),
    "KATAKANA": ("ja",),
    "HANGUL": ("ko",),
    "CYRILLIC": ("ru", "uk", "bg", "kk", "sr"),
    "GREEK": ("el",),
    "ARABIC": ("ar", "fa", "ur"),
    "HEBREW": ("he",),
    "DEVANAGARI": ("hi", "ne", "mr"),
    "THAI": ("th",),
    "GEORGIAN": ("ka",),
    "MALAYALAM": ("ml",),
    "TELUGU": ("te",),
}
_LATIN = "LATIN"
_OTHER_LANGUAGES = {language for languages in _LANGUAGES.values() for language in languages}
_MAY_SKIP = 0.2  # of the text: a name or a label in another script is left out, and more is refused


class NoVoice(Exception):
    def __init__(self, script: str) -> None:
        super().__init__(script)
        self.script = script


def assign_voices(text: str, voices: Sequence[Voice]) -> list[tuple[Voice, str]]:
    """Pair each sentence with a voice, and drop the letters that the voice cannot pronounce."""
    parts, skipped = [], Counter[str]()
    for sentence in pieces.sentences(unicodedata.normalize("NFKC", text)):
        counts = Counter(filter(None, map(_script, sentence)))
        voice = max(voices, key=lambda each: _fit(each, counts))
        unread = {script for script in counts if script != _LATIN and not _is_native(voice, script)}
        skipped.update({script: counts[script] for script in unread})
        kept = "".join(" " if _script(each) in unread else each for each in sentence)
        if pieces.is_speakable(kept):
            parts.append((voice, kept))
    if skipped.total() > _MAY_SKIP * sum(map(str.isalnum, text)):
        raise NoVoice(skipped.most_common(1)[0][0])
    return parts


def _script(character: str) -> str:
    if not character.isalpha() or unicodedata.category(character) == "Lm":  # Those only modify their neighbours.
        return ""
    return unicodedata.name(character, "UNKNOWN").split()[0]


def _is_native(voice: Voice, script: str) -> bool:
    if script == _LATIN:
        return voice.language not in _OTHER_LANGUAGES
    return voice.language in _LANGUAGES.get(script, ())


def _fit(voice: Voice, counts: Counter[str]) -> tuple[int, bool]:
    """A Chinese sentence with an English file name in it is Chinese."""
    own = sum(count for script, count in counts.items() if script != _LATIN and _is_native(voice, script))
    return own, _LATIN in counts and _is_native(voice, _LATIN)
