"""The commands that Codex can run from here: two of its own, the user's presets, and skills."""

import contextlib
import tomllib
from collections.abc import Sequence
from pathlib import Path

from django.utils.translation import gettext as _

from rabisite.agents.shared.records import blocks_in, object_at, text_at
from rabisite.runtime.strings import Json
from rabisite.sessions.errors import AgentError, Fault
from rabisite.sessions.steering import CommandCall, SlashCommand

COMPACT, REVIEW = "compact", "review"

_DESCRIPTION_LIMIT = 200


def offered(home: Path, skills: Sequence[SlashCommand], *, has_server: bool) -> list[SlashCommand]:
    """Without a server, only those that come down to a message."""
    found = []
    if has_server:
        found.append(SlashCommand(COMPACT, _("Summarise the conversation to make room")))
        found.append(SlashCommand(REVIEW, _("Review the uncommitted changes, or what you name")))
    for name, preset in _presets(home).items():
        description = text_at(preset, "label") or text_at(preset, "input")
        found.append(SlashCommand(name, description[:_DESCRIPTION_LIMIT]))
    taken = {COMPACT, REVIEW, *(each.name for each in found)}
    return found + [each for each in skills if each.name not in taken]


def skills_in(listed: Json) -> tuple[SlashCommand, ...]:
    """Of the server's answer to `skills/list`."""
    found = {}
    for folder in blocks_in(listed.get("data")):
        for skill in blocks_in(folder.get("skills")):
            description = text_at(skill.get("interface"), "shortDescription") or text_at(skill, "description")
            name = text_at(skill, "name")
            if skill.get("enabled") and len(name.split()) == 1:
                found[name] = SlashCommand(name, description[:_DESCRIPTION_LIMIT])
    return tuple(found.values())


def as_message(command: CommandCall, home: Path, skills: Sequence[SlashCommand]) -> str:
    """What the user would send in the terminal for a preset or a skill."""
    if preset := _presets(home).get(command.name):
        return f"{preset['input']} {command.arguments}".strip()
    if command.name not in (COMPACT, REVIEW) and any(each.name == command.name for each in skills):
        return f"${command.name} {command.arguments}".strip()
    raise AgentError(Fault.NO_COMMAND)


def _presets(home: Path) -> dict[str, Json]:
    """Those that are prompts. One that is a command of the terminal's cannot run from here."""
    settings: Json = {}
    with contextlib.suppress(OSError, ValueError):
        settings = tomllib.loads((home / "config.toml").read_text(encoding="utf-8"))
    found = {}
    for slot, preset in object_at(object_at(settings, "tui"), "presets").items():
        text = text_at(preset, "input").strip()
        if text and not text.startswith("/"):
            found[f"preset-{slot}"] = preset
    return found
