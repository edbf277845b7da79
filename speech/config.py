import re
from pathlib import Path
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from rabisite.runtime import cleaning, options
from rabisite.runtime.options import Between, Option, switch

DETECT = "auto"
VOICE_NAME = re.compile(r"(([a-z]{2,3})_[A-Z]{2})-(\w+)-(x_low|low|medium|high)")

_REPOSITORY = re.compile(r"[\w][\w.-]{0,95}/[\w][\w.-]{0,95}", re.ASCII)


def language_code(text: str) -> str:
    code = cleaning.narrow(text).lower().replace("_", "-").partition("-")[0]
    if not re.fullmatch(f"|[a-z]{{2,3}}|{DETECT}", code):
        raise ValidationError(gettext("Enter a language code such as en or zh, or auto."))
    return code


def _local(text: str) -> str:
    """The text as a full path, if it is one."""
    path = Path(text.replace("\0", "")).expanduser() if text.startswith(("~/", "~\\")) else Path(text.replace("\0", ""))
    return str(path) if path.is_absolute() else ""


def _whisper(text: str) -> str:
    text = cleaning.path(text)
    name = cleaning.narrow(text).removeprefix("https://huggingface.co/").rstrip("/")
    if text and not _local(text) and not _REPOSITORY.fullmatch(name):
        raise ValidationError(gettext("Enter a name such as openai/whisper-base, or the full path of a folder."))
    return _local(text) or name


def _voices(text: str) -> str:
    found: list[str] = []
    for line in map(cleaning.path, cleaning.lines(text).split("\n")):
        found += [_local(line)] if _local(line) else map(_voice_name, re.findall(r"[^\s,;、]+", cleaning.narrow(line)))
    return "\n".join(dict.fromkeys(found))


def _voice_name(text: str) -> str:
    locale, _separator, rest = text.removesuffix(".onnx").partition("-")
    name = f"{locale[:-2].lower()}{locale[-2:].upper()}-{rest}"
    if not VOICE_NAME.fullmatch(name):
        message = gettext("“%(text)s” is neither a voice such as en_US-ljspeech-medium nor a full path.")
        raise ValidationError(message % {"text": text[:80]})
    return name


TIMEOUT = Option("speech_timeout_ms", 300_000, Between(1000, 900_000), _("Time for one request (ms)"))
LANGUAGE = Option(
    "speech_language",
    "",
    language_code,
    _("The language that you speak"),
    _("A code such as en or zh. Empty means the page's, and auto lets the model decide."),
)

WHISPER = Option(
    "speech_whisper",
    "openai/whisper-small",
    _whisper,
    _("Whisper model"),
    _("Its name on Hugging Face, or the full path of a folder. OpenAI's and faster-whisper's formats both work."),
    owner_only=True,
)
VOICES = Option(
    "speech_voices",
    "en_US-ljspeech-medium\nzh_CN-huayan-medium",
    _voices,
    _("Piper voices"),
    _("One on each line: a name, or the full path of an .onnx file or of a folder with some."),
    owner_only=True,
    field="lines",
)
HUB = Option(
    "speech_hub",
    "",
    cleaning.origin,
    _("Mirror of Hugging Face"),
    _("Empty means HF_ENDPOINT, or else Hugging Face itself."),
    owner_only=True,
)
AUTO_SUBMIT = Option("speech_auto_submit", True, switch, _("Send what automatic voice input hears"), owner_only=True)
SILENCE = Option(
    "speech_silence_ms", 1000, Between(200, 10_000), _("Silence that ends an answer (ms)"), owner_only=True
)
SHORTEST = Option("speech_min_utterance_ms", 300, Between(100, 10_000), _("Shortest answer (ms)"), owner_only=True)

_ENGINES: list[Option[Any]] = [WHISPER, VOICES, HUB, AUTO_SUBMIT, SILENCE, SHORTEST]
options.register(options.Section("speech", _("Speech"), [LANGUAGE, TIMEOUT], order=14, lead="speech/lead.html"))
options.register(options.Section("speech-engines", _("Speech models"), _ENGINES, order=14))
