"""Which engines and models are on this machine."""

import importlib.util
import json
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from django.conf import settings
from django.utils.translation import gettext as _

from rabisite.runtime import extras
from speech import config

_PACKAGES = ("faster_whisper", "piper", "safetensors")


@dataclass(frozen=True)
class Voice:
    file: Path
    language: str

    @property
    def name(self) -> str:
        return self.file.stem


@dataclass(frozen=True)
class MissingModel:
    """A model that has to be downloaded or converted."""

    kind: str  # voice or whisper
    source: str  # its name, or a folder
    target: Path


def has_engines() -> bool:
    return all(map(importlib.util.find_spec, _PACKAGES))


def voices() -> list[Voice]:
    """The one for the user's language first, then in the order of the setting."""
    places = [_voice_file(each) for each in config.VOICES.get().splitlines()]
    files = [file for each in places for file in (sorted(each.glob("*.onnx")) if each.is_dir() else [each])]
    found = [Voice(file, language) for file in files if (language := _language_of(file))]
    return sorted(found, key=lambda voice: voice.language != config.LANGUAGE.get())


def whisper() -> Path | None:
    source = config.WHISPER.get()
    if not source:
        return None
    places = [_whisper_folder(source)]
    if Path(source).is_absolute():
        places.insert(0, Path(source))
    return next((each for each in places if (each / "model.bin").is_file()), None)


def missing() -> list[MissingModel]:
    named = [each for each in config.VOICES.get().splitlines() if config.VOICE_NAME.fullmatch(each)]
    found = [MissingModel("voice", each, _voice_file(each)) for each in named if not _language_of(_voice_file(each))]
    if config.WHISPER.get() and not whisper():
        found.append(MissingModel("whisper", config.WHISPER.get(), _whisper_folder(config.WHISPER.get())))
    return found


def what_is_missing() -> str:
    """What is missing, and how to get it."""
    if not has_engines():
        return _("Run “%(command)s”, and then “rabisite install-speech”.") % {"command": extras.command_for("speech")}
    if names := [each.source for each in missing()]:
        message = _("Not installed yet: %(names)s. Download that in the settings, or run “rabisite install-speech”.")
        return message % {"names": ", ".join(names)}
    return "" if voices() and whisper() else _("The settings name no usable voice, or no Whisper model.")


def _folder() -> Path:
    return Path(settings.DATA_DIR, "models")


def _voice_file(entry: str) -> Path:
    return _folder() / f"{entry}.onnx" if config.VOICE_NAME.fullmatch(entry) else Path(entry)


def _whisper_folder(source: str) -> Path:
    return _folder() / "".join(each if each.isalnum() else "-" for each in source)[-100:]


def _language_of(file: Path) -> str:
    """Empty unless the voice is whole."""
    try:
        return _read_language(Path(f"{file}.json"), file.stat().st_mtime)
    except (OSError, ValueError, LookupError, TypeError, AttributeError):
        return ""


@lru_cache(maxsize=64)
def _read_language(file: Path, changed_at: float) -> str:
    described = json.loads(file.read_text(encoding="utf-8-sig"))
    return str(described.get("language", {}).get("family") or described["espeak"]["voice"].partition("-")[0])
