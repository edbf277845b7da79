"""Reading the files that describe the sample."""

import base64
import json
import tomllib
from datetime import datetime, timedelta
from importlib import resources
from typing import Any

from django.utils import translation

from rabisite.builtin import rules

_FILES = resources.files(__package__)


def read(name: str, now: datetime) -> Any:
    """In the active language."""
    text = _FILES.joinpath(name).read_text(encoding="utf-8")
    if name.endswith(".toml"):
        return _resolved(tomllib.loads(text), now)
    return _resolved(json.loads(text), now)


def read_folder(name: str, now: datetime) -> dict[str, Any]:
    """Each file by its name, without the ending."""
    files = [each.name for each in _FILES.joinpath(name).iterdir() if each.name.endswith(".toml")]
    return {each.removesuffix(".toml"): read(f"{name}/{each}", now) for each in files}


def time_of(described: dict[str, Any], now: datetime) -> datetime:
    return now - timedelta(minutes=described["minutesAgo"])


def _resolved(value: Any, now: datetime) -> Any:
    """Fills in three kinds of placeholder: a text in two languages, a time, and a file."""
    if isinstance(value, list):
        return [_resolved(each, now) for each in value]
    if not isinstance(value, dict):
        return value
    if "en" in value:
        return value["zh" if translation.get_language() == "zh-hans" else "en"]
    if "inHours" in value:
        return rules.stamp(now.replace(minute=0, second=0, microsecond=0) + timedelta(hours=value["inHours"]))
    if "base64Of" in value:
        name = _resolved(value["base64Of"], now)
        return base64.b64encode(_FILES.joinpath(name).read_bytes()).decode()
    return {name: _resolved(each, now) for name, each in value.items()}
